// Recordings that the tests of the viewer's first screen and of the page share.
import { mkdirSync, writeFileSync } from 'node:fs';
import { workload } from './build.mjs';

/** A command line for a case of tests/workloads/scenes.c. */
export const scene = (...args) => [workload('scenes'), ...args];

export const BUILD_FILES = 18;

/** Writes a project, and gives the command that builds it. unit7.c takes by far the longest. */
export function writeBuild(box) {
  mkdirSync(box.path('project'));
  for (let unit = 0; unit < BUILD_FILES; unit++) {
    const functions = Array.from(
      { length: unit === 7 ? 60 : 10 },
      (_, n) => `void f${n}(int x) { for (int i = 0; i < x; i++) printf("%d", i * ${n}); }`,
    );
    writeFileSync(box.path(`project/unit${unit}.c`), ['#include <stdio.h>', ...functions].join('\n'));
  }
  const rules = 'all: $(patsubst %.c,%.s,$(wildcard *.c))\n%.s: %.c\n\tgcc -O2 -S $<\n';
  writeFileSync(box.path('project/Makefile'), rules);
  return ['make', '-s', '-j4', '-C', 'project'];
}
