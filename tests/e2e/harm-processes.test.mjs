// Hosts that fork, exec, hide and end in awkward ways: none is harmed, and none goes missing.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import * as h from './lib/harm.mjs';
import { sandbox, workload } from './lib/index.mjs';
import * as s from './lib/sampling.mjs';

const processes = (...args) => h.host('processes', ...args);
const mainEnds = (...args) => processes('main_ends', workload('plugin_first.so'), ...args);

h.testHost('counts its threads', processes('counts_threads'), { ways: h.RECORDED });
h.testHost('forks from a thread, which then returns', processes('forks_from_thread'));
h.testHost('forks in a signal handler', processes('forks_in_handler'), { ways: h.RECORDED });
h.testHost('forks with a cancellation pending', processes('forks_cancelled'), { ways: ['timer', 'locks'] });
h.testHost('execs from a thread', processes('execs_from_thread'), { ways: ['timer', 'pause'] });
h.testHost('execs while other threads run', processes('execs_among_threads', 40), {
  ways: ['timer', 'pause'],
});

h.testHost('execs itself 100 times', processes('execs', 100), {
  check({ profile }, way, box) {
    const own = Number(readFileSync(box.path('cpu'), 'utf8'));
    const { samples } = profile.threads[0];
    assert.equal(profile.threads.length, 1);
    // A preloaded client is absent from each exec until the next program has loaded it, and most
    // of these lives end before a tick.
    if (h.PRELOADED.includes(way))
      return assert.ok(h.runningMs(profile) > (way.endsWith('timer') ? 10 : 150));
    s.assertNear(h.runningMs(profile), own, 0.1 * own, 'the CPU time');
    const wall = samples.at(-1).time - samples[0].time;
    s.assertNear(samples.length * profile.interval, wall, 0.05 * wall, 'the states together');
  },
});

function assertOutlivedMain({ profile }) {
  s.assertRan(profile, 'first_plugin_work', h.WORK_MS);
  const nap = s.below(s.inState(profile.samples, 'Idle'), 'nap_after_main');
  assert.ok(nap.length > 50, `${nap.length} ms of the nap`);
}

h.testHost('loads a library once its main thread has ended', mainEnds(), {
  check: assertOutlivedMain,
});

test('attach finds the threads and libraries of a process whose main thread has ended', async (t) => {
  assertOutlivedMain({ profile: await s.attachAndRun(sandbox(t), 'perf', mainEnds('wait')) });
});

function twoNamespaces(box) {
  for (const name of ['one', 'two']) copyFileSync(workload('harm_processes'), box.path(name));
  const isolated = (name) => `unshare -Urpf --mount-proc ${box.path(name)} works`;
  return ['sh', '-c', `${isolated('one')} & ${isolated('two')} && wait $!`];
}

h.testHost('is pid 1 in each of two namespaces', twoNamespaces, {
  check({ profile }) {
    for (const name of ['one', 'two'])
      s.assertRan(profile, 'host_work', h.WORK_MS, profile.thread(name).samples);
  },
});

test("a client whose /proc is another namespace's says so, and samples nobody else", async (t) => {
  const box = sandbox(t);
  await box.daemon();
  const preloaded = ['env', `LD_PRELOAD=${s.preload.LD_PRELOAD}`, ...processes('works')];
  const { stdout, stderr } = await box.run('unshare', ['-Urpf', ...preloaded]);
  assert.equal(stdout, 'unharmed\n');
  assert.match(stderr, /--mount-proc/);
  assert.deepEqual(await box.json(['list']), []);
});

test('the threads of clients in two pid namespaces stay apart', async (t) => {
  const box = sandbox(t);
  const isolated = `unshare -Urpf --mount-proc ${h.host('limits', 'maps', 1).join(' ')}`;
  const command = ['sh', '-c', `${isolated} & ${isolated} && wait $!`];
  const { threads } = await s.sampleInside(box, 'perf', command, s.preload);
  const workers = threads.filter(({ samples }) => s.below(samples, 'host_work').length > 30);
  assert.equal(new Set(workers.map(({ tid }) => tid)).size, 4);
});

const UNREACHED = {
  'clears its environment': ['env', '-i', workload('split'), 300],
  'starts a static child': ['sh', '-c', '"$0" 300; echo $?', workload('split_static')],
};

for (const [habit, command] of Object.entries(UNREACHED)) {
  h.testHost(habit, command, {
    ways: h.RECORDED,
    async check(result, way, box) {
      s.assertNear(h.runningMs(result.profile), 330, 45, 'the CPU time');
      if (way === 'timer') await h.assertOffersPause(box, result, 300);
      else s.assertRan(result.profile, 'seventy', 225);
    },
  });
}
