// A report's figures hold across releases, restarts of the daemon, and more names than fit.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root } from './lib/build.mjs';
import { profdPath, sandbox, sanitizer, until, workload } from './lib/index.mjs';
import * as s from './lib/sampling.mjs';

/** `actual`, without the members that `model` lacks. */
function shapedLike(model, actual) {
  if (Array.isArray(model)) return actual.map((item, i) => shapedLike(model[i], item));
  if (model === null || typeof model !== 'object') return actual;
  return Object.fromEntries(Object.keys(model).map((key) => [key, shapedLike(model[key], actual[key])]));
}

test('a recording of release 0.1 gives the figures that that release gave', async (t) => {
  const box = sandbox(t);
  const golden = join(root, 'tests/golden/release-0.1');
  const { whole, window } = JSON.parse(readFileSync(join(golden, 'figures.json'), 'utf8'));
  mkdirSync(box.data, 0o700);
  cpSync(join(golden, 'recordings'), join(box.data, 'recordings'), { recursive: true });

  assert.deepEqual(shapedLike(whole, await box.json(['report'])), whole);
  const part = await box.json(['report', '--from', '100ms', '--to', '300ms']);
  assert.deepEqual(shapedLike(window, part), window);
});

test('after a restart each thread is one thread, and the gap of five processes one gap', async (t) => {
  const box = sandbox(t);
  const first = await box.daemon();
  const shell = box.spawn('sh', ['-c', 'for i in 1 2 3 4; do sleep 600 & done; wait'], { env: s.preload });
  const report = async () => (await box.json(['list'])).length && box.json(['report']);
  const sleepers = ({ threads = [] }) => threads.filter(({ name }) => name === 'sleep');
  await until('four sleepers', async () => sleepers(await report()).length === 4);
  const stoppedMs = performance.now();
  await first.stop();
  await box.run('sleep', ['1']);
  await box.daemon();
  await until('all to be back', async () => {
    const { notes, to_ms, threads } = await report();
    const gap = notes.find(({ text }) => /was away/.test(text));
    const idleMs = to_ms - gap?.duration_ms - gap?.at_ms;
    return idleMs > 1000 && threads.every(({ states }) => states.idle > idleMs / 2);
  });

  const { threads, quality, processes } = await report();
  assert.equal(processes[0].pid, shell.pid);
  assert.equal(threads.length, 5);
  assert.ok(quality.gap_ms > 1000 && quality.gap_ms < performance.now() - stoppedMs, `${quality.gap_ms}`);
});

// A sanitizer's own memory is far past the bound.
if (!sanitizer)
  test('a report on 1.5 million zone names stays under 200 MB, and counts them all', async (t) => {
    const box = sandbox(t);
    await box.profd(['record', '--no-serve', '--', workload('answers'), 'distinct']);
    const run = await box.run('time', ['-f', '%M', profdPath, 'report', '--json']);
    const { zones, warnings, quality } = JSON.parse(run.stdout);

    assert.ok(Number(run.stderr) * 1024 < 200e6, `${run.stderr} KiB`);
    assert.equal(zones[0].name, '[other]');
    s.assertNear(zones[0].count + quality.zones_lost, 1_500_000, 1 << 14, 'the zones in it');
    assert.match(warnings.join(), /too many names/);
  });
