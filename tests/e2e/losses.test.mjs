// Whatever a recording has lost shows in the list, the report and the exports.
import assert from 'node:assert/strict';
import {
  cpSync, existsSync, mkdirSync, readFileSync, readdirSync, rmSync, statSync, truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { entryOf, http, spawnSynthetic, synthetic, untilEntry, walk } from './lib/daemon.mjs';
import { loadProfile, profdPath, sandbox, skip, until, workload } from './lib/index.mjs';

const fileOf = (box, id, name = '') => join(box.data, 'recordings', id, name);

/** A sandbox with these synthetic recordings stored, and no daemon. */
async function stored(t, ...recordings) {
  const box = sandbox(t);
  const daemon = await box.daemon();
  for (const settings of recordings) await synthetic(box, settings);
  await daemon.stop();
  return box;
}

async function assertShownEverywhere(box, id, pattern, env) {
  const text = async (...args) => (await box.profd(args, { env })).stdout;
  assert.match(await text('list'), pattern);
  assert.match(await text('report', id), pattern);
  for (const format of ['gecko', 'processed', 'pprof', 'folded', 'svg']) {
    const { stderr } = await box.profd(['export', id, '--format', format, '-o', format], { env });
    const bytes = readFileSync(box.path(format));
    assert.match(stderr, pattern);
    assert.match(String(format === 'pprof' ? gunzipSync(bytes) : bytes), pattern, format);
  }
  await box.profd(['export', id, '-o', 'shared.profd'], { env });
  assert.match(await text('report', 'shared.profd'), pattern);
}

/** Lets retention delete all that it may, which includes the recording 'old'. */
async function applyRetention(box) {
  const daemon = await box.daemon(['--retain', '1h']);
  await until('retention', () => !existsSync(fileOf(box, 'old')));
  await daemon.stop();
}

/** Rewrites meta.json as release 0.1 had it. */
function withoutChecksum(path) {
  const meta = JSON.parse(readFileSync(path, 'utf8'));
  for (const key of ['checksum', 'unfinished', 'trimmed', 'recovered', 'losses']) delete meta[key];
  writeFileSync(path, JSON.stringify(meta, null, 2));
}

const edit = (path, from, to) => writeFileSync(path, readFileSync(path, 'utf8').replace(from, to));

for (const form of ['with', 'without'])
  test(`a log cut short is named and its samples are counted, ${form} a checksum`, async (t) => {
    const box = await stored(t, { id: 'cut', seconds: 40, keep: true });
    if (form === 'without') withoutChecksum(fileOf(box, 'cut', 'meta.json'));
    assert.deepEqual((await box.json(['list']))[0].losses, []);
    const log = fileOf(box, 'cut', '00000002.log');
    truncateSync(log, statSync(log).size >> 1);

    await assertShownEverywhere(box, 'cut', /00000002.log is (cut short|empty)/);
    const [{ samples, lost }] = await box.json(['list']);
    const { quality } = await box.json(['report']);
    assert.ok(lost > 0 && samples + lost === 40_000);
    assert.deepEqual([quality.samples, quality.samples_lost], [samples, lost]);
    assert.ok(quality.gap_ms > 0);
  });

test('a damaged meta.json is noticed, and retention spares its recording', async (t) => {
  const box = await stored(t, { id: 'good', age: 7200, keep: true }, { id: 'old', age: 7200 });
  const damages = {
    rate: (path) => edit(path, '"interval_ns": 1', '"interval_ns": 9'),
    end: (path) => edit(path, '"end_ns": ', '"end_ns": 1'),
    keep: (path) => edit(path, '"keep"', '"keeq"'),
    released: (path) => (withoutChecksum(path), edit(path, '"keep"', '"keeq"')),
    gone: rmSync,
  };
  for (const [id, damage] of Object.entries(damages)) {
    cpSync(fileOf(box, 'good'), fileOf(box, id), { recursive: true });
    damage(fileOf(box, id, 'meta.json'));
  }
  await box.profd(['pin', '--remove', 'rate']);
  await applyRetention(box);

  const entries = await box.json(['list']);
  assert.equal(entries.length, 6);
  for (const { id, losses, duration_ms } of entries) {
    assert.equal(/meta.json was damaged/.test(losses), id !== 'good', id);
    assert.ok(Math.abs(duration_ms - 1000) < 2, id);
  }
  await assertShownEverywhere(box, 'keep', /meta.json was damaged/);
});

test('the binaries of a log that cannot be read are not deleted', async (t) => {
  const box = await stored(t, { id: 'cut', keep: true }, { id: 'old', age: 7200 });
  const binaries = readdirSync(join(box.data, 'binaries'));
  truncateSync(fileOf(box, 'cut', '00000001.log'), 10);
  await applyRetention(box);
  assert.deepEqual(readdirSync(join(box.data, 'binaries')), binaries);
});

test('after any damage the figures are the same or a warning says why, and all stays', async (t) => {
  const good = { id: 'good', seconds: 65, rate: 50, threads: 2, busy: 60, age: 7200, keep: true };
  const box = await stored(t, good, { id: 'old', age: 7200 });
  let seed = 20261226;
  const below = (limit) => (seed = (seed * 48271) % 0x7fffffff) % limit;
  const damages = [
    (bytes) => bytes.subarray(0, below(bytes.length)),
    (bytes) => bytes.subarray(0, bytes.length - 1 - below(60)),
    (bytes) => ((bytes[below(bytes.length)] ^= 1 << below(8)), bytes),
    (bytes) => ((bytes[bytes.length - 1 - below(60)] ^= 1 << below(8)), bytes),
    (bytes, at = below(bytes.length)) => bytes.fill(0, at, Math.min(at + 512, bytes.length)),
    (bytes) => Buffer.concat([bytes, bytes.subarray(below(bytes.length))]),
    () => null,
  ];
  const names = readdirSync(fileOf(box, 'good'));
  assert.equal(names.length, 4);
  const ids = Array.from({ length: 84 }, (_, index) => `d${index}x`);
  for (const [index, id] of ids.entries()) {
    cpSync(fileOf(box, 'good'), fileOf(box, id), { recursive: true });
    const path = fileOf(box, id, names[index % names.length]);
    const damaged = damages[index % damages.length](readFileSync(path));
    if (damaged) writeFileSync(path, damaged);
    else rmSync(path);
  }
  const files = [];
  walk(box.data, (path) => path.includes('/old') || files.push(path));
  await applyRetention(box);
  assert.deepEqual(files.filter((path) => !existsSync(path) && !path.endsWith('.origin')), []);

  const entries = await box.json(['list']);
  const reportOf = async (id) => ({ ...(await box.json(['report', id])), id: '', recording: '' });
  const whole = await reportOf('good');
  assert.deepEqual(whole.warnings.filter((text) => /damaged|deleted/.test(text)), []);
  let changed = 0;
  for (const id of ids) {
    const report = await reportOf(id);
    if (JSON.stringify(report) === JSON.stringify(whole)) continue;
    changed++;
    assert.match(report.warnings.join(), /damaged/, id);
    assert.match(entries.find((entry) => entry.id === id).losses.join(), /damaged/, id);
  }
  assert.ok(changed > ids.length / 2, `${changed}`);
});

test('what retention deleted is no damage, and a daemon that was killed is a loss', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon(['--retain', '1m']);
  await synthetic(box, { id: 'long', seconds: 300, rate: 10 });
  assert.deepEqual((await untilEntry(daemon, 'long', (entry) => entry.kept_from_ms)).losses, []);
  spawnSynthetic(box, { id: 'live', hold: true });
  assert.deepEqual((await untilEntry(daemon, 'live', (entry) => entry.samples)).losses, []);
  await daemon.stop('SIGKILL');
  await assertShownEverywhere(box, 'live', /never closed/);
});

test('a disk that stays full is counted on the closing line, and refused at the start', async (t) => {
  const box = sandbox(t);
  mkdirSync(box.path('disk'));
  const mount = 'mount -t tmpfs -o size=16m,mode=700 none disk';
  if ((await box.run('unshare', ['-Urm', 'sh', '-c', mount], { status: null })).status)
    return skip(t, 'a small disk needs a user namespace, which this machine refuses');
  const script = `${mount}
    "$PROFD" record -o a.json -- sh -c '"$SPLIT" 300; cat /dev/zero >disk/fill; "$SPLIT" 1500' 2>first
    "$PROFD" record -o b.json -- touch started 2>second; echo $? >>second
    cp -a disk/data data`;
  const env = { PROFD: profdPath, SPLIT: workload('split'), PROFD_DATA_DIR: box.path('disk/data') };
  await box.run('unshare', ['-Urm', 'sh', '-c', script], { env });

  const closing = readFileSync(box.path('first'), 'utf8');
  const [, id, samples, lost] = closing.match(/recording (\w+), .*, (\d+) samples, (\d+) lost/);
  const [entry, ...others] = await box.json(['list']);
  assert.deepEqual([entry.samples, entry.lost, others], [Number(samples), Number(lost), []]);
  assert.ok(entry.lost > 0);
  const pattern = /nothing could be stored for .*: No space left/;
  assert.match(closing, pattern);
  assert.match(readFileSync(box.path('a.json'), 'utf8'), pattern);
  await assertShownEverywhere(box, id, pattern);
  assert.match(readFileSync(box.path('second'), 'utf8'), /^profd: .*No space left.*\n1\n$/);
  assert.ok(!existsSync(box.path('started')));
});

for (const daemon of ['its own daemon', 'a running one'])
  test(`record saves although the socket of ${daemon} goes`, async (t) => {
    const box = sandbox(t);
    if (daemon === 'a running one') await box.daemon();
    const { samples, run } = await box.record(['sh', '-c', `${workload('split')} 100; rm -r run`]);
    assert.ok(samples.some(({ frames }) => frames.includes('seventy')));
    if (daemon === 'its own daemon') assert.match(run.stderr, /the socket \S+ went away/);
  });

test('a daemon makes its socket again, and never removes that of its successor', async (t) => {
  const box = sandbox(t);
  const first = await box.daemon();
  rmSync(box.path('run'), { recursive: true });
  await first.waitFor(/went away, and has been made again/);
  assert.equal((await entryOf(first, (await synthetic(box)).id)).samples, 1000);

  first.kill('SIGSTOP');
  rmSync(box.path('run'), { recursive: true });
  await box.daemon();
  first.kill('SIGCONT');
  await first.waitFor(/no new client can connect/);
  await first.stop();
  assert.ok(existsSync(box.socket));
});

test('a live recording goes on after its data folder is deleted, and says so', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  const client = spawnSynthetic(box, { id: 'live', seconds: 600, realtime: true });
  await untilEntry(daemon, 'live', ({ samples }) => samples > 100);
  await box.profd(['report']);
  daemon.kill('SIGSTOP');
  rmSync(box.data, { recursive: true });
  daemon.kill('SIGCONT');

  const entry = await untilEntry(daemon, 'live', ({ samples }) => samples > 100);
  assert.ok(entry.live && entry.lost > 100 && entry.name === 'synthetic');
  assert.match(entry.losses.join(), /00000001.log is missing.*its files were deleted/);
  await client.stop('SIGKILL');
  const { samples } = await loadProfile(`${entry.profile_url}?download=1`);
  assert.ok(samples.some(({ frames }) => frames.at(-1) === 'hot'));
  const { warnings } = (await http(`${daemon.url}recordings/live/report`)).json();
  assert.match(warnings.join(), /its files were deleted/);
  assert.equal((await box.profd(['list'])).stderr, '');
});

test('record tells the truth when its command deletes the data folder last thing', async (t) => {
  const box = sandbox(t);
  const script = `${workload('split')} 400; until rm -rf data; do :; done`;
  const { stderr } = await box.profd(['record', '-o', 'a.json', '--', 'sh', '-c', script]);
  assert.match(stderr, /warning: .*(is missing|were deleted)/);
  assert.ok(Number(stderr.match(/(\d+) lost, \d+ warning/)[1]) > 100, stderr);
});
