// Retention in time and bytes, pins and triggers, and a full disk.
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { diskBytes, entryOf, http, spawnSynthetic, synthetic, untilEntry } from './lib/daemon.mjs';
import { loadProfile, profdPath, sandbox, skip, until, workload } from './lib/index.mjs';

const MiB = 1 << 20;
const idsIn = async (box) => (await box.json(['list'])).map(({ id }) => id).sort();

test('old data goes, but not what was made on purpose or pinned', async (t) => {
  const box = sandbox(t);
  const unlimited = await box.daemon();
  for (const id of ['old', 'pinned']) await synthetic(box, { id, age: 7200 });
  await synthetic(box, { id: 'kept', age: 7200, keep: true });
  await synthetic(box, { id: 'recent' });
  await box.profd(['pin', 'pinned']);
  await unlimited.stop();

  const daemon = await box.daemon(['--retain', '1 hour']);
  assert.match(daemon.stderr, /keeping up to 2 GiB and 1 h .*never deleted/);
  await until('the old one to go', async () => !(await entryOf(daemon, 'old')));
  assert.deepEqual(await idsIn(box), ['kept', 'pinned', 'recent']);
  await http(`${daemon.url}recordings/pinned/pin`, { method: 'DELETE' });
  await until('the unpinned one to go', async () => !(await entryOf(daemon, 'pinned')));
  assert.deepEqual(await idsIn(box), ['kept', 'recent']);
});

test('an idle daemon deletes a recording, and its binaries, when they grow too old', async (t) => {
  const box = sandbox(t);
  await box.daemon(['--retain', '1m']);
  await synthetic(box, { age: 60 });
  assert.ok(readdirSync(join(box.data, 'binaries')).length > 0);
  for (const folder of ['recordings', 'binaries'])
    await until(`no ${folder}`, () => readdirSync(join(box.data, folder)).length === 0);
});

test('a long recording keeps its end, and the seconds around a crash', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon(['--retain', '1m', '--trigger-keep', '20s']);
  const { id } = await synthetic(box, { seconds: 1000, rate: 100, 'crash-at': 300 });
  const url = `${daemon.url}recordings/${id}/profile`;
  const running = async (window) =>
    (await loadProfile(`${url}?${window}`)).samples.filter(({ state }) => state === 'User').length;
  await untilEntry(daemon, id, (entry) => entry.kept_from_ms > 250_000);
  await until('the middle to go', async () => (await entryOf(daemon, id)).bytes < 100_000);

  assert.equal(await running('from=280&to=320'), 4000);
  assert.equal(await running('last=1m'), 6000);
  assert.ok((await running('')) < 15_000);
  const [entry] = await box.json(['list']);
  assert.equal(entry.samples, 100_000);
  const reason = 'crasher was killed by SIGSEGV';
  assert.deepEqual(entry.triggers, [
    { reason, time_ms: 300_000, duration_ms: 0, from_ms: 280_000, to_ms: 320_000 },
  ]);
  assert.match((await box.profd(['list'])).stdout, /SIGSEGV \(--from 280.000s --to 320.000s\)/);
});

test('long zones, long lock waits and calls in the API are triggers', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon(['--trigger-zone', '1s', '--trigger-lock', '250ms']);
  const service = box.spawn(workload('service'), ['0']);
  await until('its zones to arrive', async () => {
    const [entry] = (await http(`${daemon.url}recordings`)).json();
    return entry && (await http(`${daemon.url}recordings/${entry.id}/report`)).body.includes('request');
  });
  service.stdin.end('s');
  await service.wait();
  await until('its end', async () => !(await box.json(['list']))[0].live);

  const [{ triggers }] = await box.json(['list']);
  const named = (text) => triggers.find(({ reason }) => reason.includes(text));
  assert.ok(named('stall').duration_ms >= 1000 && named('ledger').duration_ms >= 250);
  assert.equal(named('missed a deadline').duration_ms, 0);
  assert.ok(!named('request'), JSON.stringify(triggers));
});

test('the cap on bytes counts binaries, and takes the oldest first', async (t) => {
  const box = sandbox(t);
  const roomy = await box.daemon();
  await synthetic(box, { id: 'first' });
  await synthetic(box, { id: 'kept', keep: true });
  await synthetic(box, { id: 'crashed', 'crash-at': 0.5 });
  assert.ok(diskBytes(join(box.data, 'binaries')) > MiB);
  await roomy.stop();
  const cap = Math.round(diskBytes(box.data) * 1.2);
  const daemon = await box.daemon(['--max-disk', cap]);
  await synthetic(box, { id: 'big', samples: 300_000, threads: 4 });
  await daemon.waitFor(/deleted 1 recording to stay within --max-disk/);
  await until('the disk to fit its cap', () => diskBytes(box.data) <= cap);

  assert.ok((await entryOf(daemon, 'big')).kept_from_ms > 0);
  assert.deepEqual(await idsIn(box), ['big', 'crashed', 'kept']);
  const { samples } = await box.export(['big', '--last', '1s']);
  assert.equal(samples.filter(({ frames }) => frames.at(-1) === 'hot').length, 2800);
});

test('past the cap a kept recording stays and a trigger goes, each with a warning', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon(['--max-disk', '1M']);
  await synthetic(box, { id: 'crashed', 'crash-at': 0.5 });
  await daemon.waitFor(/triggers pin more than 80% of --max-disk/);
  await synthetic(box, { id: 'kept', keep: true });
  await daemon.waitFor(/they stay until you 'profd rm' them/);
  assert.equal((await box.export()).samples.length, 1000);
});

test('a full disk pauses the recording and says so, and it goes on with a gap', async (t) => {
  const box = sandbox(t);
  mkdirSync(box.data, 0o700);
  const mount = `mount -t tmpfs -o size=8m,mode=700 none '${box.data}'`;
  if ((await box.run('unshare', ['-Urm', 'sh', '-c', mount], { status: null })).status)
    return skip(t, 'a small disk needs a user namespace, which this machine refuses');
  const daemon = box.spawn('unshare', ['-Urm', 'sh', '-c', `${mount} && exec '${profdPath}'`]);
  [daemon.url] = await daemon.waitFor(/http:\S+(?=\n)/);
  const filler = `/proc/${daemon.pid}/root${box.data}/filler`;
  const client = spawnSynthetic(box, { id: 'busy', seconds: 600, realtime: true, threads: 4 });
  await untilEntry(daemon, 'busy', ({ samples }) => samples > 0);

  assert.throws(() => writeFileSync(filler, Buffer.alloc(8 * MiB)), { code: 'ENOSPC' });
  const paused = await untilEntry(daemon, 'busy', ({ trouble }) => trouble);
  assert.match(paused.trouble, /No space left.*free some space/);
  assert.ok((await loadProfile(paused.profile_url)).samples.length > 0);
  await synthetic(box, { id: 'late', seconds: 5 }, { status: null });
  await daemon.waitFor(/cannot store recording late: .*No space left/);

  rmSync(filler);
  await untilEntry(daemon, 'busy', ({ trouble, lost }) => !trouble && lost > 0);
  const { notes } = (await http(`${daemon.url}recordings/busy/report`)).json();
  assert.ok(notes.some((note) => /No space left/.test(note.text) && note.duration_ms > 0));
  assert.equal(client.status, undefined);
  assert.equal((await daemon.stop()).status, 0);
  assert.match(daemon.stderr, /recording busy is paused[^]*recording busy goes on/);
});
