// What the Firefox Profiler shows first: its tracks, their names and colours, and its title.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import test from 'node:test';
import { synthetic } from './lib/daemon.mjs';
import { sandbox } from './lib/index.mjs';
import { followLink, readProcessed } from './lib/processed.mjs';
import { ENGINES, assertNear, attachWith, named, recordWith, running, sum } from './lib/sampling.mjs';
import { BUILD_FILES, scene, writeBuild } from './lib/scenes.mjs';

async function start(t) {
  const box = sandbox(t);
  await box.daemon();
  return box;
}

const linkOf = async (box, ...flags) => (await box.profd(['url', ...flags])).stdout.trim();

/** What the default link gives the viewer's page, with a `viewer` session on just that. */
async function openLink(box, ...flags) {
  const shown = await followLink(await linkOf(box, ...flags));
  const viewer = await box.viewer(await linkOf(box, '--format', 'processed', ...flags));
  return { ...shown, viewer };
}

const namesOf = (threads, test) => threads.filter(test).map(({ name }) => name).sort();
const nodesOf = (node) => [node, ...(node.children ?? []).flatMap(nodesOf)];

async function markersOf(viewer, thread, name) {
  const { threads } = await viewer.json('thread', 'list');
  const { threadHandle } = threads.find((each) => each.name === thread);
  const flags = ['--thread', threadHandle, '--list', '--limit', '1000', '--search', name];
  return named((await viewer.json('thread', 'markers', ...flags)).flatMarkers, name);
}

/** In Gecko, only this unit keeps the viewer from hiding threads that slept throughout. */
const hidesNoThread = ({ meta }) => meta.sampleUnits.threadCPUDelta === 'variable CPU cycles';

test('in a build each track names its file, and make has a chart of all of it', async (t) => {
  const box = await start(t);
  const file = await box.record(writeBuild(box));
  const { threads, json, viewer } = await openLink(box);

  const compilers = namesOf(threads, ({ name, isVisible }) => isVisible && name.startsWith('cc1'));
  const titled = new Set(compilers.filter((name) => /^cc1 unit\d+\.c$/.test(name)));
  // On a busy machine a brief process can end before its command line is read.
  assert.ok(titled.has('cc1 unit7.c') && titled.size > 0.7 * BUILD_FILES, `${compilers}`);
  assert.deepEqual(namesOf(threads, ({ isSelected }) => isSelected), ['make']);
  assert.ok(threads[0].isVisible && json.counters.length <= 6);

  const bars = await markersOf(viewer, 'make', 'Process');
  assert.equal(bars.length, threads.length);
  assert.ok(bars.some(({ label }) => /\/cc1 .* unit7\.c /.test(label)));

  assert.ok(file.threads.some(({ json }) => json['eTLD+1'] === 'cc1 unit7.c'));
  assert.equal(named(file.thread('make').markers, 'Process').length, threads.length);
  assert.ok(file.counters.length <= 6);
});

test('every thread of a hung process is shown, and a stuck one is selected', async (t) => {
  const box = await start(t);
  const target = box.spawn(scene()[0], ['hang', '0', '600000']);
  await target.waitFor(/ready/);
  const file = await (await attachWith(box, 'perf', target.pid, ['-d', '1s'])).finish();

  const { threads, viewer } = await openLink(box);
  const all = ['pipe-reader', 'scenes', 'teller-1', 'teller-2'];
  assert.deepEqual(namesOf(threads, ({ isVisible }) => isVisible), all);
  assert.match(namesOf(threads, ({ isSelected }) => isSelected).join(), /^teller-\d$/);
  assert.equal((await viewer.json('profile', 'info')).threadCount, 4);
  assert.match(file.meta.product, /⚠ .*a deadlock/);
  const [deadlock] = await markersOf(viewer, 'teller-1', 'Deadlock');
  assert.match(deadlock.label, /^lock checking, held by teller-2/);
  assert.ok(hidesNoThread(file));
  assert.equal((await (await box.viewer(file.file)).json('thread', 'list')).threads.length, 4);
});

test('a lock wait is red up to its caller, names its holder, and shows that thread', async (t) => {
  const box = await start(t);
  const file = await box.record(scene('hold'), ['--locks']);
  const { threads, samples, viewer } = await openLink(box);

  assert.ok(namesOf(threads, ({ isVisible }) => isVisible).includes('auditor'));
  assert.deepEqual(namesOf(threads, ({ isSelected }) => isSelected), ['server']);
  assert.ok(hidesNoThread(file));
  const waiting = samples.filter(({ state, frames }) => state === 'Lock' && frames.includes('update_ledger'));
  assert.ok(waiting.length > 0);
  for (const { frames, colors } of waiting)
    assert.equal(colors[frames.indexOf('pthread_mutex_lock')], 'Lock', `${frames}: ${colors}`);
  const [wait] = await markersOf(viewer, 'server', 'Lock Wait');
  assert.match(wait.label, /held by auditor/);
});

test('a wait that had not ended has a length', async (t) => {
  const box = await start(t);
  await box.record(scene('hang', '0', '300'), ['--locks']);
  const [wait] = await markersOf((await openLink(box)).viewer, 'teller-1', 'Lock Wait');
  assert.ok(wait.duration > 100, `it lasts ${wait.duration}`);
  assert.match(wait.label, /held by teller-2.*still waiting/);
});

test('zones lie under their parents in one row, with their names on the bars', async (t) => {
  const box = await start(t);
  const file = await box.record(scene('nest'));
  const bars = await markersOf((await openLink(box)).viewer, 'scenes', 'Nested Zones');

  // The chart puts a marker below those of its name that it lies in.
  const holds = (a, b) => a !== b && a.start <= b.start && a.start + a.duration > b.start;
  const placed = bars.map((bar) => [bar.label, bars.filter((other) => holds(other, bar)).length]);
  const pair = [['parse', 1], ['allocate', 2]];
  assert.deepEqual(placed, [['request', 0], ...pair, ...pair]);
  assert.equal(named(file.markers, 'Nested Zones').length, 5);
  for (const type of ['ZONE', 'NESTED_ZONE']) {
    const { chartLabel } = file.meta.markerSchema.find(({ name }) => name === type);
    assert.match(chartLabel, /^\{marker\.(name|data\.zone)\}/);
  }
});

test('each counter is one track of steps, which spans any window', async (t) => {
  const box = await start(t);
  const file = await box.record(scene('step'));
  const whole = await openLink(box);
  const tracks = async (viewer) => (await viewer.json('counter', 'list')).counters;
  for (const viewer of [whole.viewer, await box.viewer(file.file)])
    assert.deepEqual((await tracks(viewer)).map(({ label }) => label.slice(0, 3)), ['Mem', 'CPU']);

  const [low, high] = await markersOf(whole.viewer, 'scenes', 'connections');
  assert.deepEqual([low.label, high.label], ['5', '100']);
  assert.ok(low.duration >= 1000);
  assertNear(low.start + low.duration, high.start, 0.01, 'the end of the first level');

  const [nap] = named(file.markers, 'nap');
  const [from, to] = [nap.end - 300, nap.end - 100].map(Math.round);
  const { viewer, threads } = await openLink(box, '--from', `${from}ms`, '--to', `${to}ms`);
  for (const [name, level] of [['connections', 5], ['ratio', 0.0004]]) {
    const steps = named(threads[0].markers, name);
    assert.deepEqual(steps.map(({ start, end, data }) => [start, end, data.level]), [[from, to, level]]);
  }
  const memory = await viewer.json('counter', 'info', 'c-0');
  assert.ok(memory.graph[0] > 64 << 20 && memory.graph.at(-1) > 64 << 20, `${memory.graph}`);
  assertNear(memory.rangeEnd, to - from, 0.01, "the end of Memory's track");
});

for (const engine of ENGINES)
  test(`${engine}: on a shared core CPU lies on running samples, and hot code keeps its colour`, async (t) => {
    const box = await start(t);
    const file = await recordWith(box, engine, scene('share_core'), { flags: ['--cpu-time'] });
    const shown = await followLink(await linkOf(box));

    for (const { threads } of [file, shown]) {
      for (const { samples } of threads.filter(({ name }) => name !== 'scenes')) {
        const cpuMs = (rows) => sum(rows, ({ cpuDelta }) => cpuDelta) / 1e6;
        assertNear(cpuMs(samples), 300, 60, 'CPU time');
        assert.equal(cpuMs(running(samples)), cpuMs(samples));
      }
    }

    // The viewer draws a node grey unless all its frames have one category.
    const colors = new Map();
    for (const sample of shown.samples) {
      sample.colors.forEach((color, depth) => {
        const path = sample.frames.slice(0, depth + 1).join(' > ');
        assert.equal(colors.get(path) ?? color, color, `${path} has two colours`);
        colors.set(path, color);
      });
    }
    const [hot] = [...colors].find(([path]) => path.endsWith('render_page > work_spin_ns'));
    assert.deepEqual([colors.get(hot), colors.get(`${hot} > [preempted]`)], ['User', 'Preempted']);

    // A function that has a library is native to the viewer, and one that has none is a script's.
    const viewer = await box.viewer(file.file);
    const { regularCallTree } = await viewer.json('thread', 'samples-top-down', '--thread', 't-1');
    assert.ok(nodesOf(regularCallTree).some((node) => node.nameWithLibrary === 'scenes!render_page'));
  });

test('the title has the command line, the quality and the first warning', async (t) => {
  const box = await start(t);
  const titleOf = async (source) => (await (await box.viewer(source)).json('profile', 'meta')).product;
  await box.record(scene('nest'));
  assert.match(await titleOf(await linkOf(box)), /^scenes nest · (perf engine, explains .*|⚠ .*)$/);

  await synthetic(box, { name: 'steady' });
  assert.match(await titleOf(await linkOf(box)), /^steady.* · perf engine, explains 100% of CPU and 100% of waits$/);
  await box.profd(['export', '--format', 'processed', '--max-rows', '100', '-o', 'thin.json']);
  const { json } = readProcessed(readFileSync(box.path('thin.json')));
  assert.match(json.meta.product, /^steady.* · ⚠ .*thinned/);
});
