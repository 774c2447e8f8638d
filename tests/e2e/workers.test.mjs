// No request can end the daemon, starve ingest, or hold on to a slot or to memory.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { request } from 'node:http';
import { test } from 'node:test';
import { entryOf, http, statusOf, synthetic, workersOf } from './lib/daemon.mjs';
import { profdPath, sandbox, sanitizer, until, workload } from './lib/index.mjs';

const LARGE = { id: 'large', seconds: 100, threads: 8, busy: 1 };
const emptyObjects = `[${'{},'.repeat(2_000_000)}{}]`;

/** `profd record` of a command that waits for a line, and the daemon inside it. */
async function recording(box, script) {
  const record = box.spawnProfd(['record', '--name', 'host', '--', 'sh', '-c', `echo up; ${script}`]);
  await record.waitFor(/^up$/m);
  return Object.assign(record, { url: (await box.profd(['url', '--page'])).stdout.trim() });
}

for (const where of ['serve', 'record'])
  test(`a worker that dies costs one request, in ${where}`, async (t) => {
    const box = sandbox(t);
    const daemon = where === 'serve' ? await box.daemon() : await recording(box, 'read line');
    const url = `${daemon.url}recordings/${(await synthetic(box)).id}/report`;
    assert.equal((await http(`${daemon.url}source/v1`, { method: 'POST', body: '{' })).status, 400);
    await until('no worker', () => !workersOf(daemon.pid).length);
    assert.equal((await http(url)).status, 200);
    const [worker] = workersOf(daemon.pid);
    process.kill(worker, 'SIGSTOP');
    const descriptors = readdirSync(`/proc/${daemon.pid}/fd`).length;
    const doomed = http(url);
    await until('the request', () => readdirSync(`/proc/${daemon.pid}/fd`).length >= descriptors + 2);
    assert.equal((await http(url)).status, 200);
    process.kill(worker, 'SIGKILL');

    const reply = await doomed;
    assert.equal(reply.status, 500);
    assert.match(reply.json().error, /ended \(Killed\).*shorter window/);
    assert.equal((await http(url)).status, 200);
    const others = workersOf(daemon.pid);
    daemon.kill('SIGKILL');
    const hasEnded = (pid) => !readdirSync('/proc').includes(`${pid}`) || / Z /.test(readFileSync(`/proc/${pid}/stat`));
    await until('its workers to end', () => others.every(hasEnded));
  });

// A sanitizer's own memory is far past these limits.
if (!sanitizer) {
  test('a request that runs out of memory gets an error from a daemon that lives', async (t) => {
    const box = sandbox(t);
    const daemon = box.spawn('prlimit', [`--data=${256 << 20}`, profdPath]);
    [daemon.url] = await daemon.waitFor(/http:\S+(?=\n)/);
    const body = `{"jobs": ${emptyObjects}}`;
    const reply = await http(`${daemon.url}symbolicate/v5`, { method: 'POST', body });
    assert.ok(reply.status >= 400 && reply.json().error);
    assert.equal((await entryOf(daemon, (await synthetic(box)).id)).samples, 1000);
  });
}

test('a refused body leaves no memory behind', async (t) => {
  const daemon = await sandbox(t).daemon();
  const post = (body) => http(`${daemon.url}symbolicate/v5`, { method: 'POST', body });
  await post('[]');
  const before = statusOf(daemon.pid, 'VmRSS');
  assert.equal((await post(sanitizer ? ' '.repeat(15 << 20) : emptyObjects)).status, 400);
  await until('the worker to end', () => !workersOf(daemon.pid).length);
  assert.ok(statusOf(daemon.pid, 'VmRSS') - before < 4096);
});

test('a dropped scrape frees its slot, and a dropped download its worker', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  await synthetic(box, { id: 'small' });
  const start = (path) => request(daemon.url + path, { agent: false }).on('error', () => {}).end();
  const status = async () => (await http(`${daemon.url}recordings/small/report`)).status;
  const scrapes = Array.from({ length: 40 }, () => start('debug/pprof/profile?seconds=600'));
  await until('every slot to be taken', async () => (await status()) === 429);
  scrapes.forEach((scrape) => scrape.destroy());
  await until('a free slot', async () => (await status()) === 200, 30_000);

  const workers = workersOf(daemon.pid);
  workers.forEach((pid) => process.kill(pid, 'SIGSTOP'));
  const descriptors = readdirSync(`/proc/${daemon.pid}/fd`).length;
  const downloads = workers.map(() => start('recordings/small/profile'));
  const expected = descriptors + 2 * workers.length;
  await until('the requests', () => readdirSync(`/proc/${daemon.pid}/fd`).length >= expected);
  await http(`${daemon.url}config`);
  downloads.forEach((download) => download.destroy());
  await until('the workers to be killed', () => !workersOf(daemon.pid).length);
});

test('a recording loses nothing beside more large exports than there are threads', async (t) => {
  const box = sandbox(t);
  const filler = await box.daemon();
  await synthetic(box, LARGE);
  await filler.stop();
  const record = await recording(box, `read line; ${workload('split')} 1500`);
  const fetchAgain = async (route) => {
    while (!/serving until/.test(record.stderr))
      assert.equal((await http(`${record.url}recordings/large/${route}`)).status, 200);
  };
  const fetching = ['profile?format=pprof', 'report', 'strips'].flatMap((route) => [fetchAgain(route), fetchAgain(route)]);
  record.stdin.end('\n');
  await Promise.all(fetching);
  const [, samples] = record.stderr.match(/(\d+) samples, 0 lost/) ?? assert.fail(record.stderr);
  assert.ok(samples > 100);
  assert.equal((await record.stop()).status, 0);
});
