// The main job: real programs, and one with a known split, in each way of attaching.
import assert from 'node:assert/strict';
import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { loadProfile, profdPath, sandbox, share, until, workload } from './lib/index.mjs';
import * as s from './lib/sampling.mjs';

function assertSplit(profile, points) {
  const samples = s.below(s.inState(profile.samples, 'User'), 'split');
  for (const [name, percent] of Object.entries({ seventy: 70, twenty: 20, ten: 10 })) {
    const found = 100 * share(samples, ({ frames }) => frames.includes(name));
    s.assertNear(found, percent, points, name);
  }
  s.assertShare(samples, ({ frames }) => frames.includes('main'), 0.99, 'under main');
  assert.deepEqual(profile.threads.length, 1, "profd's own threads must not appear");
}

const split = (name = 'split') => [workload(name), '2000'];
const WAYS = {
  recorded: (box) => s.recordWith(box, 'perf', split()),
  'recorded at 10 kHz': (box) => s.recordWith(box, 'perf', split(), { flags: ['-r', '10kHz'] }),
  'recorded with no switches': (box) =>
    s.recordWith(box, 'perf', split(), { flags: ['--no-switches'] }),
  attached: (box) => s.attachAndRun(box, 'perf', [...split(), 'wait']),
  preloaded: (box) => s.sampleInside(box, 'perf', split(), s.preload),
  linked: (box) => s.sampleInside(box, 'perf', split('split_linked')),
  'linked statically': (box) => s.sampleInside(box, 'perf', split('split_linked_static')),
  'linked and preloaded': (box) =>
    s.sampleInside(box, 'perf', split('split_linked_static'), s.preload),
  'linked and recorded': (box) => s.recordWith(box, 'perf', split('split_linked')),
};

for (const [way, sample] of Object.entries(WAYS)) {
  test(`a 70/20/10 split is within 2 points when ${way}`, async (t) => {
    const box = sandbox(t);
    const profile = await sample(box);
    assertSplit(profile, 2);
    s.assertRan(profile, 'split', 2000);

    const viewer = await box.viewer(profile.file);
    await viewer.text('thread', 'select', 't-0');
    const { functions } = await viewer.json('thread', 'functions');
    const { totalSamples } = functions.find(({ name }) => name === 'seventy');
    const awake = s.inState(profile.samples, 'User', 'Kernel', 'Preempted');
    assert.equal(totalSamples, s.below(awake, 'seventy').length);
  });
}

test('the timer engine finds the split too, and says what rate it reached', async (t) => {
  const box = sandbox(t);
  const profile = await s.recordWith(box, 'timer', split());
  assertSplit(profile, 5);
  assert.equal(profile.run.stderr.match(/using the timer engine: .*seccomp/g).length, 1);
  const { quality } = await box.json(['report']);
  assert.equal(quality.engine, 'timer');
  s.assertNear(
    quality.rate_reached_hz,
    (quality.samples / 2000) * 1000,
    0.15 * quality.rate_reached_hz,
    'rate',
  );
});

test('a linked client falls back to the timer engine without a word', async (t) => {
  const profile = await s.sampleInside(sandbox(t), 'timer', split('split_linked'));
  assertSplit(profile, 5);
  assert.equal(profile.run.stderr, '');
  assert.match(JSON.stringify(profile.markers), /timer engine was used.*seccomp/);
});

test('with no daemon, a linked or preloaded host runs on untouched', async (t) => {
  const box = sandbox(t);
  for (const [name, env] of [['split_linked'], ['split', s.preload]]) {
    const run = await box.run(workload(name), ['50'], { env });
    assert.deepEqual([run.stdout, run.stderr], ['done\n', '']);
  }
  assert.deepEqual(readdirSync(box.dir), []);
});

test('the variables are read as people type them, and a bad one is named', async (t) => {
  const box = sandbox(t);
  const env = { PROFD_RATE: ' 0.5 kHz\r', PROFD_CPU_TIME: 'Yes', PROFD_NAME: 'typed' };
  const profile = await s.sampleInside(box, 'perf', [workload('split_linked'), '100'], env);
  assert.equal(profile.interval, 2);
  assert.ok('threadCPUDelta' in profile.threads[0].json.samples.schema);
  assert.equal((await box.json(['list']))[0].name, 'typed');

  for (const PROFD_RATE of ['fast', '0', '20000', '1.000', '1,000']) {
    const run = await box.run(workload('split'), ['1'], { env: { ...s.preload, PROFD_RATE } });
    assert.match(run.stderr, /^profd: PROFD_RATE must be .* 1 to 10000.*\n$/);
    assert.equal(run.stdout, 'done\n');
  }
});

test('attaching to redis under load gives a link with aeMain under its User samples', async (t) => {
  const box = sandbox(t);
  await box.daemon();
  const socket = box.path('redis');
  const redis = box.spawn('redis-server', ['--port', '0', '--unixsocket', socket, '--save', '']);
  await redis.waitFor(/ready to accept/i);
  const attach = box.spawnProfd(['attach', redis.pid]);
  const [live] = await until('the recording', async () => {
    const list = await box.json(['list']);
    return list.length && list;
  });
  const before = (await loadProfile(live.profile_url)).samples.length;
  await box.run('redis-benchmark', [
    '-s',
    socket,
    '-n',
    '60000',
    '-P',
    '4',
    '-t',
    'set,get,lpush,lrange_100',
    '-q',
  ]);
  assert.ok((await loadProfile(live.profile_url)).samples.length > before, 'a reload shows more');
  await attach.stop('SIGINT');
  assert.equal(attach.status, 0, `${attach}`);

  const [, link] = attach.stderr.match(/\d+ samples, \d+ lost.*: (https:\S+)\n$/);
  const viewer = await box.viewer(link);
  await viewer.text('thread', 'select', 't-0');
  const { functions } = await viewer.json('thread', 'functions');
  assert.ok(functions.find(({ name }) => name === 'aeMain').totalSamples > 50);

  const profile = await box.export();
  const user = s.inState(profile.thread(redis.pid).samples, 'User');
  s.assertShare(user, ({ frames }) => frames.includes('aeMain'), 0.98, 'under aeMain');
});

for (const [command, inner] of [
  [s.SQLITE, 'sqlite3VdbeExec'],
  [s.PYTHON, '_PyEval_EvalFrameDefault'],
]) {
  test(`${command[0]} has whole, named stacks`, async (t) => {
    const box = sandbox(t);
    const profile = await s.recordWith(box, 'perf', command);
    const user = s.inState(profile.samples, 'User');
    // Python gets the timer engine, which misses the loader's start and can miss a few ticks.
    const sampled = user.filter(({ frames }) => frames[0] !== '[not sampled]');
    s.assertShare(sampled, s.isWhole, 0.98, 'whole');
    s.assertShare(user, s.isWhole, 0.9, 'whole, of all User time');
    s.assertShare(user, ({ frames }) => frames.includes(inner), 0.8, `under ${inner}`);
    const viewer = await box.viewer(profile.file);
    assert.equal((await viewer.json('profile', 'info')).threadCount, 1);
  });
}

test('record leaves input, output and the exit status to the command', async (t) => {
  const box = sandbox(t);
  const record = (script, options) =>
    box.profd(['record', '-o', 'out.json', '--', 'sh', '-c', script], options);
  const run = await record('cat; exit 7', { input: 'through', status: 7 });
  assert.equal(run.stdout, 'through');
  assert.match(run.stderr, /\d+ samples, \d+ lost.*: out.json\n$/);
  await record('kill -SEGV $$', { status: 139 });

  const heritage = 'ulimit -Sn; ls /proc/$$/fd; exec grep -E "^Sig(Blk|Ign)" /proc/self/status';
  assert.equal((await record(heritage)).stdout, (await box.run('sh', ['-c', heritage])).stdout);
});

for (const engine of s.ENGINES) {
  test(`Ctrl-C stops the ${engine} engine and still saves`, async (t) => {
    const box = sandbox(t);
    const flags = ['--engine', engine, '-o', 'out.json'];
    const run = box.spawnProfd(['record', ...flags, '--', workload('split'), '60000']);
    await until('samples', async () => (await box.json(['list']))[0]?.samples > 20);
    await run.stop('SIGINT');
    assert.equal(run.status, 130);
    assert.ok(s.below((await loadProfile(box.path('out.json'))).samples, 'seventy').length > 0);
  });

  test(`--duration ends the ${engine} recording, and the command runs on`, async (t) => {
    const command = [workload('split'), '1200'];
    const profile = await s.recordWith(sandbox(t), engine, command, { flags: ['-d', '300ms'] });
    assert.equal(profile.run.stdout, 'done\n');
    s.assertNear(profile.samples.length, 400, 200, 'the length');
  });
}

test('a recording shows its progress on a terminal', async (t) => {
  const box = sandbox(t);
  const line = `"$PROFD" record -o out.json -- "$SPLIT" 700`;
  const env = { PROFD: profdPath, SPLIT: workload('split'), TERM: 'xterm' };
  const run = await box.run('script', ['-qec', line, '/dev/null'], { env });
  assert.match(run.stdout, /recording: \d+ s, \d+ samples, \d+ lost/);
});

test('bad input gets one line with the cause and the fix, before the target starts', async (t) => {
  const box = sandbox(t);
  const touch = ['--', 'touch', 'started'];
  const gone = await box.run('true');
  writeFileSync(box.path('plain'), '');
  writeFileSync(box.path('dos'), '#!/bin/sh\r\ntouch started\r\n', { mode: 0o755 });
  const cases = [
    [2, ['record'], /needs a command to run/],
    [1, ['record', '--', 'no-such-command'], /command not found; check/],
    [1, ['record', '--', './plain'], /not executable.*chmod/],
    [1, ['record', '--', 'dos'], /write \.\/dos/],
    [1, ['record', '--', './dos'], /Unix line endings/],
    [1, ['record', '-o', '/no/such/folder.json', ...touch], /\/no\/such/],
    [2, ['record', '-r', '50000', ...touch], /1 to 10000/],
    [2, ['record', '--engine', 'magic', ...touch], /auto, perf, timer or pause/],
    [1, ['attach', gone.pid], /no running process.*pgrep/],
    [2, ['attach', 'redis'], /not a pid.*pgrep/],
    [2, ['attach', '12 x'], /'x' is not a pid/],
  ];
  // In a pid namespace of the user's own, every process is theirs.
  if (statSync('/proc/1').uid !== process.getuid())
    cases.push([1, ['attach', '1'], /another user; run profd as/]);
  for (const [status, args, pattern] of cases) {
    const { stderr } = await box.profd(args, { status });
    assert.match(stderr, pattern);
    assert.match(stderr, /^profd: [^\n]+\n$/);
  }
  const args = [profdPath, 'record', '--engine', 'perf', '-o', 'out.json', ...touch];
  const refused = await box.run(workload('no_perf'), args, { status: 1 });
  assert.match(refused.stderr, /^profd: perf events are refused.*; [^\n]+\n$/);
  assert.ok(!readdirSync(box.dir).includes('started'));
  assert.deepEqual(await box.json(['list']), []);
});

test('doctor says what is allowed, and the remedy for what is not', async (t) => {
  const box = sandbox(t);
  assert.match((await box.profd(['doctor'])).stdout, /^ok +perf engine/m);
  const { stdout } = await box.run(workload('no_perf'), [profdPath, 'doctor']);
  assert.match(stdout, /^limited perf engine.*\n.*allow perf_event_open/m);
  assert.deepEqual(readdirSync(box.dir), []);
});
