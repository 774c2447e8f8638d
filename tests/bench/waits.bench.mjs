// What it costs to look up what each sleep is on, beside the same recording with --no-waits.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { scheduling } from '../e2e/lib/daemon.mjs';
import { profdPath, workload } from '../e2e/lib/index.mjs';
import * as m from './measure.mjs';

const ROUNDS = 7;

/** The sampler and the daemon together, in percent of a core, once the threads have started. */
const cpuOf = (sleepers, flags) => async (box) => {
  const daemon = await box.daemon();
  const command = [workload('waits_kinds'), 'crowd', 5500, sleepers];
  const record = box.spawn(profdPath, ['record', ...flags, '--', ...command]);
  const usedMs = () => scheduling(daemon.pid).cpuMs + scheduling(record.pid).cpuMs;
  await sleep(1000);
  const [cpuBefore, before] = [usedMs(), performance.now()];
  await sleep(4000);
  const percent = (100 * (usedMs() - cpuBefore)) / (performance.now() - before);
  await record.wait();
  const { waits } = await box.json(['report', '-n', 'all']);
  const answered = waits.filter(({ peer }) => peer).reduce((sum, { threads }) => sum + threads, 0);
  // A quarter of them wait on a condition, which has no peer, and the search has a budget.
  assert.ok(flags.length ? !answered : answered > 0.5 * sleepers, `${answered} have a peer`);
  return percent;
};

export default async function* () {
  for (const sleepers of [0, 500]) {
    const { on, off } = await m.sideBySide(ROUNDS, { on: cpuOf(sleepers, []), off: cpuOf(sleepers, ['--no-waits']) });
    const added = on.map((percent, round) => percent - off[round]);
    yield {
      measure: `What looking up waits adds at 1 kHz, with an event loop and ${sleepers} sleepers`,
      ours: m.spread(added, '% of a core', 2),
      peer: `--no-waits uses ${m.spread(off, '%', 2)}`,
      target: 'at most 0.3%',
      met: m.median(added) <= 0.3,
    };
  }
}
