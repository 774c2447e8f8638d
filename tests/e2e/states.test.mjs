// Where each thread's time went, checked against the threads' own clocks.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sandbox, workload } from './lib/index.mjs';
import * as s from './lib/sampling.mjs';

const states = (ms, ...roles) => [workload('states'), ms, ...roles];

/** Each thread with what its own clocks said, as `cpu` and `wait`, and its life as `wall`. */
function withClocks(profile) {
  const lines = profile.run.stdout.trim().split('\n').map(JSON.parse);
  return Object.fromEntries(
    lines.map((clocks) => {
      const thread = profile.thread(clocks.name);
      const wall = thread.json.unregisterTime - thread.json.registerTime;
      return [clocks.name, { ...thread, ...clocks, wall }];
    }),
  );
}

const FIVE = states(2000, 'spinner', 'sharer-a', 'sharer-b', 'waiter', 'sleeper');
const MODES = {
  'perf from outside': [0.03, (box) => s.recordWith(box, 'perf', FIVE)],
  'perf from inside': [0.03, (box) => s.sampleInside(box, 'perf', FIVE, s.preload)],
  'perf with no switches': [
    0.1,
    (box) => s.recordWith(box, 'perf', FIVE, { flags: ['--no-switches'] }),
  ],
  'the timer engine': [0.1, (box) => s.recordWith(box, 'timer', FIVE)],
};

for (const [mode, [part, sample]] of Object.entries(MODES)) {
  test(`five states add up to each thread's time with ${mode}`, async (t) => {
    const threads = withClocks(await sample(sandbox(t)));
    for (const { name, samples, cpu, wait, wall } of Object.values(threads)) {
      const near = (found, ms, what) =>
        s.assertNear(found.length, ms, part * wall, `${name}: ${what}`);
      assert.ok(wall > 1800, `${name} lived ${wall} ms`);
      near(samples, wall, 'all');
      near(s.running(samples), cpu, 'running');
      near(s.inState(samples, 'Preempted'), wait, 'preempted');
      near(s.inState(samples, 'Lock'), name === 'waiter' ? wall - cpu - wait : 0, 'lock');
      near(s.inState(samples, 'Idle'), name === 'sleeper' ? wall - cpu - wait : 0, 'idle');
    }
    const isUnder = (name) => (sample) => sample.frames.includes(name);
    s.assertShare(threads.waiter.samples, isUnder('wait_for_mutex'), 0.9, 'waiter');
    s.assertShare(threads.sleeper.samples, isUnder('take_naps'), 0.9, 'sleeper');
    s.assertShare(threads['sharer-a'].samples, isUnder('keep_busy'), 0.9, 'sharer');
    const sleeps = s.named(threads.sleeper.markers, 'Thread Suspended');
    assert.ok(s.below(sleeps, 'take_naps').length >= 15, 'each sleep has a marker with its stack');
  });
}

for (const inside of [false, true]) {
  test(`preempted threads have less cpu_time than wall time, from ${inside ? 'inside' : 'outside'}`, async (t) => {
    const box = sandbox(t);
    const command = states(1500, 'sharer-a', 'sharer-b');
    const profile = await (inside
      ? s.sampleInside(box, 'perf', command, { ...s.preload, PROFD_CPU_TIME: '1' })
      : s.recordWith(box, 'perf', command, { flags: ['--cpu-time'] }));
    for (const { markers, samples, cpu, wait } of Object.values(withClocks(profile))) {
      const runs = s.named(markers, 'Thread Running');
      const cpuTime = s.sum(runs, ({ data }) => data.cpu_time);
      const lasted = s.sum(runs, ({ duration }) => duration);
      s.assertNear(cpuTime, cpu, 0.03 * cpu, 'cpu_time');
      s.assertNear(
        s.sum(samples, ({ cpuDelta }) => cpuDelta) / 1e6,
        cpu,
        0.03 * cpu,
        'threadCPUDelta',
      );
      // Twice, and more where other programs want the core too.
      assert.ok(lasted > 1.85 * cpuTime, `${lasted} ms with ${cpuTime} ms of CPU`);
      s.assertNear(lasted, cpu + wait, 0.05 * lasted, 'the duration');
    }
    const viewer = await box.viewer(profile.file);
    const { threads } = await viewer.json('thread', 'list');
    assert.ok(threads[0].cpuMs > 100);
  });
}

test('without --cpu-time there is no threadCPUDelta, and the viewer hides exactly the Idle time', async (t) => {
  const box = sandbox(t);
  const profile = await s.recordWith(box, 'perf', states(500, 'napper'));
  for (const { json } of profile.threads) assert.ok(!('threadCPUDelta' in json.samples.schema));
  for (const { data } of s.named(profile.markers, 'Thread Running')) assert.ok(data.cpu_time >= 0);

  const { samples, tid } = profile.thread('napper');
  const viewer = await box.viewer(profile.file);
  const { threads } = await viewer.json('thread', 'list');
  await viewer.text('thread', 'select', threads.find((each) => each.tid === tid).threadHandle);
  const counted = async (...flags) => {
    const { functions } = await viewer.json('thread', 'functions', '--limit', '999', ...flags);
    return s.sum(functions, ({ selfSamples }) => selfSamples);
  };
  assert.equal(await counted('--include-idle'), samples.length);
  assert.equal(await counted(), samples.length - s.inState(samples, 'Idle').length);
});

for (const engine of s.ENGINES) {
  test(`a thread that works a fifth of each millisecond has its CPU time right with ${engine}`, async (t) => {
    const { fifth } = withClocks(await s.recordWith(sandbox(t), engine, states(2000, 'fifth')));
    const runs = s.named(fifth.markers, 'Thread Running');
    s.assertNear(s.running(fifth.samples).length, fifth.cpu, 0.05 * fifth.cpu, 'running');
    s.assertNear(
      s.sum(runs, ({ data }) => data.cpu_time),
      fifth.cpu,
      0.05 * fifth.cpu,
      'cpu_time',
    );
    s.assertNear(fifth.samples.length, fifth.wall, 0.03 * fifth.wall, 'all');
    // Short sleeps must not read as preemption.
    const taken = s.sum(runs, ({ duration, data }) => duration - (data.slept ?? 0) - data.cpu_time);
    s.assertNear(taken, fifth.wait, 0.1 * fifth.wall, 'the time taken from it');
  });

  test(`the marker of a missed sleep never borrows another's stack with ${engine}`, async (t) => {
    const { napper } = withClocks(await s.recordWith(sandbox(t), engine, states(1500, 'napper')));
    const sleeps = s.named(napper.markers, 'Thread Suspended');
    const long = s.below(sleeps, 'long_nap');
    assert.ok(long.length >= 5);
    for (const { duration } of s.below(sleeps, 'short_nap'))
      assert.ok(duration < 20, `${duration} ms`);
    s.assertNear(s.sum(long, ({ duration }) => duration) / long.length, 30, 2.5, 'a long nap');
    const idle = s.inState(napper.samples, 'Idle');
    const isKnown = ({ frames }) => frames.includes('alternate_naps') || `${frames}` === '[not sampled]';
    s.assertShare(idle, isKnown, 0.98, 'the time asleep');
  });

  test(`--skip-thread leaves threads out whole with ${engine}`, async (t) => {
    const flags = ['--skip-thread', 'sharer-?', '--skip-thread', 'waiter'];
    const command = states(400, 'sharer-a', 'sharer-b', 'waiter', 'sleeper');
    const { threads } = await s.recordWith(sandbox(t), engine, command, { flags });
    assert.deepEqual(threads.map(({ name }) => name).sort(), ['sleeper', 'states']);
  });

  for (const program of ['states', 'states_frame_pointers']) {
    test(`attaching to a deadlocked ${program} shows its waits, with ${engine === 'perf' ? engine : 'polling'}`, async (t) => {
      const box = sandbox(t);
      const target = box.spawn(workload(program), [
        1,
        'one-way',
        'condition',
        'poll',
        'read',
        'epoll',
      ]);
      await target.waitFor(/ready/);
      const profile = await (await s.attachWith(box, engine, target.pid, ['-d', '500ms'])).finish();
      for (const [thread, state, caller, outer] of [
        [target.pid, 'Lock', 'lock_the_other_way', 'main'],
        ['one-way', 'Lock', 'lock_one_way', 'play'],
        ['condition', 'Idle', 'wait_on_condition', 'play'],
        ['poll', 'Idle', 'wait_in_poll', 'play'],
        ['read', 'Idle', 'wait_in_read', 'play'],
        ['epoll', 'Idle', 'wait_in_epoll', 'play'],
      ]) {
        const isRight = (sample) =>
          sample.state === state &&
          s.isWhole(sample) &&
          sample.frames.includes(caller) &&
          sample.frames.includes(outer);
        s.assertShare(profile.thread(thread).samples, isRight, 0.9, caller);
      }
    });
  }
}

test('PROFD_SKIP_THREADS does the same for a preloaded client', async (t) => {
  const env = { ...s.preload, PROFD_SKIP_THREADS: ' sharer-* , waiter,' };
  const command = states(300, 'sharer-a', 'waiter', 'sleeper');
  const { threads } = await s.sampleInside(sandbox(t), 'perf', command, env);
  assert.deepEqual(threads.map(({ name }) => name).sort(), ['sleeper', 'states']);
});

test('time in the kernel is Kernel, with a real stack or a lone [kernel] frame', async (t) => {
  const { kernel } = withClocks(await s.recordWith(sandbox(t), 'perf', states(600, 'kernel')));
  const inKernel = s.inState(kernel.samples, 'Kernel');
  s.assertNear(inKernel.length, kernel.cpu, 0.05 * kernel.cpu + 5, 'Kernel');
  const isHonest = ({ frames }) => `${frames}` === '[kernel]' || frames.includes('call_the_kernel');
  s.assertShare(inKernel, isHonest, 0.99, 'labelled');
});

test('the runs of a switch-bound program merge, and still add up', async (t) => {
  const { ping } = withClocks(await s.recordWith(sandbox(t), 'perf', states(1000, 'ping', 'pong')));
  const runs = s.named(ping.markers, 'Thread Running');
  assert.ok(s.sum(runs, ({ data }) => data.runs ?? 1) > 10 * runs.length, `${runs.length} markers`);
  s.assertNear(
    s.sum(runs, ({ data }) => data.cpu_time),
    ping.cpu,
    0.05 * ping.wall,
    'cpu_time',
  );
  s.assertNear(ping.samples.length, ping.wall, 0.03 * ping.wall, 'all');
});

test('with neither perf nor a preload, states are real and running time is [not sampled]', async (t) => {
  const box = sandbox(t);
  for (const profile of [
    await s.recordWith(box, 'timer', [workload('split_static'), '600']),
    await s.attachAndRun(box, 'timer', [workload('split'), '600', 'wait']),
  ]) {
    assert.match(profile.run.stderr, /\[not sampled\].*allow perf_event_open/);
    assert.equal(
      s.assertRan(profile, '[not sampled]', 600).length,
      s.running(profile.samples).length,
    );
  }
});

test('each process has tracks of its resident memory and its CPU time', async (t) => {
  const { counters } = await s.recordWith(sandbox(t), 'perf', [workload('host_lives'), 'grows']);
  const total = (category) =>
    s.sum(counters.find((each) => each.category === category).samples.data, ([, count]) => count);
  s.assertNear(total('Memory') / 2 ** 20, 66, 4, 'resident MiB');
  assert.ok(total('CPU') / 1e6 > 200, `${total('CPU')} ns of CPU`);
});
