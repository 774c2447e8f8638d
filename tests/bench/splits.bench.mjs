// How near a script's known 60/40 split comes out, with brief functions and with long ones.
import assert from 'node:assert/strict';
import { ENGINES, attachAndRun, recordWith, running } from '../e2e/lib/sampling.mjs';
import { DEBIAN_PYTHON, python, readSplit, script } from '../e2e/lib/scripts.mjs';
import * as m from './measure.mjs';

const SECONDS = 10;
const MICROSECONDS = [5, 5000];
const POINTS_MAX = 3;

const attached = (box, engine, command) => attachAndRun(box, engine, [...command, 'wait']);
const PYTHONS = { "Debian's": DEBIAN_PYTHON, '3.10': python('3.10'), '3.14': python('3.14') };
const WAYS = Object.entries(PYTHONS).flatMap(([version, program]) => [
  [`Python (${version}), recorded`, recordWith, [program, script('split.py')]],
  [`Python (${version}), attached`, attached, [program, script('split.py')]],
]);

async function measure(box, sample, engine, command) {
  const ran = running((await sample(box, engine, command)).samples);
  const { sixty, forty, impossible } = readSplit(ran);
  assert.deepEqual(impossible, []);
  return { share: (100 * sixty) / (sixty + forty), read: (100 * (sixty + forty)) / ran.length };
}

export default async function* () {
  for (const [name, sample, command] of [...WAYS, ['Ruby', recordWith, ['ruby', script('split.rb')]]]) {
    const results = [];
    for (const engine of ENGINES)
      for (const us of MICROSECONDS)
        results.push(await m.inSandbox((box) => measure(box, sample, engine, [...command, us, SECONDS])));
    const shown = (key, digits) => results.map((result) => result[key].toFixed(digits)).join(', ');
    yield {
      measure: `60% under a function of 5 µs, and of 5 ms; then with perf events refused: ${name}`,
      ours: `${shown('share', 1)}; of ${shown('read', 0)}% of the time`,
      peer: '',
      target: `within ${POINTS_MAX} points`,
      met: results.every(({ share }) => Math.abs(share - 60) <= POINTS_MAX),
    };
  }
}
