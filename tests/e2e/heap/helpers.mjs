// What the tests of heap profiles share.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, workload } from '../lib/index.mjs';

export const MiB = 1 << 20;
export const program = workload('heap');

/** The number of the line of tests/workloads/heap.c that ends in this comment. */
export const lineOf = (comment) =>
  readFileSync(join(root, 'tests/workloads/heap.c'), 'utf8')
    .split('\n')
    .findIndex((line) => line.endsWith(`/* ${comment} */`)) + 1;

export const reportOf = (box, ...args) => box.json(['report', '-n', 'all', ...args]);

/** Records a command, and gives its report with `file` and the Child `run`. */
export async function recordHeap(box, command, flags = ['--heap=1'], options = {}) {
  const file = box.path(`${process.hrtime.bigint()}.profd`);
  const run = await box.profd(['record', ...flags, '-o', file, '--', ...command], options);
  return { ...(await reportOf(box, file)), file, run };
}

/** {bytes, error} of one answer, summed over the sites whose stacks have that function. */
export function under({ heap }, name, answer) {
  const sites = heap.sites.filter(({ stack }) => stack.includes(name));
  return {
    bytes: sites.reduce((sum, site) => sum + site[`${answer}_bytes`], 0),
    error: Math.hypot(...sites.map((site) => site[`${answer}_error_bytes`])),
  };
}

/** Five errors, which chance passes less than once in a million times. */
export function assertNear({ bytes, error }, truth) {
  assert.ok(error > 0 && error < truth / 4, `an error of ${error} on ${truth}`);
  assert.ok(Math.abs(bytes - truth) <= 5 * error, `${bytes} with an error of ${error} is not ${truth}`);
}

export const heapWarnings = ({ warnings }) => warnings.filter((text) => /heap|blocks|allocat/.test(text));

/** Starts `heap serve`. Its `order` gives it a line, and waits until that is done. */
export async function serve(box, env, command = [program, 'serve']) {
  const child = box.spawn(command[0], command.slice(1), { env });
  let count = 0;
  await child.waitFor(/ready/);
  child.order = (line) => {
    child.stdin.write(`${line}\n`);
    return child.waitFor(new RegExp(`done ${++count}\n`));
  };
  return child;
}
