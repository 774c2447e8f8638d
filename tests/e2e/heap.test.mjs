// Heap profiles of programs with a known answer, in every form that they are read in.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, before, describe, test } from 'node:test';
import { MiB, assertNear, heapWarnings, lineOf, program, recordHeap, reportOf, under } from './heap/helpers.mjs';
import { findProgram, sandbox, skip, workload } from './lib/index.mjs';

describe('a leak of 200 MiB, a hold of 300 MiB and a churn of 2 GiB', () => {
  const box = sandbox();
  let report;
  const bytes = (name, answer) => under(report, name, answer).bytes;
  const exported = async (name, ...flags) => {
    await box.profd(['export', report.file, ...flags, '-o', box.path(name)]);
    return box.path(name);
  };
  before(async () => (report = await recordHeap(box, [program, 'three'], ['--heap'])));
  after(() => box.close());

  test('the report has each under its line', async () => {
    assertNear(under(report, 'leak_small', 'live'), 200 * MiB);
    assertNear(under(report, 'leak_small', 'peak'), 200 * MiB);
    assertNear(under(report, 'hold', 'peak'), 300 * MiB);
    assertNear(under(report, 'churn', 'allocated'), 2048 * MiB);
    assert.deepEqual([bytes('hold', 'live'), bytes('churn', 'live'), bytes('churn', 'peak')], [0, 0, 0]);
    assert.deepEqual(
      report.heap.sites.filter((site) => site.allocated_bytes > 20 * MiB).map(({ line }) => line),
      ['the leak', 'the hold', 'the churn'].map(lineOf),
    );
    assertNear({ bytes: report.heap.peak_bytes, error: report.heap.peak_error_bytes }, 500 * MiB);
    assert.deepEqual(heapWarnings(report), []);
    const { stdout } = await box.profd(['report', report.file]);
    assert.match(stdout, new RegExp(`live at the end\n.*\n.*heap\\.c:${lineOf('the leak')} +leak_small < three`));
  });

  test('a window has answers of its own', async () => {
    const at = report.heap.processes[0].peak_at_ms;
    const held = await reportOf(box, report.file, '--from', `${at + 50}ms`, '--to', `${at + 100}ms`);
    assert.equal(held.heap.live_bytes, report.heap.peak_bytes);
    assert.equal(held.heap.allocated_bytes, 0);
    const focused = await reportOf(box, report.file, '--focus', 'hold');
    assert.equal(focused.heap.allocated_bytes, bytes('hold', 'allocated'));
  });

  test('folded stacks and the tree weigh bytes', async () => {
    for (const answer of ['live', 'peak', 'allocated']) {
      const text = readFileSync(await exported(`${answer}.folded`, '--metric', `heap-${answer}`), 'utf8');
      const sum = text.match(/\d+$/gm).reduce((all, each) => all + Number(each), 0);
      assert.equal(sum, report.heap[`${answer}_bytes`]);
      assert.match(text, new RegExp(`;three;leak_small ${bytes('leak_small', answer)}$`, 'm'));
    }
    assert.match((await box.profd(['report', report.file, '--tree', '--metric', 'heap-peak'])).stdout, /MiB.* hold/);
  });

  test('go tool pprof has each under its line', async (t) => {
    if (!findProgram('go')) return skip(t, 'go is not installed');
    const file = await exported('heap.pb.gz');
    for (const [type, name, answer, comment] of [
      ['inuse_space', 'leak_small', 'live', 'the leak'],
      ['peak_space', 'hold', 'peak', 'the hold'],
      ['alloc_space', 'churn', 'allocated', 'the churn'],
    ]) {
      const { stdout } = await box.run('go', ['tool', 'pprof', '-top', '-lines', '-unit=B', `-sample_index=${type}`, file]);
      assert.match(stdout, new RegExp(`^ *${bytes(name, answer)}B .* ${name} .*heap\\.c:${lineOf(comment)}$`, 'm'));
    }
  });

  for (const format of ['gecko', 'processed']) {
    test(`the viewer has its allocation trees and a track in the ${format} format`, async () => {
      const viewer = await box.viewer(await exported(`${format}.json`, '--format', format));
      const own = async (strategy, name) => {
        const { functions } = await viewer.json('thread', 'functions', '--strategy', strategy);
        return functions.find((each) => each.name === name)?.selfSamples ?? 0;
      };
      await viewer.text('thread', 'select', 't-0');
      assert.equal(await own('native-allocations', 'churn'), bytes('churn', 'allocated'));
      assert.equal(await own('native-retained-allocations', 'leak_small'), bytes('leak_small', 'live'));
      assert.equal(await own('native-retained-allocations', 'hold'), 0);
      const track = await viewer.json('counter', 'info', 'c-2');
      assert.equal(track.name, 'Heap');
      if (format === 'gecko') assert.equal(track.stats[0].value, report.heap.peak_bytes);
      await viewer.text('zoom', 'push', `0,${(report.heap.processes[0].peak_at_ms + 100) / 1000}`);
      assert.equal(await own('native-retained-allocations', 'hold'), bytes('hold', 'peak'));
    });
  }

  test('a diff names the site that grew, and can fail on it', async () => {
    const smaller = await recordHeap(box, [program, 'three', '8'], ['--heap']);
    const { stdout } = await box.profd(['diff', smaller.file, report.file, '--fail-over', '50%', '--json'], { status: 3 });
    const [{ name, noise, after_bytes: now }] = JSON.parse(stdout).heap_live;
    assert.deepEqual([name, noise, now], ['leak_small < three < main', false, bytes('leak_small', 'live')]);
  });
});

for (const engine of ['perf', 'timer']) {
  test(`--heap=1 has every call of the family to the byte, and changes none (${engine})`, async (t) => {
    const box = sandbox(t);
    const report = await recordHeap(box, [program, 'family'], ['--heap=1', '--engine', engine]);
    assert.equal(report.run.stdout, (await box.run(program, ['family'])).stdout);
    const live = {
      by_malloc: 1001, by_calloc: 1002, by_realloc: 1003, by_reallocarray: 1004, by_posix_memalign: 1005,
      by_aligned_alloc: 1024, by_memalign: 1007, by_valloc: 1008, by_strdup: 10, by_failed_malloc: 0,
      by_failed_calloc: 0, by_failed_realloc: 1010, by_emptying_realloc: 0, by_bad_alignment: 0, by_free: 0,
      before_main: 2001, after_exit: 2002,
    };
    const found = Object.keys(live).map((name) => [name, under(report, name, 'live').bytes]);
    assert.deepEqual(Object.fromEntries(found), live);
    assert.deepEqual(under(report, 'by_realloc', 'allocated'), { bytes: 1013, error: 0 });
  });

  test(`a library that is loaded later is watched from its constructor on (${engine})`, async (t) => {
    const command = [program, 'plugin', workload('libheap_plugin.so')];
    const report = await recordHeap(sandbox(t), command, ['--heap=1', '--engine', engine]);
    assert.equal(under(report, 'plugin_begin', 'live').bytes, 70000);
    assert.equal(report.heap.sites.find((site) => site.allocated_bytes === 3001).live_bytes, 0);
  });
}

test('blocks are followed to a free on another thread', async (t) => {
  const report = await recordHeap(sandbox(t), [program, 'threads']);
  assert.equal(under(report, 'trade', 'allocated').bytes, 4 * 5000 * 1100);
  assert.equal(under(report, 'trade', 'live').bytes, 64 * 1000);
  assert.deepEqual(heapWarnings(report), []);
});

test("a forked child's frees leave its parent's blocks live, and its own count once", async (t) => {
  const box = sandbox(t);
  const report = await recordHeap(box, [program, 'forks']);
  assert.equal(under(report, 'hold', 'live').bytes, 10 * MiB);
  const child = await reportOf(box, report.file, '--pid', `${report.heap.processes[1].pid}`);
  assert.equal(child.heap.live_bytes, 30 * MiB);
  assert.equal(under(child, 'in_child', 'live').bytes, 30 * MiB);
});

test('a child that outlives its parent takes its blocks over', async (t) => {
  const report = await recordHeap(sandbox(t), [program, 'daemonizes']);
  assert.deepEqual(['live', 'allocated'].map((answer) => under(report, 'hold', answer).bytes), [0, 10 * MiB]);
  assert.equal(under(report, 'leak_small', 'live').bytes, MiB);
  assert.equal(report.heap.processes.at(-1).live_bytes, MiB);
});

test('an exec ends the blocks of the program before it', async (t) => {
  const report = await recordHeap(sandbox(t), [program, 'execs']);
  assert.deepEqual(['live', 'peak'].map((answer) => under(report, 'hold', answer).bytes), [0, 10 * MiB]);
  assert.equal(under(report, 'by_malloc', 'live').bytes, 1001);
});

test('a bad size, and a heap metric of a recording without one, say what to do', async (t) => {
  const box = sandbox(t);
  for (const size of ['lots', '2G', '-1'])
    assert.match((await box.profd(['record', `--heap=${size}`, '--', 'true'], { status: 2 })).stderr, /--heap must be .*512K/);
  const report = await recordHeap(box, [program, 'family'], []);
  assert.equal(report.heap, null);
  const refused = await box.profd(['export', report.file, '--metric', 'heap-live', '-o', 'x.folded'], { status: 1 });
  assert.match(refused.stderr, /no heap samples.*record with --heap/);
});
