// What sampling takes from a CPU-bound target, by the gaps that it sees in its own clock.
import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { workload } from '../e2e/lib/index.mjs';
import { sum } from '../e2e/lib/sampling.mjs';
import * as m from './measure.mjs';

const ROUNDS = 9;
const MS = 1000;
const READINGS_A_SECOND = 1000 / 45;

/** {gap: the median gap in µs, taken: their sum in percent}. */
async function gapsUnder(box, tool, env) {
  const command = [...tool, ...(tool.length ? ['--'] : []), workload('gaps'), MS];
  const gaps = JSON.parse((await m.run(box, command, { env })).stdout);
  return { gap: m.median(gaps) / 1000, taken: sum(gaps, (ns) => ns) / MS / 1e4 };
}

const profd =
  (rate, reached, ...flags) =>
  async (box) => {
    const result = await gapsUnder(box, m.profdRecord(rate, ...flags));
    await m.checkAnswer(box, (0.9 * reached * MS) / 1000);
    return result;
  };

const common = (rate) => ({
  bare: (box) => gapsUnder(box, []),
  floor: (box) => gapsUnder(box, m.perfRecord(rate)),
  dwarf: (box) => gapsUnder(box, m.perfRecord(rate, ...m.DWARF)),
  profd: profd(rate, rate),
});

async function gperftools(box) {
  const env = {
    LD_PRELOAD: 'libprofiler.so.0',
    CPUPROFILE: 'gperf.out',
    CPUPROFILE_FREQUENCY: '1000',
    CPUPROFILE_REALTIME: '1',
  };
  const result = await gapsUnder(box, [], env);
  assert.ok(statSync(box.path('gperf.out')).size > 0);
  return result;
}

const slowdown = (results, way, base = 'bare') =>
  results[way].map(({ taken }) => taken - m.median(results[base].map((each) => each.taken)));

async function slowRate() {
  const results = await m.interleave(ROUNDS, {
    ...common(1000),
    gperftools,
    timer: profd(1000, 100, '--engine', 'timer'),
    cpuTime: profd(1000, 1000, '--cpu-time'),
  });
  const gaps = (way) => results[way].map(({ gap }) => gap);
  const gap = (way) => m.median(gaps(way));
  const shown = (way) => m.spread(gaps(way), ' µs');
  // 1000 samples a second make a microsecond more in each a tenth of a percent.
  const added = gaps('cpuTime').map((us) => (us - gap('profd')) / 10);
  const bars = {
    'perf, no stacks': 'floor',
    profd: 'profd',
    'perf dwarf': 'dwarf',
    gperftools: 'gperftools',
  };
  return [
    {
      measure: 'Time taken from the target for a sample, 1 kHz',
      ours: `${shown('profd')}: ${(gap('profd') / gap('floor')).toFixed(2)} of the floor`,
      peer: `floor ${shown('floor')}; perf dwarf ${shown('dwarf')}; gperftools ${shown('gperftools')}`,
      target: "at most 1.5 times the floor's",
      met: gap('profd') <= 1.5 * gap('floor'),
      chart: {
        title: 'Taken from the target for a sample',
        unit: 'µs',
        bars: Object.entries(bars).map(([label, way]) => [label, gap(way)]),
      },
    },
    {
      measure: 'Slowdown of that target, 1 kHz',
      ours: `${m.spread(slowdown(results, 'profd'), '%')}; timer engine ${m.spread(slowdown(results, 'timer'), '%')}`,
      peer: `perf dwarf ${m.spread(slowdown(results, 'dwarf'), '%')}; gperftools ${m.spread(slowdown(results, 'gperftools'), '%')}`,
    },
    {
      measure: "What `--cpu-time` adds, of the target's time",
      ours: m.spread(added, '%', 2),
      target: 'under 0.1%',
      met: m.median(added) < 0.1,
    },
  ];
}

async function fastRate() {
  const results = await m.interleave(15, common(10000));
  const [ours, dwarf, floor] = ['profd', 'dwarf', 'floor'].map((way) => slowdown(results, way));
  const gap = (way) => m.median(results[way].map((each) => each.gap));
  const ofFloor = (way) => `a sample takes ${(gap(way) / gap('floor')).toFixed(2)} of the floor's`;
  return {
    measure: 'Slowdown of that target, 10 kHz',
    ours: `${m.spread(ours, '%')}; ${ofFloor('profd')}`,
    peer: `perf dwarf ${m.spread(dwarf, '%')}, and ${ofFloor('dwarf')}; floor ${m.spread(floor, '%')}`,
    target: "less than under perf dwarf, and a sample at most 1.1 times the floor's",
    met: m.median(ours) < m.median(dwarf) && gap('profd') <= 1.1 * gap('floor'),
  };
}

async function clockReadings() {
  const read = async (box) => Number((await box.run(workload('clock_cost'))).stdout);
  const percents = (await m.interleave(5, { read })).read.map(
    (ns) => (ns * READINGS_A_SECOND) / 1e7,
  );
  return {
    measure: "Reading a busy thread's clocks for `cpu_time`, on the sampler's thread",
    ours: m.spread(percents, '%', 3),
    target: 'under 0.1%',
    met: m.median(percents) < 0.1,
  };
}

export default async function* () {
  yield* await slowRate();
  yield await fastRate();
  yield await clockReadings();
}
