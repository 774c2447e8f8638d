// The daemon's HTTP routes: encodings, refusals, slow and dropped downloads, and scraping.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request } from 'node:http';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { descriptorCount, http, spawnSynthetic, synthetic, untilEntry } from './lib/daemon.mjs';
import { findProgram, loadProfile, sandbox, skip, until } from './lib/index.mjs';

test('the link of a live recording loads in the viewer, and a reload shows the present', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  spawnSynthetic(box, { id: 'live', seconds: 600, realtime: true });
  const entry = await untilEntry(daemon, 'live', ({ samples }) => samples >= 200);
  const count = async () => (await loadProfile(entry.profile_url)).samples.length;
  const before = await count();
  await until('a longer profile', async () => (await count()) > before);

  const viewer = await box.viewer(entry.viewer_url);
  await viewer.text('thread', 'select', 't-0');
  const { functions } = await viewer.json('thread', 'functions');
  assert.deepEqual(functions.slice(0, 3).map(({ name }) => name), ['hot', 'warm', 'cold']);
});

test('a profile is the same in every encoding, and a download holds its names', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  const { id } = await synthetic(box, { seconds: 20, threads: 2 });
  const url = `${daemon.url}recordings/${id}/profile`;
  const get = (coding) => http(url, { headers: { 'accept-encoding': coding } });
  const [plain, gzip, zstd] = await Promise.all(['identity', 'gzip', 'gzip, zstd'].map(get));

  const codings = [plain, gzip, zstd].map(({ headers }) => headers['content-encoding']);
  assert.deepEqual(codings, [undefined, 'gzip', 'zstd']);
  assert.ok(gunzipSync(gzip.body).equals(plain.body));
  const unpacked = await box.run('zstd', ['-dc'], { input: zstd.body });
  assert.ok(unpacked.stdout === plain.body.toString());
  assert.ok(!plain.body.includes('turn_left'));
  const saved = await http(`${url}?download=1&from=1s&to=1500ms`);
  const name = `profd-${id}-1000-1500ms.json`;
  assert.equal(saved.headers['content-disposition'], `attachment; filename="${name}"`);
  assert.ok(saved.body.includes('turn_left'));
  assert.equal((await loadProfile(`${url}?from=1s&to=1500ms`)).samples.length, 1000);
});

test('the list is a 304 until it changes', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  const url = `${daemon.url}recordings`;
  const headers = { 'if-none-match': (await http(url)).headers.etag };
  assert.equal((await http(url, { headers })).status, 304);
  await synthetic(box);
  assert.equal((await http(url, { headers })).json().length, 1);
});

test('bad requests get a 4xx that says what is wrong', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  await synthetic(box, { id: 'ab1' });
  await synthetic(box, { id: 'ab2' });
  const huge = { method: 'POST', headers: { 'content-length': 17 << 20 } };
  for (const [path, status, expected, options] of [
    ['recordings/zz/profile', 404, /no recording/],
    ['recordings/%2e%2e%2ftoken', 404, /no route/],
    ['recordings/ab/profile', 400, /type more/],
    ['recordings/ab1/profile?from=1h', 400, /window/],
    ['recordings/ab1/report?from=2&to=1', 400, /window is empty/],
    ['recordings/ab1/profile?last=soon', 400, /not a duration/],
    ['recordings/ab1/profile?last=%ff%1b', 400, /not a duration/],
    ['recordings/ab1/profile?format=png', 400, /gecko/],
    ['recordings/ab1/strips?columns=0', 400, /from 1 to/],
    ['recordings/ab1/debug/pprof/profile', 409, /has ended/],
    ['debug/pprof/profile?seconds=9999', 400, /600/],
    ['symbolicate/v5', 405, /takes POST/],
    ['symbolicate/v5', 400, /JSON/, { method: 'POST', body: '{' }],
    ['symbolicate/v5', 413, /too large/, huge],
  ]) {
    const reply = await http(daemon.url + path, options);
    assert.equal(reply.status, status, `${path}: ${reply.body}`);
    assert.match(reply.json().error, expected);
  }
  const padded = await http(`${daemon.url}config`, { headers: { padding: 'x'.repeat(66_000) } });
  assert.equal(padded.status, 431);
});

test('downloads that stall hold up nobody, and free what they held when dropped', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  // Far more than the kernel buffers for a connection.
  const large = await synthetic(box, { seconds: 150, threads: 8, busy: 1 });
  const descriptors = descriptorCount(daemon.pid);
  const start = () =>
    request(`${daemon.url}recordings/${large.id}/profile`, { agent: false })
      .on('error', () => {})
      .end();
  const stalled = Array.from({ length: 3 }, start);
  const responses = await Promise.all(stalled.map((each) => once(each, 'response')));

  const { id } = await synthetic(box);
  assert.equal((await loadProfile(`${daemon.url}recordings/${id}/profile`)).samples.length, 1000);
  assert.ok(responses.every(([response]) => !response.complete));
  const early = Array.from({ length: 10 }, start);
  await Promise.all(early.map((each) => once(each, 'finish')));
  [...stalled, ...early].forEach((each) => each.destroy());
  await until('descriptors to close', () => descriptorCount(daemon.pid) <= descriptors);
});

test('past the limit a scrape is refused, the list still comes, and the daemon can stop', async (t) => {
  const daemon = await sandbox(t).daemon();
  const scrapes = Array.from({ length: 33 }, () =>
    http(`${daemon.url}debug/pprof/profile?seconds=600`).catch((error) => error),
  );
  assert.equal((await Promise.race(scrapes)).status, 429);
  assert.equal((await http(`${daemon.url}recordings`)).status, 200);
  assert.equal((await daemon.stop()).status, 0);
});

test('go tool pprof scrapes one recording, or all that are live', async (t) => {
  if (!findProgram('go')) return skip(t, 'Go is not installed');
  const box = sandbox(t);
  const daemon = await box.daemon();
  const scrape = async (path) => {
    const url = `${daemon.url}${path}debug/pprof/profile?seconds=1`;
    const args = ['tool', 'pprof', '-top', '-unit=ms', '-sample_index=cpu', '-symbolize=none', url];
    return (await box.run('go', args, { env: { PPROF_TMPDIR: box.dir } })).stdout;
  };
  await synthetic(box, { id: 'ended', threads: 8, age: 60 });
  assert.doesNotMatch(await scrape(''), /hot/);
  spawnSynthetic(box, { id: 'one', seconds: 600, realtime: true });
  spawnSynthetic(box, { id: 'two', seconds: 600, realtime: true, threads: 2 });
  for (const id of ['one', 'two']) await untilEntry(daemon, id, ({ samples }) => samples >= 500);

  const [one, all] = await Promise.all([scrape('recordings/one/'), scrape('')]);
  for (const [text, threads] of [[one, 1], [all, 3]]) {
    const [, ms, percent] = text.match(/^ *([\d.]+)ms +([\d.]+)%.* hot$/m).map(Number);
    assert.ok(Math.abs(percent - 70) < 2 && Math.abs(ms / threads - 700) < 70, text);
  }
});
