// Jobs for a kernel as Debian ships it: perf_event_paranoid is 3, and Yama is off.
import assert from 'node:assert/strict';
import { assertSplit, warningLines } from '../../e2e/lib/harm.mjs';
import * as s from '../../e2e/lib/sampling.mjs';

/** `states` with a main thread and a thread "one-way" in a deadlock, and one that reads a pipe. */
export const DEADLOCK = 'states 1 one-way read';

export function assertDeadlock(profile) {
  for (const [thread, state, caller] of [
    ['one-way', 'Lock', 'lock_one_way'],
    ['read', 'Idle', 'wait_in_read'],
  ]) {
    const isRight = (sample) => sample.state === state && sample.frames.includes(caller);
    s.assertShare(profile.thread(thread).samples, isRight, 0.9, caller);
  }
}

export const DEFAULT_JOBS = [
  {
    name: 'record takes the timer, says why, and finds the split with no warning',
    programs: ['tenths'],
    script: 'capture split record -- tenths 1000',
    async check(results) {
      const profile = await results.profile('split');
      assert.equal(profile.report.quality.engine, 'timer');
      assert.match(results.run('split').stderr, /perf_event_paranoid is 3/);
      assertSplit(profile, 4);
      assert.deepEqual(warningLines(results.run('split')), []);
    },
  },
  {
    name: 'attach shows a deadlock',
    programs: ['states'],
    script: `start target ${DEADLOCK}
      capture stuck attach -d 300ms $!`,
    check: async (results) => assertDeadlock(await results.profile('stuck')),
  },
  {
    name: 'pausing finds the split of a static program',
    programs: ['tenths_static'],
    script: 'capture split record --engine pause -- tenths_static 1000',
    async check(results) {
      const profile = await results.profile('split');
      assert.equal(profile.report.quality.engine, 'pause');
      assertSplit(profile, 3);
    },
  },
];
