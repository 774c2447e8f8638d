// How fast the daemon unwinds and stores a real stream that is replayed from memory.
import assert from 'node:assert/strict';
import { workload } from '../e2e/lib/index.mjs';
import * as m from './measure.mjs';
import { PROGRAMS } from './programs.mjs';

async function rowFor(name) {
  const { runs } = await m.interleave(5, {
    async runs(box) {
      const run = JSON.parse(
        (await box.run(workload('replay'), [box.dir, ...PROGRAMS[name]()])).stdout,
      );
      assert.ok(run.samples > 3000 && run.cut < 0.02 * run.samples, JSON.stringify(run));
      return run;
    },
  });
  const thousands = runs.map(({ one }) => one / 1000);
  const gains = runs.map(({ one, two }) => two / one);
  const sent = m.median(runs.map(({ bytes, samples }) => bytes / samples));
  return {
    measure: `Ingest of ${name}, unwinding included (${sent.toFixed(0)} bytes a sample on the wire)`,
    ours: `${m.spread(thousands, ' thousand samples a second', 0)}; on two cores ${m.spread(gains, ' times that', 2)}`,
    target: 'at least 200 thousand; 1.7 times',
    met: m.median(thousands) >= 200 && m.median(gains) >= 1.7,
  };
}

export default async function () {
  return [await rowFor('sqlite3'), await rowFor('python3')];
}
