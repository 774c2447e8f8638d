// What following context switches costs programs that switch often.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { until, workload } from '../e2e/lib/index.mjs';
import { attachWith } from '../e2e/lib/sampling.mjs';
import * as m from './measure.mjs';

const REQUESTS = 60_000;
const MS = 500;

/** Each attaches to a process, and gives a function that stops it. */
const ATTACH = {
  bare: async () => async () => {},
  async perf(box, pid) {
    const [command, ...args] = m.perfRecord(1000, ...m.DWARF, '--switch-events', '-p', pid);
    const perf = box.spawn(command, args);
    const hasRing = () => readFileSync(`/proc/${perf.pid}/maps`, 'utf8').includes('perf_event');
    await until('perf to attach', hasRing);
    await new Promise((resolve) => setTimeout(resolve, 300));
    return () => perf.stop('SIGINT');
  },
  async profd(box, pid) {
    const attach = await attachWith(box, 'perf', pid);
    return async () => {
      attach.kill('SIGINT');
      await attach.finish();
      // Backed off, it takes few samples, but must still account for all the time.
      const quality = await m.checkAnswer(box, 0);
      assert.ok(quality.true_cpu_ms > 0.5 * MS && Math.abs(quality.accounted_cpu_ms / quality.true_cpu_ms - 1) < 0.05, JSON.stringify(quality));
    };
  },
};

const mapWays = (ways, run) =>
  Object.fromEntries(Object.entries(ways).map(([name, way]) => [name, (box) => run(box, way)]));

async function microsecondsARequest(box, attach) {
  const socket = box.path('redis');
  const redis = box.spawn('redis-server', ['--port', '0', '--unixsocket', socket, '--save', '']);
  await redis.waitFor(/ready to accept/i);
  const stop = await attach(box, redis.pid);
  const cpuNs = () => parseInt(readFileSync(`/proc/${redis.pid}/schedstat`, 'utf8'));
  const before = cpuNs();
  await box.run('redis-benchmark', ['-s', socket, '-n', REQUESTS, '-t', 'set,get', '-q']);
  const spent = cpuNs() - before;
  await stop();
  return spent / 1000 / (2 * REQUESTS);
}

async function redisRow() {
  const { bare, perf, profd } = await m.interleave(11, mapWays(ATTACH, microsecondsARequest));
  return {
    measure: "redis's CPU time for a request, 1 kHz",
    ours: m.spread(profd, ' µs', 2),
    peer: `perf dwarf with switch events ${m.spread(perf, ' µs', 2)}; bare ${m.spread(bare, ' µs', 2)}`,
    target: 'no more than under perf',
    met: m.median(profd) <= m.median(perf),
  };
}

async function tripUnder(box, tool) {
  const { stdout } = await m.run(box, [
    ...tool,
    ...(tool.length ? ['--'] : []),
    workload('pingpong'),
    MS,
  ]);
  if (tool.includes('out.json')) {
    const profile = await box.export();
    for (const { samples } of profile.threads) assert.ok(samples.length > 0.9 * MS);
  }
  return Number(stdout);
}

async function tripAttached(box, attach) {
  const target = box.spawn(workload('pingpong'), [MS, 'wait']);
  await target.waitFor(/ready/);
  const stop = await attach(box, target.pid);
  target.stdin.end();
  await target.wait();
  await stop();
  return Number(target.stdout.split('\n')[1]);
}

async function pingPongRows() {
  const results = await m.interleave(15, {
    ...mapWays(
      {
        bare: [],
        perf: m.perfRecord(1000, '--switch-events'),
        record: m.profdRecord(1000),
        exact: m.profdRecord(1000, '--switches'),
        timer: m.profdRecord(1000, '--engine', 'timer'),
      },
      tripUnder,
    ),
    ...mapWays({ perfAttached: ATTACH.perf, attached: ATTACH.profd }, tripAttached),
  });
  const slower = (way) => results[way].map((ns) => 100 * (ns / m.median(results.bare) - 1));
  const [shown, middle] = [(way) => m.spread(slower(way), '%', 0), (way) => m.median(slower(way))];
  const limited = (measure, way, limit) => ({
    measure,
    ours: shown(way),
    target: `at most ${limit}%`,
    met: middle(way) <= limit,
  });
  const bars = {
    'profd, timer': 'timer',
    profd: 'record',
    'profd, --switches': 'exact',
    'perf, switch events': 'perf',
  };
  return [
    {
      measure: 'Slowdown of a pipe ping-pong, `record`',
      ours: shown('record'),
      peer: `perf with switch events ${shown('perf')}`,
      target: 'at most 20%',
      met: middle('record') <= 20,
      chart: {
        title: 'Slowdown of a pipe ping-pong',
        unit: '%',
        bars: Object.entries(bars).map(([label, way]) => [label, middle(way)]),
      },
    },
    { measure: 'The same, `record --switches`', ours: shown('exact') },
    limited('The same, timer engine', 'timer', 5),
    { ...limited('The same, `attach`', 'attached', 50), peer: `perf -p ${shown('perfAttached')}` },
  ];
}

export default async function () {
  return [await redisRow(), ...(await pingPongRows())];
}
