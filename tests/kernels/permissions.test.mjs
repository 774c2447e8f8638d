// What each setting of the kernel allows: the profile is right, or profd says what would make it so.
import assert from 'node:assert/strict';
import { WORK_MS, assertSplit, warningLines } from '../e2e/lib/harm.mjs';
import * as s from '../e2e/lib/sampling.mjs';
import { DEADLOCK, DEFAULT_JOBS, assertDeadlock } from './lib/defaults.mjs';
import { testGuest } from './lib/guest.mjs';

const YAMA = { 'yama.ptrace_scope': 1 };
const PERF = { perf_event_paranoid: 2 };

/** The kernel logs each refusal, or counts those that it leaves out. */
function assertFewRefusals(results) {
  const log = results.text('kernel.log');
  const logged = log.match(/ptrace .* was attempted/g)?.length ?? 0;
  assert.ok(logged <= 5 && !/callbacks suppressed/.test(log), log);
}

const attachUnderYama = (engine, sysctl) => ({
  name: `with Yama 1, attach by ${engine} tells a futex from a pipe, stops asking, and names sudo`,
  sysctl: { ...YAMA, ...sysctl },
  programs: ['states'],
  script: `start target ${DEADLOCK}
    capture stuck attach -d 1s $!`,
  async check(results) {
    const profile = await results.profile('stuck');
    assert.match(results.run('stuck').stderr, /Yama.*sudo|sudo.*Yama/i);
    assertFewRefusals(results);
    const waitedMs = (kind) => s.sum(profile.report.waits, (wait) => wait.kind === kind && wait.total_ms);
    s.assertNear(waitedMs('futex'), 2000, 200, 'the time of two threads in a futex');
    s.assertNear(waitedMs('pipe'), 1000, 100, 'the time on the pipe');
  },
});

const orphanUnderYama = (engine, sysctl) => ({
  name: `with Yama 1, record on ${engine} keeps the sleeps of a child that was orphaned`,
  sysctl: { ...YAMA, ...sysctl },
  programs: ['harm_processes'],
  script: 'capture orphan record -- harm_processes orphan',
  async check(results) {
    const profile = await results.profile('orphan');
    const { samples } = profile;
    s.assertNear(s.below(s.inState(samples, 'Lock'), 'wait_as_orphan').length, 1000, 150, 'the wait');
    s.assertRan(profile, 'host_work', WORK_MS);
    assertFewRefusals(results);
  },
});

const YAMA_JOBS = [
  {
    name: 'with paranoid 2 and Yama 1, record takes perf events and finds the split and the waits',
    sysctl: { ...PERF, ...YAMA },
    programs: ['tenths', 'states'],
    script: `capture split record -- tenths 1000
      capture stuck record -- timeout 0.5 ${DEADLOCK}`,
    async check(results) {
      const profile = await results.profile('split');
      assert.equal(profile.report.quality.engine, 'perf');
      assertSplit(profile, 3);
      assertDeadlock(await results.profile('stuck', 124));
    },
  },
  attachUnderYama('perf events', PERF),
  attachUnderYama('polling', {}),
  orphanUnderYama('perf events', PERF),
  orphanUnderYama('the timer', {}),
  {
    name: 'with Yama 1, pausing works on a command, and attach says why it cannot',
    sysctl: YAMA,
    programs: ['tenths_static'],
    script: `capture split record --engine pause -- tenths_static 500
      tenths_static 60000 &
      keep refused profd attach --engine pause -d 1s -o refused.json $!`,
    async check(results) {
      assertSplit(await results.profile('split'), 4);
      assert.match(results.run('refused', null).stderr, /Yama.*sudo|sudo.*Yama/i);
      assertFewRefusals(results);
    },
  },
  {
    name: 'with Yama 1, attach wakes a dormant client, and gives the true reason for its engine',
    sysctl: YAMA,
    programs: ['host_service'],
    script: `start host env PROFD_DORMANT=1 host_service
      capture woken attach -d 500ms $!`,
    async check(results) {
      assert.ok(s.below((await results.profile('woken')).samples, 'serve_request').length > 250);
      assert.match(results.run('woken').stderr, /timer engine: .*perf_event_paranoid is 3/);
    },
  },
];

const kernelStacks = (restriction) => ({
  name: `with kptr_restrict ${restriction}, doctor promises kernel stacks only if there are some`,
  sysctl: { perf_event_paranoid: 1, kptr_restrict: restriction },
  programs: ['states'],
  script: `keep doctor profd doctor
    capture calls record -- states 300 kernel`,
  async check(results) {
    const { samples } = await results.profile('calls');
    const isNamed = samples.some(({ frames }) => frames.includes('vfs_read'));
    const { stdout } = results.run('doctor');
    assert.equal(isNamed, restriction === 0);
    assert.match(stdout, isNamed ? /^ok +kernel stacks/m : /^limited +kernel stacks.*\n.*kptr_restrict/m);
  },
});

const UBUNTU_JOB = {
  name: "with Ubuntu's paranoid 4, no advice stops at CAP_PERFMON",
  sysctl: { perf_event_paranoid: 4 },
  programs: ['no_perf', 'split'],
  script: `keep doctor no_perf profd doctor
    keep record no_perf profd record -o out.json -- split 50`,
  check(results) {
    for (const text of [results.run('doctor').stdout, results.run('record').stderr]) {
      assert.match(text, /perf_event_paranoid is 4/);
      assert.ok(!text.includes('PERFMON') || text.includes('SYS_ADMIN'), text);
    }
  },
};

const SETPRIV = 'setpriv --reuid=5 --regid=5 --clear-groups';

const PRIVILEGE_JOBS = [
  {
    name: 'setpriv drops its privileges under each engine, and what it starts is still recorded',
    asRoot: true,
    programs: ['harm_processes'],
    script: `for way in --engine=perf --engine=timer --engine=pause --locks; do
        capture "as$way" record $way -- ${SETPRIV} sh -c 'id -u; exec harm_processes works'
      done`,
    async check(results) {
      for (const way of ['--engine=perf', '--engine=timer', '--engine=pause', '--locks']) {
        assert.equal(results.run(`as${way}`).stdout, '5\nunharmed\n');
        const { samples } = await results.profile(`as${way}`);
        const work = s.below(samples, 'host_work').length;
        assert.ok(s.running(samples).length >= 0.9 * WORK_MS, way);
        assert.ok(work > WORK_MS / 2 || warningLines(results.run(`as${way}`)).length, way);
      }
    },
  },
  {
    name: 'a preloaded host drops its privileges, and no thread keeps them',
    asRoot: true,
    programs: ['harm_limits'],
    script: `serve
      for engine in perf timer; do
        keep setpriv-$engine env PROFD_ENGINE=$engine LD_PRELOAD=$PRELOAD ${SETPRIV} id -u
        start host-$engine env PROFD_ENGINE=$engine LD_PRELOAD=$PRELOAD harm_limits becomes 5
        grep -hE '^([UG]id|CapEff)' /proc/$!/task/*/status | sort -u >ids-$engine
      done`,
    check(results) {
      for (const engine of s.ENGINES) {
        assert.equal(results.run(`setpriv-${engine}`).stdout, '5\n');
        assert.match(results.text(`ids-${engine}`), /^CapEff:\t0+\nGid:(\t5){4}\nUid:(\t5){4}\n$/);
      }
    },
  },
];

testGuest('with each of its permissions', [
  ...DEFAULT_JOBS,
  ...YAMA_JOBS,
  kernelStacks(0),
  kernelStacks(1),
  UBUNTU_JOB,
  ...PRIVILEGE_JOBS,
]);
