// What people type from habit works, or gets an answer that helps.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { synthetic } from './lib/daemon.mjs';
import { sandbox, workload } from './lib/index.mjs';
import { ENGINES, recordWith } from './lib/sampling.mjs';

test("a name or 'latest' is an ID, the list gives the folder's size, and rm works in bulk", async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  await synthetic(box, { id: 'old', age: 9 * 86400 });
  await synthetic(box, { id: 'dear', age: 9 * 86400 });
  await daemon.stop();
  for (const name of ['twin', 'twin', 'last one']) await box.profd(['record', '--no-serve', '--name', name, '--', workload('split'), '20']);
  const ids = async () => (await box.json(['ls'])).map(({ id }) => id);
  const [last, twin] = await ids();

  for (const [typed, id] of [['twin', twin], ['latest', last], [' last one\r', last]])
    assert.equal((await box.json(['report', typed])).id, id);
  assert.match((await box.profd(['ls'])).stdout, /In all: [\d.]+ MiB in .*, of which [\d.]+ MiB are kept binaries/);
  assert.match((await box.profd(['rm', 'twin'], { status: 1 })).stderr, /2 recordings have that name/);

  await box.profd(['pin', 'dear']);
  await box.profd(['rm', '--older-than', '7d']);
  assert.deepEqual((await ids()).slice(3), ['dear']);
  await box.profd(['rm', '--all']);
  assert.deepEqual(await ids(), ['dear']);
  await box.profd(['rm', 'dear']);
  assert.deepEqual(readdirSync(join(box.data, 'binaries')), []);
});

test('a time of day chooses a window, in the local zone', async (t) => {
  const box = sandbox(t);
  await box.daemon();
  await synthetic(box, { seconds: 20, rate: 50 });
  const [{ started_ms }] = await box.json(['list']);
  const second = Math.ceil(started_ms / 1000) * 1000 + 5000;
  const clock = (ms) => new Date(ms + 9 * 3600_000).toISOString().slice(11, 19);
  const env = { TZ: 'JST-9' };

  const report = await box.json(['report', '--from', clock(second), '--to', clock(second + 3000)], { env });
  assert.ok(Math.abs(report.from_ms - (second - started_ms)) < 2);
  assert.equal(Math.round(report.duration_ms), 3000);
  const far = await box.profd(['report', '--from', clock(second + 7200_000)], { env, status: 1 });
  assert.match(far.stderr, /outside recording/);
});

test("perf's options, a slip of the finger and another tool's file get an answer", async (t) => {
  const box = sandbox(t);
  const record = await box.profd(['record', '-g', '-F', '99', '-o', 'gecko.json.gz', '--', 'true']);
  assert.match(record.stderr, /stacks are always on/);
  assert.equal((await box.json(['report'])).quality.rate_asked_hz, 99);
  assert.equal((await box.profd(['version'])).stdout, (await box.profd(['--version'])).stdout);

  writeFileSync(box.path('perf.data'), 'PERFILE2h\0\0\0');
  for (const [args, status, pattern] of [
    [['reprot'], 2, /did you mean 'report'/],
    [['report', '--thred', 'x'], 2, /did you mean --thread/],
    [['report', 'perf.data'], 1, /'perf report' opens/],
    [['report', 'gecko.json.gz'], 1, /profiler.firefox.com opens/],
    [['import', 'gecko.json.gz'], 1, /profiler.firefox.com opens/],
  ])
    assert.match((await box.profd(args, { status })).stderr, pattern);
});

test("-p attaches, also with perf's sleep for a duration", async (t) => {
  const box = sandbox(t);
  const { pid } = box.spawn('sleep', ['600']);
  for (const [verb, ...rest] of [['attach', '-d', '200ms'], ['record', '--', 'sleep', '0.2']]) {
    await box.profd([verb, '--no-serve', '-p', pid, ...rest]);
    assert.equal((await box.json(['report'])).processes[0].pid, pid);
  }
  assert.match((await box.profd(['record', '-p', pid, 'make'], { status: 2 })).stderr, /-d 5s/);
});

for (const engine of ENGINES)
  test(`a command that leaves its work in the background gets a hint (${engine})`, async (t) => {
    const box = sandbox(t);
    const said = async (script) => (await recordWith(box, engine, ['sh', '-c', script])).run.stderr;
    const hint = await said('sleep 600 >/dev/null 2>&1 & echo $! >pid');
    const pid = Number(readFileSync(box.path('pid'), 'utf8'));
    box.defer(() => process.kill(pid));
    assert.match(hint, new RegExp(`in the background.*profd attach ${pid}`));
    assert.doesNotMatch(await said('sleep 0.1 & wait; true | true'), /background/);
  });
