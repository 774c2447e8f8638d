// What Parca and Pyroscope get when they scrape the daemon.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { http, spawnSynthetic, untilEntry } from './lib/daemon.mjs';
import { sandbox, until, workload } from './lib/index.mjs';
import { assertServersAccept, readPprof, sharesOf } from './lib/pprof.mjs';

async function scrape(daemon, seconds) {
  const profile = readPprof((await http(`${daemon.url}debug/pprof/profile?seconds=${seconds}`)).body);
  assertServersAccept(profile);
  return profile;
}

const reductionOf = ({ comments }) => comments.find((text) => text.startsWith('to fit a scrape'));
const labelsOf = ({ samples }, key) => new Set(samples.map(({ labels }) => new Map(labels).get(key)));

test('a scrape of nothing, and of two recordings, is whole and passes the rules', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  assert.deepEqual((await scrape(daemon, 0.1)).samples, []);

  for (const id of ['one', 'two']) spawnSynthetic(box, { id, seconds: 600, realtime: true, threads: 2 });
  for (const id of ['one', 'two']) await untilEntry(daemon, id, ({ samples }) => samples >= 500);
  const profile = await scrape(daemon, 1);
  assert.deepEqual([...labelsOf(profile, 'recording')].sort(), ['one', 'two']);
  assert.ok(labelsOf(profile, 'tid').size >= 2);
  assert.match(profile.mappings[0].file, /synthetic$/);
  assert.equal(reductionOf(profile), undefined);
});

const untilReduced = (daemon, seconds) =>
  until('a scrape that is too large', async () => {
    const profile = await scrape(daemon, seconds);
    return reductionOf(profile) && profile;
  });

function assertShares(profile, expected, tolerance) {
  for (const [name, share] of Object.entries(expected)) {
    const found = sharesOf(profile).self.get(name);
    assert.ok(Math.abs(found - share) < tolerance, `${name} has ${found}`);
  }
}

for (const [what, settings] of [['merged', { 'one-name': true }], ['thinned', {}]])
  test(`too many samples are ${what}, and keep their shares and their sum`, async (t) => {
    const box = sandbox(t);
    const daemon = await box.daemon();
    spawnSynthetic(box, { id: 'busy', seconds: 600, realtime: true, threads: 80, rate: 500, ...settings });
    await untilEntry(daemon, 'busy', ({ samples }) => samples >= 100_000);
    const profile = await untilReduced(daemon, 2);

    assert.equal(/thinned evenly/.test(reductionOf(profile)), what === 'thinned');
    assert.deepEqual([...labelsOf(profile, 'tid')], [undefined]);
    assertShares(profile, { hot: 0.7, warm: 0.2, cold: 0.1 }, 0.01);
    const cpuMs = profile.samples.reduce((sum, { values }) => sum + values[0] / 1e6, 0);
    assert.ok(Math.abs(cpuMs / 80 / profile.durationMs - 1) < 0.02, `${cpuMs} ms`);
  });

test('deep stacks that never repeat are thinned to fit in bytes', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  box.spawnProfd(['record', '--rate', '5000', '--stack-size', '32K', '--', workload('frames_maze')]);
  const profile = await untilReduced(daemon, 4);

  assert.match(reductionOf(profile), /thinned evenly/);
  assert.ok(profile.size > 1.5e6, `only ${profile.size} bytes were used`);
  const { total } = sharesOf(profile);
  const heavy = total.get('heavy') / total.get('spin');
  assert.ok(Math.abs(heavy - 0.75) < 0.07, `${heavy}`);
});
