// No request can end the daemon, starve ingest, or hold on to a slot or to memory.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { entryOf, http, isRunning, statusOf, synthetic, workersOf } from './lib/daemon.mjs';
import { profdPath, sandbox, sanitizer, until, workload } from './lib/index.mjs';

const LARGE = { id: 'large', seconds: 100, threads: 8, busy: 1 };
const emptyObjects = `[${'{},'.repeat(2_000_000)}{}]`;

/** `profd record` of a command that waits for a line, and the daemon inside it. */
async function recording(box, script) {
  const record = box.spawnProfd(['record', '--name', 'host', '--', 'sh', '-c', `echo up; ${script}`]);
  await record.waitFor(/^up$/m);
  return Object.assign(record, { url: (await box.profd(['url', '--page'])).stdout.trim() });
}

/** Stops the daemon's one worker, and gives it a request: {worker, sent, response}. */
async function stuckRequest(daemon, url) {
  const body = '{"jobs": []}';
  assert.equal((await http(`${daemon.url}symbolicate/v5`, { method: 'POST', body })).status, 200);
  const [worker] = workersOf(daemon.pid);
  process.kill(worker, 'SIGSTOP');
  const sent = request(url, { agent: false }).on('error', () => {}).end();
  const response = new Promise((resolve) => sent.on('response', resolve));
  await once(sent, 'finish');
  // The daemon has dealt with it by the time that it answers a later one.
  await http(`${daemon.url}config`);
  return { worker, sent, response };
}

for (const where of ['serve', 'record'])
  test(`a worker that dies costs one request, in ${where}`, async (t) => {
    const box = sandbox(t);
    const daemon = where === 'serve' ? await box.daemon() : await recording(box, 'read line');
    const url = `${daemon.url}recordings/${(await synthetic(box)).id}/report`;
    const { worker, response } = await stuckRequest(daemon, url);
    assert.equal((await http(url)).status, 200);
    process.kill(worker, 'SIGKILL');

    assert.equal((await response).statusCode, 500);
    assert.match((await json(await response)).error, /ended \(Killed\).*shorter window/);
    assert.equal((await http(url)).status, 200);
    const others = workersOf(daemon.pid);
    daemon.kill('SIGKILL');
    await until('its workers to end', () => !others.some(isRunning));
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

test('a dropped scrape frees its slot', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  await synthetic(box, { id: 'small' });
  const start = (path) => request(daemon.url + path, { agent: false }).on('error', () => {}).end();
  const status = async () => (await http(`${daemon.url}recordings/small/report`)).status;
  const scrapes = Array.from({ length: 40 }, () => start('debug/pprof/profile?seconds=600'));
  await until('every slot to be taken', async () => (await status()) === 429);
  scrapes.forEach((scrape) => scrape.destroy());
  await until('a free slot', async () => (await status()) === 200, 30_000);
});

test('a dropped download ends the work on it', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  const url = `${daemon.url}recordings/${(await synthetic(box)).id}/profile`;
  const { worker, sent } = await stuckRequest(daemon, url);
  sent.destroy();
  await until('the worker to be killed', () => !isRunning(worker));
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
