// A machine with room for 128 CPUs, of which numbers 0, 1 and 32 are online. The guest's clock
// follows this machine's, whose load it feels, so shares are judged loosely.
import assert from 'node:assert/strict';
import { warningLines } from '../e2e/lib/harm.mjs';
import { share } from '../e2e/lib/index.mjs';
import * as s from '../e2e/lib/sampling.mjs';
import { testGuest } from './lib/guest.mjs';

const sysctl = { perf_event_paranoid: 2 };
const prepare = 'for cpu in 1 32; do echo 1 >/sys/devices/system/cpu/cpu$cpu/online; done';
const kernelShare = ({ samples }) => share(s.running(samples), ({ state }) => state === 'Kernel');

const JOBS = [
  {
    name: 'perf events work on each CPU that is online, as doctor says',
    programs: ['split'],
    script: `cat /sys/devices/system/cpu/online /sys/devices/system/cpu/possible >cpus
      keep doctor profd doctor
      capture first record -- taskset -c 0 split 300
      capture last record -- taskset -c 32 split 300`,
    async check(results) {
      // Linux 6.12 keeps slots only for the 33 that QEMU has plugged in.
      assert.match(results.text('cpus'), /^0-1,32\n0-(127|32)\n$/);
      assert.match(results.run('doctor').stdout, /^ok +perf engine[^]*^ok +locked memory/m);
      for (const name of ['first', 'last']) {
        const { report, samples } = await results.profile(name);
        assert.equal(report.quality.engine, 'perf', results.run(name).stderr);
        assert.ok(s.below(samples, 'seventy').length > 20, name);
      }
    },
  },
  {
    name: 'a preloaded client takes perf events too',
    programs: ['split'],
    script: `serve
      keep client taskset -c 32 env LD_PRELOAD=$PRELOAD split 300
      save client`,
    async check(results) {
      const { report, samples } = await results.profile('client');
      assert.equal(report.quality.engine, 'perf');
      assert.ok(s.below(samples, 'seventy').length > 20);
    },
  },
  {
    name: 'threads that move between CPUs 0 and 32 have no more kernel time than between 0 and 1',
    programs: ['cpu_hopper'],
    script: `capture near record --engine perf -r 25 -- cpu_hopper 20 2 28000 0 1
      capture far record --engine perf -r 25 -- cpu_hopper 20 2 28000 0 32`,
    async check(results) {
      const near = kernelShare(await results.profile('near'));
      const far = kernelShare(await results.profile('far'));
      assert.ok(far < near + 0.15, `${far} against ${near}`);
    },
  },
  {
    name: 'attach takes perf events for as many threads as doctor promises',
    programs: ['host_lives'],
    script: `ulimit -n 200
      threads=$(profd doctor | sed -n 's/.*attach to \\([0-9]*\\) thread.*/\\1/p')
      echo $threads >promised
      start crowd host_lives sleepers $((threads - 1)) 1
      capture crowd attach --engine perf -d 300ms $!`,
    async check(results) {
      const promised = Number(results.text('promised'));
      assert.ok(promised >= 20, `${promised} threads`);
      assert.equal((await results.profile('crowd')).threads.length, promised);
    },
  },
  {
    name: 'a second recording says that its rings are smaller, and how to mend that',
    sysctl: { perf_event_mlock_kb: 2052 },
    programs: ['split'],
    script: `ulimit -l 900
      start first profd record --engine perf -o first.json -- split 10 wait
      capture second record --engine perf -- split 100`,
    check(results) {
      assert.doesNotMatch(results.text('first.stderr'), /locked memory/);
      assert.match(results.run('second').stderr, /locked memory.*(ulimit -l|memlock)/);
    },
  },
  {
    name: 'ticks that are missed while the machine stalls are not passed off as kernel time',
    stalls: true,
    programs: ['split'],
    script: 'capture stalled record --engine perf -- split 2000',
    async check(results) {
      const part = kernelShare(await results.profile('stalled'));
      const isWarned = warningLines(results.run('stalled')).some((line) => /miss samples/.test(line));
      assert.ok(part < 0.2 || isWarned, `${part} of a loop in user code is Kernel`);
    },
  },
];

testGuest(
  'with spare CPU slots',
  JOBS.map((job) => ({ ...job, prepare, sysctl: { ...sysctl, ...job.sysctl } })),
  { smp: '33,maxcpus=128', commandLine: ['maxcpus=1', 'possible_cpus=128'] },
);
