// What zones and lock hooks cost the calling thread, and whether a stream of zones gets through.
import assert from 'node:assert/strict';
import { sandbox, workload } from '../e2e/lib/index.mjs';
import * as zones from '../e2e/zones/helpers.mjs';

const { conda, printed } = zones;
const ROUNDS = 5;
const bench = workload('zones_bench');

const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];
const spread = (values) =>
  `${median(values).toFixed(1)} ns (${Math.min(...values).toFixed(1)} to ${Math.max(...values).toFixed(1)})`;

/** Runs each of the measures in turn, several times, and gives their figures by name. */
async function interleave(measures) {
  const figures = Object.fromEntries(Object.keys(measures).map((name) => [name, []]));
  for (let round = 0; round < ROUNDS; round++)
    for (const [name, measure] of Object.entries(measures)) figures[name].push(await measure());
  return figures;
}

/** What the workload printed, with the zones that arrived and those that were lost. */
async function record(box, mode, flags = []) {
  const child = await box.profd(['record', ...flags, '--', bench, mode]);
  const report = await box.json(['report']);
  assert.deepEqual(report.locks, []);
  return { ...printed(child), arrived: report.zones[0]?.count, lost: report.quality.zones_lost };
}

async function tracyZone(box) {
  const link = [`-L${conda}/lib`, '-lTracyClient', `-Wl,-rpath,${conda}/lib`];
  const flags = ['-O2', '-DTRACY_ENABLE', '-DPROFD_DISABLE', `-I${conda}/include/tracy`, ...link];
  const program = await zones.compile(box, 'cc', 'zones_bench.c', flags);
  const sink = await zones.buildTracySink(box);
  return async () => {
    const result = printed(await zones.runWithTracy(box, `${sink} count`, [program, 'zones']));
    assert.equal(result.zones, result.count);
    return result.ns;
  };
}

async function zoneRows(box) {
  const { ours, disabled, tracy } = await interleave({
    async ours() {
      const { ns, count, arrived } = await record(box, 'zones');
      assert.equal(arrived, count);
      return ns;
    },
    disabled: async () => printed(await box.run(bench, ['zones'])).ns,
    ...(conda && { tracy: await tracyZone(box) }),
  });
  const ratio = tracy && median(ours) / median(tracy);
  return [
    {
      measure: 'A zone, on the calling thread',
      ours: spread(ours) + (tracy ? `: ${ratio.toFixed(2)} of Tracy's` : ''),
      peer: tracy ? `Tracy: ${spread(tracy)}` : `not run: ${zones.NO_CONDA}`,
      target: "at most 0.6 of Tracy's",
      met: ratio <= 0.6,
    },
    {
      measure: 'A zone while nothing records',
      ours: spread(disabled),
      peer: '',
      target: 'at most 2 ns',
      met: median(disabled) <= 2,
    },
  ];
}

async function lockRows(box) {
  const figures = await interleave({
    '--locks': () => record(box, 'wrapped-locks', ['--locks']),
    'the hooks': () => record(box, 'hooked-locks'),
  });
  return Object.entries(figures).map(([how, runs]) => {
    const added = runs.map((run) => run.added);
    return {
      measure: `Added to an uncontended lock and unlock by ${how}`,
      ours: spread(added),
      peer: `the bare pair: ${spread(runs.map((run) => run.bare))}`,
      target: 'at most 3 ns',
      met: median(added) <= 3,
    };
  });
}

async function streamRow(box) {
  const { seconds, arrived, lost } = await record(box, 'stream');
  return {
    measure: 'A million zones a second for 10 s',
    ours: `${arrived} stored and ${lost} lost, in ${seconds} s`,
    peer: '',
    target: 'none lost',
    met: arrived === 10_000_000 && lost === 0 && seconds < 10.1,
  };
}

export default async function () {
  const box = sandbox();
  try {
    await box.daemon();
    return [...(await zoneRows(box)), ...(await lockRows(box)), await streamRow(box)];
  } finally {
    await box.close();
  }
}
