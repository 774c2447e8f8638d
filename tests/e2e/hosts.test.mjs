// Real processes: however a host lives, it comes to no harm and is still sampled.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { profdPath, sandbox, workload } from './lib/index.mjs';
import * as s from './lib/sampling.mjs';

const lives = (...args) => [workload('host_lives'), ...args];
const signals = (name) => [workload('host_signals'), name];

const WAYS = {
  'perf from outside': (box, command, status) => s.recordWith(box, 'perf', command, { status }),
  'perf from inside': (box, command, status) =>
    s.sampleInside(box, 'perf', command, s.preload, status),
  'the timer engine': (box, command, status) => s.recordWith(box, 'timer', command, { status }),
};

const HOSTS = {
  'closes every descriptor': lives('closes'),
  'drops its privileges': lives('drops'),
  'enters a user namespace': lives('unshares'),
  'ends with pthread_exit': lives('pthread_exit'),
  'blocks every signal and calls ppoll': signals('ppoll'),
  'waits for any signal': signals('sigwait'),
  'uses SIGPROF': signals('sigprof'),
  'uses SIGURG': signals('sigurg'),
  'resets every handler': signals('resets'),
};

for (const [way, sample] of Object.entries(WAYS)) {
  for (const [habit, command] of Object.entries(HOSTS)) {
    test(`a host that ${habit} is unharmed and sampled by ${way}`, async (t) => {
      const profile = await sample(sandbox(t), command);
      assert.equal(profile.run.stdout, 'unharmed\n');
      s.assertRan(profile, 'host_work', 310);
    });
  }

  test(`10,000 each of nanosleep, poll and epoll_wait see no EINTR under ${way}`, async (t) => {
    const profile = await sample(sandbox(t), signals('sleeps'));
    assert.equal(profile.run.stdout, 'unharmed\n');
    assert.ok(s.below(profile.samples, 'sleep_often').length > 100);
  });

  test(`fork, vfork, posix_spawn and exec make one timeline under ${way}`, async (t) => {
    const profile = await sample(sandbox(t), lives('family'));
    assert.equal(new Set(profile.threads.map(({ pid }) => pid)).size, 6);
    for (const { samples } of profile.threads) s.assertRan(profile, 'child_work', 150, samples);
    s.assertRan(profile, 'host_work', 150);
  });

  test(`throwing, tracing, loading, forking and re-execing go as usual under ${way}`, async (t) => {
    const box = sandbox(t);
    await box.run('g++', ['-O1', '-pthread', '-o', 'storm', s.workloadSource('runtimes/storm.cc')]);
    const { run } = await sample(box, [box.path('storm'), workload('plugin_first.so'), '8'], 42);
    const usual = [8, 7, 6, 5, 4, 3, 2, 1].map((round) => `round ${round}: 10210\n`).join('');
    assert.equal(run.stdout, usual);
  });

  test(`names set late, cut inside a character or full of quotes stay text under ${way}`, async (t) => {
    const names = ['a "b" \\ (c) <d>', 'aaaaaaaaaaaaaaé', 'line\nbreak'];
    const box = sandbox(t);
    const profile = await sample(box, lives('names', ...names));
    for (const name of [names[0], 'aaaaaaaaaaaaaa\ufffd', names[2]])
      s.assertRan(profile, 'take_name_late', 150, profile.thread(name).samples);
    assert.equal((await (await box.viewer(profile.file)).json('profile', 'info')).threadCount, 4);
  });
}

for (const name of ['ppoll', 'sigwait', 'resets']) {
  test(`a linked host is unharmed by the timer engine's signal: ${name}`, async (t) => {
    const profile = await s.sampleInside(sandbox(t), 'timer', [
      workload('host_signals_linked'),
      name,
    ]);
    assert.equal(profile.run.stdout, 'unharmed\n');
    assert.ok(s.running(profile.samples).length >= 280);
  });
}

test('attaching to a pre-fork server records the workers that it has', async (t) => {
  const profile = await s.attachAndRun(sandbox(t), 'perf', lives('prefork'));
  assert.equal(new Set(profile.threads.map(({ pid }) => pid)).size, 4);
  s.assertRan(profile, 'child_work', 450);
});

for (const engine of s.ENGINES) {
  test(`thousands of short threads are all there, with their CPU time, with ${engine}`, async (t) => {
    const profile = await s.recordWith(sandbox(t), engine, lives('short'));
    assert.equal(profile.threads.length, 3001);
    const brief = profile.threads.filter(({ isMain }) => !isMain);
    const runs = s.named(
      brief.flatMap(({ markers }) => markers),
      'Thread Running',
    );
    const cpuTime = s.sum(runs, ({ data }) => data.cpu_time);
    const own = Number(profile.run.stdout);
    // The threads read their clocks before they end, and ending takes time too.
    s.assertNear(cpuTime, own, 0.2 * own, 'cpu_time');
    s.assertNear(
      s.running(brief.flatMap(({ samples }) => samples)).length,
      cpuTime,
      0.1 * own,
      'running',
    );
  });

  test(`a parallel make has a track for each compiler with ${engine}`, async (t) => {
    const box = sandbox(t);
    const rule = `\tgcc -O2 -D_GNU_SOURCE -c -o $@ '${s.workloadSource('states.c')}'\n`;
    writeFileSync(box.path('Makefile'), `all: a.o b.o c.o d.o\n%.o:\n${rule}`);
    const profile = await s.recordWith(box, engine, ['make', '-rj4']);
    const compilers = profile.threads.filter(({ name }) => name === 'cc1');
    assert.equal(compilers.length, 4);
    const user = s.inState(
      compilers.flatMap(({ samples }) => samples),
      'User',
    );
    s.assertShare(user, ({ frames }) => frames.includes('main'), 0.7, 'under main');
    assert.equal((await box.json(['list'])).length, 1);
  });
}

test('a target in its own mount and pid namespaces is named', async (t) => {
  const inside = 'mount -t tmpfs none /mnt && cp "$0" /mnt/hidden && exec /mnt/hidden 400 wait';
  const isolated = ['unshare', '-Urmpf', '--mount-proc', 'sh', '-c', inside, workload('split')];
  const box = sandbox(t);
  s.assertRan(await s.recordWith(box, 'perf', isolated), 'seventy', 280);
  s.assertRan(await s.attachAndRun(box, 'perf', isolated), 'seventy', 280);
});

test('low limits give smaller rings or the other engine, and name the limit', async (t) => {
  const box = sandbox(t);
  const limited = (limit, ...args) =>
    box.run('prlimit', [limit, profdPath, ...args, '-o', 'out.json']);
  await box.run('prlimit', [
    '--memlock=0',
    profdPath,
    'record',
    '-o',
    'out.json',
    '--',
    workload('split'),
    '300',
  ]);
  s.assertRan(await box.export(), 'seventy', 210);

  const crowd = box.spawn(workload('host_lives'), ['sleepers', '100', '1']);
  await crowd.waitFor(/ready/);
  const { stderr } = await limited('--nofile=64', 'attach', '-d', '300ms', crowd.pid);
  assert.match(stderr, /ulimit -n/);
  const profile = await box.export();
  assert.equal(
    profile.threads.filter(({ samples }) => s.below(samples, 'doze').length).length,
    100,
  );
});

test('preloading into a static or setuid program gives a message', async (t) => {
  const box = sandbox(t);
  const flags = ['--engine', 'timer'];
  const fixed = await s.recordWith(box, 'perf', [workload('split_static'), '100'], { flags });
  assert.match(fixed.run.stderr, /statically linked, so nothing can be preloaded.*perf engine/);
  assert.ok(fixed.samples.length > 50);
  const { stderr } = await box.profd(
    ['record', ...flags, '-o', 'out.json', '--', '/usr/bin/mount', '-V'],
    { status: null },
  );
  assert.match(stderr, /is setuid.*nothing can be preloaded.*run profd as its user/);
});

test('a process of 1,000 threads loses nothing', async (t) => {
  const box = sandbox(t);
  const profile = await s.attachAndRun(box, 'perf', lives('sleepers', '1000', '1000'));
  assert.equal((await box.json(['list']))[0].lost, 0);
  assert.equal(
    profile.threads.filter(({ samples }) => s.below(samples, 'doze').length).length,
    1000,
  );
  s.assertRan(profile, 'host_work', 1000);
});
