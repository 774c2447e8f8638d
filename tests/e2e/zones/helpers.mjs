// What the tests and benchmarks of zones, locks, ITT and Tracy share.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { condaPrefix, root } from '../lib/index.mjs';

export const named = (holder, name) => holder.markers.filter((marker) => marker.name === name);

export function only(holder, name) {
  const found = named(holder, name);
  assert.equal(found.length, 1, `${found.length} markers are "${name}"`);
  return found[0];
}

export const quality = (profile) => only(profile, 'Recording Quality').data;

/** The JSON objects that a Child printed, one a line, as one. */
export const printed = (child) =>
  Object.assign({}, ...(child.stdout.match(/^\{.*\}$/gm) ?? []).map((line) => JSON.parse(line)));

/** What `zones tour` must leave in a profile. */
export function checkTour(profile, child) {
  const outer = only(profile, 'outer');
  const collections = named(profile, 'collect');
  assert.deepEqual(
    collections.map(({ data }) => [data.message, data.color, data.category]),
    [0, 1, 2].map((i) => [`round ${i} of three`, i === 2 ? 'red' : undefined, 'memory']),
  );
  for (const { start, end, data } of collections) {
    assert.ok(start >= outer.start && end <= outer.end && end - start >= 19.9);
    assert.match(`${data.file}:${data.line}`, /zones\.c:\d+$/);
  }
  assert.equal(only(profile, 'compact').data.message, 'compacting');
  assert.equal(only(profile, 'milestone').phase, 0);
  assert.deepEqual(
    named(profile, 'heap').map(({ data }) => data.level),
    [10.5, 21, 31.5],
  );
  const { duration, data } = only(profile, 'by name');
  const { least_ms, most_ms } = printed(child);
  assert.equal(data.message, 'plain text');
  assert.ok(duration > least_ms - 0.1 && duration < most_ms + 0.1, `${duration} ${child}`);
  assert.equal(quality(profile).zones_lost + quality(profile).unmatched_ends, 0);
}

export const conda = condaPrefix('zones');
export const NO_CONDA = "ITT's and Tracy's clients come from conda-forge, which needs micromamba";

/** Builds a file of tests/workloads/ in the sandbox, and gives the result's path. */
export async function compile(box, compiler, file, flags = []) {
  const output = box.path(file.replace(/^.*\/|\.\w+$/g, ''));
  const common = ['-g', '-O1', '-pthread', '-D_GNU_SOURCE', `-I${root}`, `-I${root}/client/include`];
  await box.run(compiler, [...common, join(root, 'tests/workloads', file), '-o', output, ...flags]);
  return output;
}

export const buildTracySink = (box) =>
  compile(box, 'c++', 'itt/tracy_sink.cpp', [`-I${conda}/include/tracy`, '-llz4']);

const BESIDE_THE_SINK = `
  ip link set lo up && [ "$(ip -o link show up | grep -vc LOOPBACK)" = 0 ] || exit
  $SINK &
  "$@" && wait $!`;

/**
 * Tracy's client announces itself by broadcast, so it only ever runs here: in a network namespace
 * that holds nothing but loopback. It is also told to leave the rest of the machine alone.
 */
export function runWithTracy(box, sink, command, env = {}) {
  const namespace = ['--map-current-user', '--net', '--keep-caps'];
  return box.run('unshare', [...namespace, 'sh', '-c', BESIDE_THE_SINK, 'sh', ...command], {
    env: {
      ...env,
      SINK: sink,
      TRACY_NO_EXIT: '1',
      TRACY_ONLY_LOCALHOST: '1',
      TRACY_ONLY_IPV4: '1',
      TRACY_PORT: '8086',
      TRACY_NO_SYS_TRACE: '1',
      TRACY_NO_INVARIANT_CHECK: '1',
    },
  });
}
