// What older kernels lack, and clocks that are not the usual ones.
import assert from 'node:assert/strict';
import { assertSplit } from '../e2e/lib/harm.mjs';
import * as s from '../e2e/lib/sampling.mjs';
import { DEADLOCK, assertDeadlock } from './lib/defaults.mjs';
import { testGuest } from './lib/guest.mjs';

const PERF = { perf_event_paranoid: 2 };
const SHIFTED = 'unshare --user --map-root-user --time --monotonic 1000 --fork';

const timeNamespace = (engine) => ({
  name: `a time namespace around profd, the command or a client changes nothing for ${engine}`,
  sysctl: PERF,
  programs: ['tenths', 'unshare'],
  script: `capture command record --engine ${engine} -- ${SHIFTED} tenths 500
    keep both ${SHIFTED} profd record --engine ${engine} -o both.json -- tenths 500
    profd report --json >both.report
    serve
    keep client ${SHIFTED} env PROFD_ENGINE=${engine} LD_PRELOAD=$PRELOAD tenths 500
    save client`,
  async check(results) {
    for (const name of ['command', 'both', 'client']) {
      const profile = await results.profile(name);
      const user = s.below(s.inState(profile.samples, 'User'), 'seventy');
      s.assertNear(user.length, 350, 50, `${name}: the time under seventy`);
      assert.ok(profile.report.duration_ms < 5000, `${name} lasts ${profile.report.duration_ms} ms`);
    }
  },
});

const noSchedstat = (engine) => ({
  name: `with no schedstat files, ${engine} finds each thread once, with its CPU time`,
  sysctl: PERF,
  programs: ['no_schedstat.so', 'tenths'],
  script: `export LD_PRELOAD=$WORKLOADS/no_schedstat.so
    capture split record --engine ${engine} -- tenths 700
    test -d hid-schedstat`,
  async check(results) {
    const profile = await results.profile('split');
    assert.equal(profile.threads.length, 1);
    s.assertRan(profile, 'main', 720);
    assertSplit(profile, 6);
  },
});

const NO_SCHEDSTAT_POLLING_JOB = {
  name: 'with no schedstat files, polling finds each thread once, with its wait',
  programs: ['no_schedstat.so', 'states'],
  script: `start target ${DEADLOCK}
    export LD_PRELOAD=$WORKLOADS/no_schedstat.so
    capture stuck attach -d 500ms $!
    test -d hid-schedstat`,
  async check(results) {
    const profile = await results.profile('stuck');
    assert.equal(profile.report.threads.length, 3);
    assertDeadlock(profile);
  },
};

/** The client's parent never reaps it, so /proc still knows how it ended. */
const ending = (signal, triggers) => ({
  name: `with no PIDFD_GET_INFO, a client's end by SIG${signal} is known for what it is`,
  programs: ['host_service'],
  script: `serve
    start host sh -c 'exec 3<&0; host_service <&3 & echo $! >pid; exec sleep 600'
    await sh -c "profd list --json | grep -q '\\"samples\\": [1-9]'"
    kill -${signal} $(cat pid)
    save ended
    profd list --json >list`,
  async check(results) {
    const { report } = await results.profile('ended');
    assert.match(report.processes[0].ending, new RegExp(`SIG${signal}`));
    assert.equal(JSON.parse(results.text('list'))[0].triggers.length, triggers);
  },
});

const SLOW_OPENING_JOB = {
  name: 'attach loses nothing when opening its events takes over 10 s',
  sysctl: PERF,
  programs: ['host_lives', 'strace'],
  script: `start crowd host_lives sleepers 30 1
    crowd=$!
    serve
    keep slow strace -f -o /dev/null -e trace=perf_event_open \\
      -e inject=perf_event_open:delay_enter=400ms profd attach -d 15s -o slow.json $crowd
    profd report --json >slow.report`,
  async check(results) {
    const { threads, report } = await results.profile('slow');
    assert.equal(threads.filter(({ samples }) => s.below(samples, 'doze').length).length, 30);
    assert.equal(report.quality.gap_ms, 0);
  },
};

testGuest('with what it lacks', [
  ...s.ENGINES.flatMap((engine) => [timeNamespace(engine), noSchedstat(engine)]),
  NO_SCHEDSTAT_POLLING_JOB,
  ending('TERM', 0),
  ending('KILL', 1),
  SLOW_OPENING_JOB,
]);
