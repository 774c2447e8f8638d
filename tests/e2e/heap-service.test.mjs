// The heap of a process that keeps running: retention, triggers, scrapes, attach and resident memory.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MiB, assertNear, heapWarnings, program, recordHeap, reportOf, serve, under } from './heap/helpers.mjs';
import { http } from './lib/daemon.mjs';
import { library, sandbox, until, workload } from './lib/index.mjs';
import { assertServersAccept, readPprof } from './lib/pprof.mjs';

const preloaded = (size) => ({ LD_PRELOAD: library('libprofd-preload.so'), PROFD_HEAP: size });

/** The latest recording's report, once `holds` is true of it. */
const untilReport = (box, holds, ...args) =>
  until(`${holds}`, async () => {
    const { status, stdout } = await box.profd(['report', '--json', '-n', 'all', ...args], { status: null });
    const report = status === 0 && JSON.parse(stdout);
    return report && holds(report) && report;
  });

test('a block stays live, with its stack, after retention has deleted its allocation', async (t) => {
  const box = sandbox(t);
  await box.daemon(['--retain', '1s']);
  const child = await serve(box, preloaded('on'));
  await child.order('l 200');
  const { heap } = await untilReport(box, (report) => report.heap?.live_bytes > 150 * MiB);
  const report = await untilReport(box, ({ from_ms: from }) => from > heap.processes[0].peak_at_ms + 1000);
  assertNear(under(report, 'leak_small', 'live'), 200 * MiB);
  assert.equal(under(report, 'leak_small', 'allocated').bytes, 0);
  assert.deepEqual(heapWarnings(report), []);
});

test('--trigger-memory pins the moment, and a killed process leaves its heap behind', async (t) => {
  const box = sandbox(t);
  await box.daemon(['--trigger-memory', '100M']);
  const child = await serve(box, preloaded('on'));
  await child.order('t 60');
  assert.deepEqual((await untilReport(box, (report) => report.heap?.live_bytes >= 60 * MiB)).triggers, []);
  await child.order('t 70');
  child.kill('SIGKILL');
  const report = await untilReport(box, ({ triggers }) => triggers.length > 1);
  assert.match(report.triggers[0].reason, /^heap passed 100 MiB of (live heap|resident memory)$/);
  assert.equal(report.triggers.length, 2);
  assert.equal(under(report, 'touch_heap', 'live').bytes, 130 * MiB);
});

test('--trigger-memory needs no heap samples', async (t) => {
  const box = sandbox(t);
  await box.daemon(['--trigger-memory', '50M']);
  await (await serve(box, preloaded('off'))).order('t 60');
  const report = await untilReport(box, ({ triggers }) => triggers.length);
  assert.deepEqual([report.triggers[0].reason, report.heap], ['heap passed 50 MiB of resident memory', null]);
});

test("a scrape of the heap has Go's types, and a scrape of time has none of them", async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  const scrape = async (path) => readPprof((await http(`${daemon.url}debug/pprof/${path}`)).body);
  const valuesOf = ({ samples }, name) => samples.find(({ names }) => names[0] === name)?.values;
  assert.deepEqual((await scrape('heap')).samples, []);
  const child = await serve(box, preloaded('1'));
  for (const order of ['h 10', 'c 4']) await child.order(order);
  await untilReport(box, (report) => report.heap && under(report, 'churn', 'allocated').bytes === 4 * MiB);
  for (const path of ['heap', 'allocs']) {
    const profile = await scrape(path);
    assertServersAccept(profile);
    assert.deepEqual(profile.types.map(({ name }) => name), ['alloc_objects', 'alloc_space', 'inuse_objects', 'inuse_space']);
    assert.deepEqual(valuesOf(profile, 'hold'), [160, 10 * MiB, 160, 10 * MiB]);
    assert.deepEqual(valuesOf(profile, 'churn'), [1024, 4 * MiB, 0, 0]);
  }
  // A scrape's seconds are the last that are stored, which begin a moment before it was asked for.
  await untilReport(box, (report) => under(report, 'hold', 'allocated').bytes === 0, '--last', '500ms');
  assert.deepEqual(valuesOf(await scrape('heap?seconds=1'), 'hold'), [0, 0, 160, 10 * MiB]);
  assert.ok((await scrape('profile?seconds=0.1')).types.every(({ unit }) => unit === 'nanoseconds'));
});

test('while the daemon stands still the program goes on, and lost frees bring a warning', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  const child = await serve(box, preloaded('1'));
  await child.order('s 300000');
  await untilReport(box, (report) => report.heap && under(report, 'hold_small', 'live').bytes === 300000 * 16);
  daemon.kill('SIGSTOP');
  for (const order of ['c 100', 'f']) await child.order(order);
  daemon.kill('SIGCONT');
  const report = await untilReport(box, ({ heap }) => heap.frees_lost && heap.samples_lost);
  assert.match(heapWarnings(report).join('\n'), /heap samples were dropped.*\n\d+ frees of sampled blocks were dropped.*may not be a leak/);
});

test('a daemon that falls behind widens the error, and the total stays true', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  const child = await serve(box, preloaded('4K'));
  await untilReport(box, ({ heap }) => heap);
  daemon.kill('SIGSTOP');
  await child.order('c 64');
  await child.order('t 100');
  daemon.kill('SIGCONT');
  const report = await untilReport(box, (each) => under(each, 'touch_heap', 'live').bytes);
  assertNear(under(report, 'churn', 'allocated'), 64 * MiB);
  assert.equal(report.heap.samples_lost, 0);
});

for (const name of ['heap_linked', 'heap_linked_static']) {
  const run = async (box, command, env) => {
    await box.daemon();
    await box.run(workload(name), command, { env });
    return untilReport(box, ({ live }) => !live);
  };
  test(`the option of a linked client covers malloc and its own pool (${name})`, async (t) => {
    const report = await run(sandbox(t), ['1']);
    assert.equal(under(report, 'leak', 'live').bytes, 50 * MiB);
    assert.deepEqual(['live', 'peak', 'allocated'].map((answer) => under(report, 'take_from_pool', answer).bytes), [30000, 30000, 100000]);
    assert.deepEqual(heapWarnings(report), []);
  });

  test(`under record, a pool and malloc each count once (${name})`, async (t) => {
    const report = await recordHeap(sandbox(t), [workload(name)]);
    assert.deepEqual(['leak', 'take_from_pool'].map((each) => under(report, each, 'live').bytes), [50 * MiB, 30000]);
  });
}

test('a host still allocates after it has closed a plug-in that sampled its heap', async (t) => {
  const { stdout } = await sandbox(t).run(workload('heap'), ['unloads', workload('libheap_client_plugin.so')]);
  assert.equal(stdout, 'unharmed\n');
});

test('a bad PROFD_HEAP is refused with what it must be', async (t) => {
  const { stderr } = await sandbox(t).run(workload('heap_linked'), [], { env: { PROFD_HEAP: 'much' }, status: 1 });
  assert.match(stderr, /PROFD_HEAP must be on, off, or the bytes/);
});

/** Attaches, gives the child its orders, and gives the report with the Child `run`. */
async function attached(box, child, flags, orders) {
  const run = box.spawnProfd(['attach', ...flags, `${child.pid}`]);
  await untilReport(box, ({ live, memory }) => live && memory.processes.length);
  for (const order of orders) await child.order(order);
  await run.stop('SIGINT');
  return { ...(await reportOf(box)), run };
}

test('attach --heap wakes a dormant client, twice, and says that older blocks are missing', async (t) => {
  const box = sandbox(t);
  await box.daemon();
  const child = await serve(box, { ...preloaded('off'), PROFD_DORMANT: '1' });
  await child.order('t 20');
  for (const size of [30, 40]) {
    const report = await attached(box, child, ['--heap'], [`t ${size}`, 'm 1']);
    assert.equal(under(report, 'touch_heap', 'live').bytes, size * MiB);
    assert.match(heapWarnings(report).join(), /older blocks are missing/);
  }
});

function assertGrowth({ memory }, name, bytes) {
  const found = memory.growth.filter(({ stack }) => stack.includes(name)).reduce((sum, each) => sum + each.bytes, 0);
  assert.ok(Math.abs(found / bytes - 1) < 0.3, `${name} grew it by ${found}: ${JSON.stringify(memory.growth)}`);
}

test('attach --heap with no library says so, and still names what grew, through mmap too', async (t) => {
  const box = sandbox(t);
  await box.daemon();
  const report = await attached(box, await serve(box), ['--heap'], ['t 100', 'm 1', 'm 300']);
  assert.match(report.run.stderr, /--heap has no effect, as no profd client runs/);
  assert.equal(report.heap, null);
  assertGrowth(report, 'touch_mapping', 300 * MiB);
});

for (const engine of ['perf', 'timer']) {
  test(`with no flag, the report has resident memory and the stacks that grew it (${engine})`, async (t) => {
    const box = sandbox(t);
    const report = await recordHeap(box, [program, 'resident'], ['--engine', engine]);
    const [{ start_bytes: start, peak_bytes: peak, end_bytes: end }] = report.memory.processes;
    assert.deepEqual([start, peak, end].map((bytes) => Math.round(bytes / (20 * MiB)) * 20), [0, 300, 100]);
    assertGrowth(report, 'touch_heap', 100 * MiB);
    assertGrowth(report, 'touch_mapping', 200 * MiB);
    assert.match((await box.profd(['report', report.file])).stdout, /Resident memory\n[^]*MiB +heap\.c:\d+ +touch_mapping < resident/);
  });
}
