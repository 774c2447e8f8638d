// What the benchmarks share: interleaved rounds, medians with their spread, and the peers.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { profdPath, sandbox, workload } from '../e2e/lib/index.mjs';

export const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

/** '12.3 ms (11.9 to 13.0)': the median, the least and the most. */
export function spread(values, unit, digits = 1) {
  const [middle, least, most] = [median(values), Math.min(...values), Math.max(...values)];
  return `${middle.toFixed(digits)}${unit} (${least.toFixed(digits)} to ${most.toFixed(digits)})`;
}

export async function inSandbox(job) {
  const box = sandbox();
  return job(box).finally(() => box.close());
}

/** Runs each way once a round, in a new sandbox and in an order that turns. Gives their results. */
export async function interleave(rounds, ways) {
  const names = Object.keys(ways);
  const results = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < names.length; turn++) {
      const name = names[(round + turn) % names.length];
      results[name].push(await inSandbox(ways[name]));
    }
  }
  return results;
}

/** The same, but all ways at once, for a difference that is smaller than the machine's drift. */
export async function sideBySide(rounds, ways) {
  const results = Object.fromEntries(Object.keys(ways).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++)
    await Promise.all(Object.entries(ways).map(async ([name, way]) => results[name].push(await inSandbox(way))));
  return results;
}

/** The words that put a command under `perf record`, with a ring four times its default. */
export const perfRecord = (rate, ...flags) => [
  ...['perf', 'record', '-q', '-N', '-o', 'perf.data', '-m', '2M'],
  ...['-e', 'cpu-clock:u', '-c', Math.round(1e9 / rate), ...flags],
];
export const DWARF = ['--user-callchains', '--call-graph', 'dwarf,16384'];

export const profdRecord = (rate, ...flags) => [
  profdPath,
  'record',
  '-r',
  rate,
  '-o',
  'out.json',
  ...flags,
];

export const run = (box, [command, ...args], options) => box.run(command, args, options);

/** The words that time a command, and a function that then gives {start, end, cpu} in ms. */
export function timer(box, name) {
  const file = box.path(`${name}.times`);
  return [[workload('timed'), file], () => JSON.parse(readFileSync(file, 'utf8'))];
}

/** Speed bought with lost samples or cut stacks does not count. Gives the quality figures. */
export async function checkAnswer(box, leastSamples, mostCut = 0.02) {
  const { quality } = await box.json(['report']);
  const text = JSON.stringify(quality);
  assert.ok(quality.samples >= leastSamples, text);
  assert.ok(quality.samples_lost <= 0.01 * quality.samples, text);
  assert.ok(quality.stacks_cut <= mostCut * quality.samples, text);
  return quality;
}
