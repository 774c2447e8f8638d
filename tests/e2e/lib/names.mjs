// Builds the programs of tests/workloads/names/ where a test may change them, and checks their names.
import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './build.mjs';
import { share } from './gecko.mjs';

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

/** Most samples of running code have a stack that matches, written root first with semicolons. */
export function assertStacks({ samples }, pattern) {
  const stacks = samples.filter(({ state }) => state === 'User').map((s) => s.frames.join(';'));
  const matching = share(stacks, (stack) => pattern.test(stack));
  assert.ok(matching > 0.8, `${matching} match ${pattern}:\n${[...new Set(stacks)].join('\n')}`);
  return stacks.filter((stack) => pattern.test(stack));
}

/** The report of the newest recording has such a note, and so had the command that saved it. */
export async function assertNote(box, pattern, command) {
  assert.match((await box.json(['report'])).notes.map(({ text }) => text).join('\n'), pattern);
  assert.match((command ?? (await box.profd(['export', '-o', 'noted.json']))).stderr, pattern);
}
