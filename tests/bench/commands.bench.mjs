// What recording costs a shell script, which starts a process for every line.
import assert from 'node:assert/strict';
import { profdPath } from '../e2e/lib/index.mjs';
import * as m from './measure.mjs';

const COMMANDS = 600;
const LOOP = `n=0; while [ $n -lt ${COMMANDS} ]; do /bin/true && n=$((n + 1)); done; echo $n`;

/** The loop's wall time in ms. The clock is read inside the recording, so saving is left out. */
const timeLoop = (engine) => async (box) => {
  const [timed, times] = m.timer(box, 'loop');
  const record = engine ? [profdPath, 'record', '--engine', engine, '-o', 'out.json', '--'] : [];
  const { stdout } = await m.run(box, [...record, ...timed, 'sh', '-c', LOOP]);
  assert.equal(stdout, `${COMMANDS}\n`);
  if (engine) {
    const { quality, processes, states } = await box.json(['report']);
    assert.equal(quality.engine, engine);
    assert.equal(quality.samples_lost + quality.records_lost, 0);
    assert.ok(processes.length >= 0.99 * COMMANDS, `${processes.length} processes were recorded`);
    assert.ok(states.user + states.kernel > 0.5 * times().cpu, JSON.stringify([states, times()]));
  }
  return times().end - times().start;
};

export default async function () {
  const { alone, ...recorded } = await m.interleave(21, {
    alone: timeLoop(),
    timer: timeLoop('timer'),
    perf: timeLoop('perf'),
  });
  const row = (engine, title, limit) => {
    const ratios = recorded[engine].map((ms, round) => ms / alone[round]);
    return {
      measure: `A shell loop of ${COMMANDS} short commands, ${title}`,
      ours: m.spread(ratios, ' times as long', 2),
      peer: `alone ${m.spread(alone, ' ms', 0)}`,
      target: `at most ${limit} times`,
      met: m.median(ratios) <= limit,
    };
  };
  return [row('timer', 'timer engine', 1.5), row('perf', 'perf events', 1.3)];
}
