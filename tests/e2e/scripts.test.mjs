// A script's own functions in the stacks: CPython, Ruby, and a runtime that adds itself.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { condaPrefix, library, root, sandbox, share, skip, workload } from './lib/index.mjs';
import * as s from './lib/sampling.mjs';
import { DEBIAN_PYTHON, python, readSplit, script, scriptFrames, through } from './lib/scripts.mjs';

const shapes = (shape, program = DEBIAN_PYTHON) => [program, script('shapes.py'), shape];
const count = (samples, ...names) => through(samples, ...names).length;
const HOT_LINE =
  readFileSync(script('shapes.py'), 'utf8')
    .split('\n')
    .findIndex((line) => line.includes('hot line')) + 1;

/** The tolerance is four standard errors. */
function assertSplit({ samples }, readings, leastRead = 0.4) {
  const ran = s.running(samples);
  const { sixty, forty, impossible } = readSplit(ran);
  assert.ok(sixty + forty > leastRead * ran.length, `${sixty} and ${forty} of ${ran.length}`);
  const tolerance = 2 / Math.sqrt(Math.min(readings, sixty + forty));
  s.assertNear(sixty / (sixty + forty), 0.6, tolerance, 'the share of sixty');
  assert.deepEqual(impossible, []);
}

function assertTour({ samples }) {
  const ran = s.running(samples);
  for (const names of [
    ['tour', 'consumer', 'producer', 'burn'],
    ['awaiter', 'coroutine', 'burn'],
    ['tour', 'größe_函数', 'burn'],
    ['tour', ...Array(401).fill('deep'), 'burn'],
    ['in_thread', 'burn'],
    ['tour', 'in_fork', 'burn'],
    ['<module>', 'in_subprocess', 'burn'],
  ])
    assert.ok(count(ran, ...names) > 50, `${count(ran, ...names)} ms in ${names.at(-2)}`);
  const made = [0, 1, 2, 3, 4, 5, 6, 7].filter((i) => count(ran, `made_${i}`, 'burn'));
  assert.ok(made.length >= 7, `of the generated functions, only ${made}`);
  const naps = through(s.inState(samples, 'Idle'), 'tour', 'nap');
  assert.ok(naps.length > 250, `${naps.length} ms asleep in nap`);
  const isMixed = ({ frames }) => frames.includes('Py_RunMain') || frames.includes('Py_BytesMain');
  s.assertShare(naps, (nap) => isMixed(nap) && /sleep|select/.test(nap.frames.at(-1)), 0.9, 'nap');
}

function assertSpliced({ samples }) {
  const inZlib = ({ locations }) => locations.slice(-4).some((at) => /libz\.|deflate/.test(at));
  const zlib = s.running(samples).filter(inZlib);
  assert.ok(zlib.length > 150, `${zlib.length} ms in zlib`);
  const isUnderSqueeze = (sample) =>
    scriptFrames(sample).at(-1) === 'squeeze' &&
    sample.frames.indexOf('squeeze') < sample.frames.indexOf('deflate');
  s.assertShare(zlib, isUnderSqueeze, 0.95, 'under squeeze');

  const keyed = through(s.running(samples), 'by_key').filter((each) => count([each], 'burn'));
  const hasSortBetween = ({ frames }) =>
    frames.findIndex((name) => name.endsWith('<lambda>')) - frames.indexOf('by_key') > 2;
  s.assertShare(keyed, hasSortBetween, 0.95, 'with native frames between');
}

for (const version of ['Debian', '3.10', '3.12', '3.13', '3.14']) {
  const withPython = (name, body) =>
    test(`Python (${version}) ${name}`, (t) => {
      const program = version === 'Debian' ? DEBIAN_PYTHON : python(version);
      return program ? body(sandbox(t), program) : skip(t, "it needs conda-forge's Python");
    });

  withPython('has mixed stacks and lines under record, whatever runs it', async (box, program) => {
    await box.daemon();
    const profile = await box.record(shapes('tour', program));
    assertTour(profile);
    assertSpliced(profile);
    const { by_self } = (await box.json(['report'])).script_functions;
    const [burn, squeeze] = by_self;
    assert.deepEqual([burn.name, burn.file], ['burn', script('shapes.py')]);
    assert.deepEqual([burn.first_line, burn.hottest_line], [HOT_LINE - 3, HOT_LINE]);
    assert.equal(squeeze.name, 'squeeze');
    assert.ok(squeeze.native_ms > 0.9 * squeeze.self_ms, JSON.stringify(squeeze));
  });

  withPython('splits 60/40 under attach, with no impossible stack', async (box, program) => {
    const split = (us, ...words) =>
      s.attachAndRun(box, 'perf', [program, script('split.py'), us, 0.5, 'wait', ...words]);
    assertSplit(await split(500), 200, 0.7);

    // How many of the briefest calls are read depends on how far apart the machine's CPUs are.
    assertSplit(await split(5), 200, 0.2);
    const profile = await split(2, 'shared');
    assert.deepEqual(readSplit(s.running(profile.samples)).impossible, []);
    const unread = share(s.running(profile.samples), ({ frames }) => frames.at(-1) === '[not sampled]');
    const { cpu_explained } = (await box.json(['report'])).quality;
    s.assertNear(cpu_explained, 1 - unread, 0.1, 'the share explained');
    if (unread > 0.3) assert.match(profile.run.stderr, /too brief to read from outside/);
  });
}

for (const [engine, readings] of [['perf', 1000], ['timer', 250]]) {
  test(`Python splits 60/40 under record (${engine})`, async (t) => {
    const command = [DEBIAN_PYTHON, script('split.py'), 5, 1];
    assertSplit(await s.recordWith(sandbox(t), engine, command), readings);
  });

  test(`Ruby splits 60/40 under record (${engine})`, async (t) => {
    const profile = await s.recordWith(sandbox(t), engine, ['ruby', script('split.rb'), 5, 1]);
    assertSplit(profile, readings);
    const [sample] = through(profile.samples, 'sixty', 'left');
    assert.ok(sample.locations.includes(`left (${script('split.rb')}:3)`), `${sample.locations}`);
    assert.ok(sample.frames.indexOf('rb_vm_exec') < sample.frames.indexOf('sixty'));
  });

  test(`no sleep of Python's is cut short, and it has no more descriptors (${engine})`, async (t) => {
    const box = sandbox(t);
    const [program, ...args] = shapes('sleeps');
    const { run, samples } = await s.recordWith(box, engine, shapes('sleeps'));
    assert.match(run.stdout, /^0 cut short/);
    assert.equal(run.stdout, (await box.run(program, args)).stdout);
    assert.ok(count(s.running(samples), 'sleeps') > 20);
  });

  test(`a preloaded Python has mixed stacks (${engine})`, async (t) => {
    const profile = await s.sampleInside(sandbox(t), engine, shapes('tour'), s.preload);
    assertSpliced(profile);
    assert.ok(count(profile.samples, 'tour', 'in_fork', 'burn') > 50);
  });
}

test('Python is read under attach where perf events are refused', async (t) => {
  const command = [DEBIAN_PYTHON, script('split.py'), 5000, 1, 'wait'];
  assertSplit(await s.attachAndRun(sandbox(t), 'timer', command), 100);
});

test('a Python inside another command is read from outside', async (t) => {
  const command = ['sh', '-c', '"$@"; echo "[$LD_PRELOAD]"', 'sh', ...shapes('tour')];
  const profile = await sandbox(t).record(command);
  assert.equal(profile.run.stdout, '[]\n');
  assertTour(profile);
});

test('the pause engine has mixed stacks too', async (t) => {
  assertSpliced(await sandbox(t).record(shapes('tour'), ['--engine', 'pause']));
});

test('a script that starts through env gets the guest, and --no-scripts keeps it out', async (t) => {
  const box = sandbox(t);
  const text = 'import os\ndef work(): sum(range(10**7))\nwork()\nprint("LD_PRELOAD" in os.environ)';
  writeFileSync(box.path('tool'), `#!/usr/bin/env python3\n${text}`, { mode: 0o755 });
  const mixed = await box.record(['./tool']);
  assert.equal(mixed.run.stdout, 'True\n');
  assert.ok(count(mixed.samples, '<module>', 'work') > 10);
  const native = await box.record(['./tool'], ['--no-scripts']);
  assert.equal(native.run.stdout, 'False\n');
  assert.deepEqual(native.samples.flatMap(scriptFrames), []);
});

for (const [lock, command] of [
  ['GIL', shapes('contend')],
  ['GVL', ['ruby', script('contend.rb')]],
]) {
  test(`a wait for the ${lock} is Lock, with its holder`, async (t) => {
    const box = sandbox(t);
    await box.daemon();
    const { threads } = await box.record(command);
    const rivals = threads.filter(({ samples }) => count(s.running(samples), 'rival') > 100);
    assert.equal(rivals.length, 2);
    const asleep = s.inState(rivals.flatMap(({ samples }) => samples), 'Lock', 'Idle');
    s.assertShare(asleep, ({ state }) => state === 'Lock', 0.7, 'Lock');
    const waits = (await box.json(['report'])).waits.filter(({ what }) => what === lock);
    const held = waits.filter(({ peer }) => rivals.some(({ tid }) => tid === peer?.tid));
    assert.ok(s.sum(held, (wait) => wait.total_ms) > 200, JSON.stringify(waits));
    // The holder runs throughout, though the GIL's turns are hardly longer than a tick.
    const awake = held.flatMap((wait) => wait.peer_was).filter(({ state }) => !['Lock', 'Idle'].includes(state));
    assert.ok(s.sum(awake, ({ ms }) => ms) > 0.6 * s.sum(held, (wait) => wait.examined_ms), JSON.stringify(held));
    assert.match(held[0].peer_was.find(({ state }) => state === 'User').stack[0], /^(burn|rival|times)$/);
  });
}

test('a stack of over 1,024 script frames keeps its inner ones, and says that it is cut', async (t) => {
  const { samples } = await sandbox(t).record(shapes('bottomless'));
  const deep = through(s.running(samples), 'deep', 'burn');
  s.assertShare(deep, ({ frames }) => frames[0] === '[truncated]', 1, 'cut');
  s.assertShare(deep, (sample) => scriptFrames(sample).length === 1024, 0.95, 'of 1,024 frames');
});

test('a wild pointer costs the script frames of its samples, and nothing else', async (t) => {
  const ran = s.running((await sandbox(t).record(shapes('wild'))).samples);
  assert.ok(ran.filter((sample) => scriptFrames(sample).length === 0).length > 100);
  assert.ok(count(ran, 'wild', 'by_key') > 100);
});

for (const flags of [[], ['--engine', 'pause']])
  test(`a library is known from its first sample (${flags[1] ?? 'timer'})`, async (t) => {
    const late = through(s.running((await sandbox(t).record(shapes('latecomers'), flags)).samples), 'latecomers');
    assert.ok(late.length > 10, `${late.length} ms`);
    s.assertShare(late, ({ frames }) => !frames.includes('[unknown]'), 0.9, 'known');
  });

for (const engine of s.ENGINES)
  test(`a program that links the client and embeds Python has mixed stacks (${engine})`, async (t) => {
    const prefix = condaPrefix('scripts-3.13');
    if (!prefix) return skip(t, "it needs conda-forge's Python");
    const box = sandbox(t);
    const libraries = [library('libprofd.so'), `${prefix}/lib/libpython3.13.so`];
    await box.run('cc', [
      ...[s.workloadSource('embedder.c'), '-o', 'embedder', `-I${root}/client/include`, ...libraries],
      ...libraries.map((path) => `-Wl,-rpath,${dirname(path)}`),
    ]);
    assertSpliced(await s.sampleInside(box, engine, shapes('through_c', './embedder'), { PYTHONHOME: prefix }));
  });

test('a Python of another version has native stacks and one note', async (t) => {
  if (!python('3.9')) return skip(t, "it needs conda-forge's Python");
  const { run, samples } = await sandbox(t).record(shapes('tour', python('3.9')));
  assert.equal(run.stderr.match(/no Python functions.*another version/g)?.length, 1, `${run}`);
  assert.deepEqual(samples.flatMap(scriptFrames), []);
  assert.ok(s.below(samples, '_PyEval_EvalFrameDefault').length > 500);
});

test('the viewer can show script frames alone, and has their text', async (t) => {
  const box = sandbox(t);
  await box.daemon();
  const { file } = await box.record(shapes('by_key'));
  const processed = box.path('processed.json');
  await box.profd(['export', '--format', 'processed', '--sources', '-o', processed]);
  const { sources, funcTable, stringArray } = JSON.parse(readFileSync(processed, 'utf8')).shared;
  assert.ok(sources.content.includes(readFileSync(script('shapes.py'), 'utf8')));
  const scripts = funcTable.name.filter((_, i) => funcTable.isJS[i]).map((at) => stringArray[at]);
  assert.ok(scripts.includes('burn') && !scripts.includes('Py_BytesMain'), `${scripts}`);
  const { functions } = await (await box.viewer(file)).json('thread', 'functions');
  assert.ok(functions.find(({ name }) => name === 'burn').totalSamples > 100);
});

test('Ruby survives samples in the middle of its switches, and still sees its own faults', async (t) => {
  const { run, samples } = await sandbox(t).record(['ruby', script('churn.rb')], ['-r', '10000']);
  assert.equal(run.stdout, 'survived\n');
  assert.ok(count(samples, 'fib', 'fib') > 100);
});

function assertToy({ samples }) {
  const ran = through(s.running(samples), 'order');
  s.assertNear(count(ran, 'order', 'price') / ran.length, 0.6, 0.13, 'the share of price');
  const isSpliced = ({ frames }) => /main;evaluate;order;evaluate;p\w+$/.test(frames.join(';'));
  s.assertShare(ran, isSpliced, 0.95, 'spliced');
}

test('a runtime adds its own frames, recorded or on its own', async (t) => {
  assertToy(await sandbox(t).record([workload('toy_interpreter')]));
  assertToy(await sandbox(t).record([workload('toy_interpreter_static')], ['--engine', 'timer']));
  assertToy(await s.sampleInside(sandbox(t), 'perf', [workload('toy_interpreter')]));
});
