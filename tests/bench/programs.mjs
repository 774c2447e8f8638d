// Real programs that keep a CPU busy for a second or two.
import { writeFileSync } from 'node:fs';
import { workload } from '../e2e/lib/index.mjs';
import { PYTHON, SQLITE, workloadSource } from '../e2e/lib/sampling.mjs';

/** The command that compiles so many files in a sandbox, two at a time. */
export function parallelBuild(box, files) {
  const objects = Array.from({ length: files }, (_, index) => `${index}.o`).join(' ');
  const rule = `\t@gcc -O2 -D_GNU_SOURCE -c -o $@ '${workloadSource('states.c')}'\n`;
  writeFileSync(box.path('Makefile'), `all: ${objects}\n${objects}:\n${rule}`);
  return ['make', '-Brj2'];
}

/** Each gives its command line, for a sandbox. */
export const PROGRAMS = {
  '30 frames': () => [workload('gaps'), 2000],
  sqlite3: () => SQLITE,
  python3: () => PYTHON,
  'a parallel build': (box) => parallelBuild(box, 8),
};
