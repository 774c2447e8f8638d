// Real programs that keep a CPU busy for a second or two.
import { writeFileSync } from 'node:fs';
import { workload } from '../e2e/lib/index.mjs';
import { PYTHON, SQLITE, workloadSource } from '../e2e/lib/sampling.mjs';

/** Each gives its command line, for a sandbox. */
export const PROGRAMS = {
  '30 frames': () => [workload('gaps'), 2000],
  sqlite3: () => SQLITE,
  python3: () => PYTHON,
  'a parallel build'(box) {
    const rule = `\t@gcc -O2 -D_GNU_SOURCE -c -o $@ '${workloadSource('states.c')}'\n`;
    writeFileSync(box.path('Makefile'), `all: a.o b.o c.o d.o e.o f.o g.o h.o\n%.o:\n${rule}`);
    return ['make', '-rj2'];
  },
};
