// The released wire format, which every later daemon must read.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { rawClient } from './lib/daemon.mjs';
import { root, sandbox } from './lib/index.mjs';
import * as s from './lib/sampling.mjs';

test('a stream of wire version 1 gives the same profile as ever', async (t) => {
  const box = sandbox(t);
  const text = readFileSync(join(root, 'tests/golden/wire-v1.hex'), 'utf8');
  await box.daemon();
  (await rawClient(box, Buffer.from(text.replace(/#.*|\s/g, ''), 'hex'))).end();
  const [{ id, name, pid, samples, lost }] = await s.finished(box);
  assert.deepEqual([id, name, pid, samples, lost], ['golden', 'version one', 5000001, 3, 2]);

  const profile = await box.export();
  assert.deepEqual(
    profile.threads.map((thread) => thread.name),
    ['app'],
  );
  const rows = {};
  for (const { state, frames } of profile.samples) {
    const key = `${state} ${frames.slice(-2).join(' ')}`;
    rows[key] = (rows[key] ?? 0) + 1;
  }
  assert.deepEqual(rows, {
    'User outer inner': 20,
    'Kernel [kernel]': 5,
    'Preempted inner [preempted]': 15,
    'Lock outer waits': 60,
  });
  const spans = (marker) =>
    s.named(profile.markers, marker).map(({ start, end, data }) => [start, end, data.cpu_time]);
  assert.deepEqual(spans('Thread Running'), [[0, 40, 25]]);
  assert.deepEqual(spans('Thread Suspended'), [[40, 100, undefined]]);
  s.assertNear(
    s.sum(profile.samples, ({ cpuDelta }) => cpuDelta),
    25e6,
    1e6,
    'threadCPUDelta',
  );
  assert.match(JSON.stringify(profile.markers), /A note of version one/);
  assert.match(JSON.stringify(profile.markers), /exited with status 3/);
});
