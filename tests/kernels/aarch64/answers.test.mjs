// Known answers on aarch64: Linux 6.1 with pages of 4 KiB, and 6.12 with pages of 16 KiB.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { assertSplit } from '../../e2e/lib/harm.mjs';
import * as s from '../../e2e/lib/sampling.mjs';
import { checkTour } from '../../e2e/zones/helpers.mjs';
import { assertDeadlock } from '../lib/defaults.mjs';
import { testGuest } from '../lib/guest.mjs';

const PERF = { perf_event_paranoid: 2 };
const BUILDS = ['pointers', 'plain', 'signed'];

/** Of those that have a stack at all, which a thread's first and last moments may not. */
function assertWhole(samples, atLeast, what) {
  const taken = samples.filter(({ frames }) => !/^\[(not sampled|kernel)\]$/.test(frames[0]));
  const cut = new Set(taken.filter((sample) => !s.isWhole(sample)).map(({ frames }) => frames.join(';')));
  assert.ok(taken.length > 100, `${what} has ${taken.length} samples`);
  s.assertShare(taken, s.isWhole, atLeast, `${what}: ${[...cut].slice(0, 20).join('\n')}\n`);
}

// The guest runs 125 million instructions a second, so at 1 kHz the kernel would spend 3 to 7% on sampling.
const split = (engine) => ({
  name: `${engine} finds a split, in whole stacks, however the program was built`,
  sysctl: PERF,
  programs: BUILDS.map((build) => `frames_tenths_${build}`),
  script: BUILDS.map((build) => `capture ${build} record --engine ${engine} --rate 250 -- frames_tenths_${build} 5000`).join('\n'),
  async check(results) {
    for (const build of BUILDS) {
      const profile = await results.profile(build);
      assert.equal(profile.report.quality.engine, engine);
      assertSplit(profile, 3);
      assertWhole(s.running(profile.samples), 0.99, build);
    }
  },
});

const deadlock = (build) => ({
  name: `attach shows a deadlock, with no caller guessed, in a build that is ${build}`,
  programs: [`frames_states_${build}`],
  script: `start target frames_states_${build} 1 one-way read condition poll epoll
    capture stuck attach -d 300ms $!`,
  async check(results) {
    const profile = await results.profile('stuck');
    assertDeadlock(profile);
    assertWhole(profile.samples, 1, build);
    const stack = profile.thread('one-way').samples.find(({ state }) => state === 'Lock').frames;
    assert.match(stack.join(';'), /;play;lock_one_way;wait_for_mutex;pthread_mutex_lock;[^;]+$/);
  },
});

const ZONE_JOB = {
  name: 'a zone has its length, and a lock wait its caller',
  sysctl: PERF,
  programs: ['zones', 'locks_pthread'],
  script: `capture zones record -- zones tour
    capture locks record --locks -- locks_pthread deadlock`,
  async check(results) {
    checkTour(await results.profile('zones'), results.run('zones'));
    const [wait] = s.named((await results.profile('locks')).markers, 'Lock Wait');
    assert.ok(s.isWhole(wait), wait.frames.join(';'));
    assert.equal(wait.frames.at(-1), 'wait_for_mutex');
  },
};

const HEAP_JOB = {
  name: 'a leak is found, with its size and its whole stack',
  sysctl: PERF,
  programs: ['heap'],
  script: `profd record --heap=1 --no-serve -- heap daemonizes
    profd report --json -n all >leak.all`,
  async check(results) {
    const { heap } = JSON.parse(results.text('leak.all'));
    const leaks = heap.sites.filter(({ stack }) => stack.includes('leak_small'));
    assert.equal(s.sum(leaks, (site) => site.live_bytes), 1 << 20);
    for (const { stack } of leaks) assert.ok(stack.includes('main') && stack.includes('_start'), stack.join(';'));
  },
};

const TICKS_JOB = {
  name: 'the timer puts the time of system calls under their caller',
  sysctl: PERF,
  programs: ['states'],
  script: 'capture calls record --engine timer -- states 4000 kernel',
  async check(results) {
    const samples = s.inState((await results.profile('calls')).thread('kernel').samples, 'Kernel');
    const isExplained = ({ frames }) => frames.includes('call_the_kernel') && /^\[syscall \w+\]$/.test(frames.at(-1));
    assert.ok(samples.length > 500, `${samples.length} ms in the kernel`);
    s.assertShare(samples, isExplained, 0.8, [...new Set(samples.map(({ frames }) => frames.join(';')))].join('\n'));
  },
};

// A breakpoint on an svc would kill the program.
const TRAPS_JOB = {
  name: 'perf events catch system calls and page faults under their callers, and the program lives',
  sysctl: PERF,
  programs: ['callers'],
  script: 'capture mix record --engine perf -- callers mix 8000',
  async check(results) {
    const profile = await results.profile('mix');
    const samples = s.running(profile.samples);
    const leaves = { draw_random: '[syscall getrandom]', read_zeros: '[syscall read]', touch_pages: '[page fault]' };
    assert.ok(profile.report.quality.cpu_explained > 0.9, `${profile.report.quality.cpu_explained}`);
    for (const [caller, leaf] of Object.entries(leaves)) {
      const [, percent] = results.run('mix').stdout.match(new RegExp(`^${caller} (.+)$`, 'm'));
      s.assertNear((100 * s.below(s.below(samples, caller), leaf).length) / samples.length, +percent, 10, caller);
    }
  },
};

const REAL_JOB = {
  name: "Debian's sqlite3 and redis have whole stacks, running and asleep",
  sysctl: PERF,
  programs: ['sqlite3', 'redis-server', 'redis-benchmark'],
  script: `capture sqlite record -- sqlite3 :memory: "with recursive n(i) as (select 1 union all
      select i + 1 from n limit 30000) select count(distinct hex(i)) from n"
    redis-server --port 0 --unixsocket $HOME/redis --save '' >redis.log &
    redis=$!
    await test -S $HOME/redis
    redis-benchmark -s $HOME/redis -t set,lpush -P 16 -l -q >/dev/null &
    capture redis attach -d 2s $redis
    rm $HOME/redis`,
  async check(results) {
    for (const name of ['sqlite', 'redis']) assertWhole((await results.profile(name)).samples, 0.99, name);
  },
};

const PYTHON_JOB = {
  name: "Python's own functions have their shares, among native frames",
  sysctl: PERF,
  programs: ['python3.11'],
  folders: ['/usr/lib/python3.11'],
  script: `cat >split.py <<'END'
${readFileSync(s.workloadSource('scripts/split.py'), 'utf8')}END
    capture split record -- python3.11 -S split.py 3000 4`,
  async check(results) {
    const samples = s.running((await results.profile('split')).samples);
    const [sixty, forty] = ['sixty', 'forty'].map((name) => s.below(samples, name));
    s.assertNear((100 * sixty.length) / (sixty.length + forty.length), 60, 6, 'sixty');
    s.assertShare(sixty, ({ frames }) => frames[0] === '_start' && frames.includes('left'), 0.95, 'mixed');
  },
};

const GUEST_JOB = {
  name: 'the pause engine, and a client inside with either engine, find the split',
  sysctl: PERF,
  programs: ['tenths'],
  script: `capture pause record --engine pause -- tenths 2000
    serve
    for engine in perf timer; do
      keep $engine env PROFD_ENGINE=$engine LD_PRELOAD=$PRELOAD tenths 1500
      save $engine
    done`,
  async check(results) {
    for (const name of ['pause', 'perf', 'timer']) assertSplit(await results.profile(name), 6);
  },
};

const FRAMES = ['plain', 'pointers', 'static', 'untabled', 'debug_frame', 'signed', 'crypto'];

const UNWINDER_JOB = {
  name: "the unwinder's own tests pass",
  programs: ['unwind_test', ...FRAMES.map((name) => `frames_${name}`)],
  script: 'keep unit unwind_test',
  check: (results) => assert.match(results.run('unit').stderr, /PASSED {2}\] \d\d test/),
};

testGuest('on aarch64', [...s.ENGINES.map(split), ...BUILDS.map(deadlock), ZONE_JOB, HEAP_JOB, TICKS_JOB, TRAPS_JOB, REAL_JOB, PYTHON_JOB, GUEST_JOB, UNWINDER_JOB]);
