// Checks of exports that the default and the slow tests share.
import assert from 'node:assert/strict';
import { synthetic } from './daemon.mjs';
import { sandbox } from './sandbox.mjs';

/** The first thread's functions in the viewer, by name. */
export async function functionsOf(viewer, ...flags) {
  await viewer.text('thread', 'select', 't-0');
  const { functions } = await viewer.json('thread', 'functions', '--limit', '1000', ...flags);
  return Object.fromEntries(functions.map((each) => [each.name, each]));
}

/** Plays an hour of 64 threads at this rate, and loads it through both of the viewer's links. */
export async function loadAnHour(t, rate) {
  const box = sandbox(t);
  await box.daemon();
  const timeoutMs = 600_000;
  await synthetic(box, { seconds: 3600, threads: 64, rate, busy: 5 }, { timeoutMs });

  for (const format of ['gecko', 'processed']) {
    const link = (await box.profd(['url', '--format', format])).stdout.trim();
    const viewer = await box.viewer(link, { timeoutMs });
    assert.equal((await viewer.json('profile', 'info')).threadCount, 64);
    const { hot, main } = await functionsOf(viewer);
    const share = hot.selfSamples / main.totalSamples;
    assert.ok(Math.abs(share - 0.7) < 0.05, `hot has ${share} of the CPU time`);
    await viewer.close();
  }
}
