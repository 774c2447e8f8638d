// Builds the programs of tests/workloads/names/ in a sandbox, where a test may change or move them.
import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './build.mjs';

/** Copies a source to src/ in the sandbox, and gives its path there. */
export function copySource(box, name) {
  mkdirSync(box.path('src'), { recursive: true });
  copyFileSync(join(root, 'tests/workloads/names', name), box.path('src', name));
  return box.path('src', name);
}

/** hot.c, optimised and with debug info: {source, program}. */
export async function buildHot(box, flags = [], compiler = 'gcc') {
  const [source, program] = [copySource(box, 'hot.c'), box.path('hot')];
  await box.run(compiler, ['-O2', '-g', ...flags, source, '-o', program]);
  return { source, program };
}

export async function buildIdOf(box, program) {
  return (await box.run('readelf', ['-n', program])).stdout.match(/Build ID: (\w+)/)[1];
}
