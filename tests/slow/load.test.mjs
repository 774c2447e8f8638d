// Many clients, many threads, a whole day, and input past the limits.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request } from 'node:http';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  diskBytes, entryOf, http, rawClient, scheduling, spawnSynthetic, statusOf, synthetic,
  wireHeader, wireHello,
} from '../e2e/lib/daemon.mjs';
import { profdPath, sandbox, until, workload } from '../e2e/lib/index.mjs';

const MiB = 1 << 20;
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];
const list = async (daemon) => (await http(`${daemon.url}recordings`)).json();
const peakMiB = ({ pid }) => Math.round(statusOf(pid, 'VmHWM') / 1024);

/** Runs linked programs together for 10 s, and gives each one's report. */
async function reportsOfServices(box, daemon, count, workers) {
  const hosts = Array.from({ length: count }, () => box.spawn(workload('service'), [workers]));
  await until('all to be live', async () => sum(await list(daemon), ({ live }) => live) === count);
  await sleep(10_000);
  hosts.forEach(({ stdin }) => stdin.end());
  for (const host of hosts) assert.equal((await host.wait()).status, 0, `${host}`);
  await until('all to end', async () => (await list(daemon)).every(({ live }) => !live));
  const reports = [];
  for (const { id } of await list(daemon))
    reports.push((await http(`${daemon.url}recordings/${id}/report`)).json());
  for (const { quality } of reports) {
    assert.ok(quality.samples > 0);
    assert.deepEqual([quality.samples_lost, quality.records_lost, quality.zones_lost], [0, 0, 0]);
  }
  return reports;
}

test('100 linked programs at once lose nothing', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  const reports = await reportsOfServices(box, daemon, 100, 0);
  const samples = sum(reports, ({ quality }) => quality.samples);
  t.diagnostic(`${samples} samples, none lost; the daemon peaked at ${peakMiB(daemon)} MiB`);
});

test('100 clients that each send 1,000 samples a second are stored whole', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  await Promise.all(Array.from({ length: 100 }, () => synthetic(box, { seconds: 10, realtime: true })));
  assert.deepEqual((await list(daemon)).map(({ samples }) => samples), Array(100).fill(10_000));
  const { cpuMs } = scheduling(daemon.pid);
  t.diagnostic(`the daemon took ${Math.round(cpuMs)} ms of CPU, and ${peakMiB(daemon)} MiB`);
});

test('a process of 1,000 threads loses nothing', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  const [{ threads, quality }] = await reportsOfServices(box, daemon, 1, 999);
  assert.equal(threads.length, 1000);
  t.diagnostic(`${quality.samples} samples, none lost; the daemon peaked at ${peakMiB(daemon)} MiB`);
});

test('through a day of recording the memory stays flat and the disk under its cap', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon(['--max-disk', '50M']);
  const client = spawnSynthetic(box, { id: 'day', seconds: 86_400, threads: 2, busy: 25 });
  const resident = [];
  let mostBytes = 0;
  for (; client.status === undefined; await sleep(100)) {
    resident.push(statusOf(daemon.pid, 'VmRSS') / 1024);
    mostBytes = Math.max(mostBytes, diskBytes(box.data));
  }
  const { samples, sleeps } = JSON.parse((await client.wait()).stdout);
  const entry = await entryOf(daemon, 'day');
  assert.deepEqual([entry.samples, entry.duration_ms], [samples + sleeps, 86_400_000]);
  assert.ok(entry.kept_from_ms > 0);
  const quarter = resident.length >> 2;
  const [early, late] = [resident.slice(quarter, 2 * quarter), resident.slice(-quarter)].map(median);
  t.diagnostic(`${entry.samples} samples; at most ${(mostBytes / MiB).toFixed(1)} MiB on disk`);
  t.diagnostic(`resident ${early.toFixed(1)}, then ${late.toFixed(1)} MiB; peak ${peakMiB(daemon)}`);
  assert.ok(mostBytes <= 50 * MiB);
  assert.ok(late < early + 5 && peakMiB(daemon) * MiB < 200e6);
});

test('ten times the input costs at most twelve times as much, and a window no more', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  const cpuOf = async (work) => {
    const before = scheduling(daemon.pid).cpuMs;
    await work();
    return scheduling(daemon.pid).cpuMs - before;
  };
  const costs = { ingest: [[], []], export: [[], []], window: [[], []] };
  for (let run = 0; run < 5; run++)
    for (const [size, seconds] of [90, 900].entries()) {
      const id = `r${run}s${size}`;
      const get = (query) => async () =>
        assert.equal((await http(`${daemon.url}recordings/${id}/profile${query}`)).status, 200);
      costs.ingest[size].push(await cpuOf(() => synthetic(box, { id, seconds, threads: 2 })));
      costs.export[size].push(await cpuOf(get('')));
      costs.window[size].push(await cpuOf(get('?last=10s')));
    }
  for (const [name, most] of Object.entries({ ingest: 12, export: 12, window: 2 })) {
    const [small, large] = costs[name].map(median);
    t.diagnostic(`${name}: ${small.toFixed(1)} and ${large.toFixed(1)} ms of CPU`);
    assert.ok(large <= small * most, `${name} costs ${large / small} times as much`);
  }
});

function manyThreads(count) {
  const records = Buffer.alloc(48 * count);
  for (let index = 0; index < count; index++) {
    wireHeader(48, 4).copy(records, index * 48);
    records.writeUInt32LE(process.pid, index * 48 + 16);
    records.writeUInt32LE(index + 1, index * 48 + 20);
  }
  const owner = Buffer.concat([wireHeader(48, 2), Buffer.alloc(40)]);
  owner.writeUInt32LE(process.pid, 16);
  return Buffer.concat([owner, records]);
}

async function endlessBody(url) {
  const upload = request(url, { method: 'POST', agent: false });
  const chunk = Buffer.alloc(MiB);
  const pour = () => upload.write(chunk);
  upload.on('drain', pour);
  pour();
  await once(upload, 'error');
}

test('input past each limit is refused within a second, under a cap on memory', async (t) => {
  const box = sandbox(t);
  const daemon = box.spawn('prlimit', [`--data=${256 * MiB}`, profdPath]);
  [daemon.url] = await daemon.waitFor(/http:\S+(?=\n)/);
  const hungUp = async (...buffers) => (await rawClient(box, ...buffers)).hungUp;
  const refused = async (status, path, options) =>
    assert.equal((await http(daemon.url + path, options)).status, status);
  const timed = async (name, attempt) => {
    const start = performance.now();
    await attempt();
    const ms = performance.now() - start;
    t.diagnostic(`${name}: ${ms.toFixed(0)} ms`);
    assert.ok(ms < 1000, name);
  };
  const threads = manyThreads(70_000);
  const huge = { method: 'POST', headers: { 'content-length': 2 ** 40 } };

  await timed('a 4 GiB record', () => hungUp(wireHello('a'), wireHeader(0xfffffff8, 8)));
  await timed('70,000 threads', () => hungUp(wireHello('b'), threads));
  await timed('a 1 TiB body', () => refused(413, 'symbolicate/v5', huge));
  await timed('an endless body', () => endlessBody(`${daemon.url}symbolicate/v5`));
  await timed('a long header', () => refused(431, '', { headers: { x: 'x'.repeat(66_000) } }));
  const crowd = [];
  while (crowd.length < 1024) crowd.push(await rawClient(box, wireHello('c')));
  await timed('connection 1,025', () => hungUp(wireHello('d')));
  crowd.forEach((socket) => socket.destroy());
  await until('room', async () => (await entryOf(daemon, 'c'))?.live === false);

  assert.match(daemon.stderr, /claims 4294967288 bytes[^]*65536 live threads[^]*1024 connections/);
  assert.equal((await entryOf(daemon, (await synthetic(box)).id)).samples, 1000);
  t.diagnostic(`the daemon peaked at ${peakMiB(daemon)} MiB`);
});
