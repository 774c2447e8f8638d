// What profd itself uses: CPU time from start to a named profile, the wait after stopping, memory.
import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { diskBytes, scheduling } from '../e2e/lib/daemon.mjs';
import { startHost } from '../e2e/lib/host.mjs';
import { condaPrefix, profdPath, workload } from '../e2e/lib/index.mjs';
import * as m from './measure.mjs';
import { PROGRAMS } from './programs.mjs';

const ROUNDS = 5;
const samply = condaPrefix('bench-peers') && join(condaPrefix('bench-peers'), 'bin/samply');

/** {cpu: of the tool alone, wait: from the target's end to the tool's, wall: the target's}. */
async function timeTool(box, tool, command) {
  const [[outer, whole], [inner, target]] = [m.timer(box, 'tool'), m.timer(box, 'target')];
  await m.run(box, [...outer, ...tool, '--', ...inner, ...command]);
  const [all, own] = [whole(), target()];
  return { cpu: all.cpu - own.cpu, wait: all.end - own.end, wall: own.end - own.start };
}

async function timeStep(box, command) {
  const [words, times] = m.timer(box, 'step');
  await m.run(box, [...words, ...command], { stdio: ['pipe', 'ignore', 'pipe'] });
  return { cpu: times().cpu, wait: times().end - times().start };
}

async function timeProfd(box, command, ...flags) {
  const times = await timeTool(box, m.profdRecord(10000, ...flags), command);
  const { samples, samples_lost } = await m.checkAnswer(box, 3 * times.wall);
  return { ...times, samples, lost: samples_lost };
}

/** Like perf, these give native stacks alone. For Python, one more run gives its functions too. */
const profdRuns = (name, program) => async (box) => ({
  first: await timeProfd(box, program(box), '--no-scripts'),
  storedMb: diskBytes(box.data) / 1e6,
  cachedMb: diskBytes(box.path('.cache')) / 1e6,
  second: await timeProfd(box, program(box), '--no-scripts'),
  scripts: name === 'python3' && (await timeProfd(box, program(box))),
});

const perfRuns = (name, program) => async (box) => {
  const record = await timeTool(box, m.perfRecord(10000, ...m.DWARF), program(box));
  const plain = await timeStep(box, ['perf', 'script', '--no-inline']);
  // With inlines, perf script does not get through the build in two minutes.
  const script = name === 'a parallel build' ? plain : await timeStep(box, ['perf', 'script']);
  const imported =
    samply && (await timeStep(box, [samply, 'import', '-s', '-o', 'samply.json', 'perf.data']));
  const withRecord = (step) => step && { cpu: record.cpu + step.cpu, wait: step.wait };
  return {
    script: withRecord(script),
    plain: withRecord(plain),
    imported: withRecord(imported),
    storedMb: statSync(box.path('perf.data')).size / 1e6,
  };
};

const MEASURES = {
  cpu: {
    words: 'Own CPU to a named profile',
    title: 'Own CPU',
    peers: ['perf record + script', 'perf record + samply import'],
    limits: { first: 0.15, second: 0.1 },
  },
  wait: {
    words: 'From stop to a named profile',
    title: 'From stop to a profile',
    peers: ['perf script', 'samply import, with no names yet,'],
    limits: { second: 0.1 },
  },
};

function timeRow(name, key, { profd, perf }) {
  const { words, title, peers, limits } = MEASURES[key];
  const of = (runs, way) => runs.map((run) => run[way][key]);
  const [peer, other] = [of(perf, 'script'), samply && of(perf, 'imported')];
  const ratio = (way) => m.median(of(profd, way)) / m.median(peer);
  const shown = (way) => `${m.spread(of(profd, way), ' ms', 0)}: ${ratio(way).toFixed(3)} of perf's`;
  const lost = Math.max(...['first', 'second'].map((way) => m.median(profd.map((run) => run[way].lost))));
  const bars = [
    ['profd', m.median(of(profd, 'second'))],
    ...(other ? [['perf + samply', m.median(other)]] : []),
    ['perf', m.median(peer)],
  ];
  return {
    measure: `${words}, 10 kHz, ${name}`,
    ours: [
      `first run ${shown('first')}; second ${shown('second')}`,
      profd[0].scripts ? `; with Python's functions ${shown('scripts')}` : '',
      lost ? `; ${lost} samples lost` : '',
    ].join(''),
    peer: `${peers[0]} ${m.spread(peer, ' ms', 0)}, or ${m.median(of(perf, 'plain')).toFixed(0)} with no inlines; ${peers[1]} ${other ? m.spread(other, ' ms', 0) : 'is not installed'}`,
    target: Object.entries(limits).map(([way, limit]) => `${way} run at most ${limit} of perf's`).join('; '),
    met: !lost && Object.entries(limits).every(([way, limit]) => ratio(way) <= limit),
    chart: name === 'python3' ? { title: `${title}, python3 at 10 kHz`, unit: 'ms', bars } : undefined,
  };
}

async function programRows(name, program) {
  const runs = await m.interleave(ROUNDS, { profd: profdRuns(name, program), perf: perfRuns(name, program) });
  const megabytes = (way, key) => `${m.median(runs[way].map((run) => run[key])).toFixed(1)} MB`;
  return [
    timeRow(name, 'cpu', runs),
    timeRow(name, 'wait', runs),
    {
      measure: `Stored by the first recording, 10 kHz, ${name}`,
      ours: `${megabytes('profd', 'storedMb')}, and ${megabytes('profd', 'cachedMb')} of libc's debug info in the cache`,
      peer: `perf.data, with no binaries: ${megabytes('perf', 'storedMb')}`,
    },
  ];
}

/** The sampler and the daemon together, in percent of a core, once both have settled. */
const steadyCpu = (sleepers) => async (box) => {
  const daemon = await box.daemon();
  const record = box.spawn(profdPath, ['record', '--', workload('gaps'), 4500, sleepers]);
  const used = () => [
    scheduling(daemon.pid).cpuMs + scheduling(record.pid).cpuMs,
    performance.now(),
  ];
  await sleep(1000);
  const [cpuBefore, before] = used();
  await sleep(3000);
  const [cpuAfter, after] = used();
  await record.wait();
  await m.checkAnswer(box, 3500 + sleepers);
  return (100 * (cpuAfter - cpuBefore)) / (after - before);
};

async function steadyRows() {
  const { alone, crowded } = await m.interleave(ROUNDS, {
    alone: steadyCpu(0),
    crowded: steadyCpu(500),
  });
  const added = crowded.map((percent) => percent - m.median(alone));
  return [
    {
      measure: 'Own CPU at 1 kHz, one busy thread',
      ours: m.spread(alone, '% of a core', 2),
      target: 'at most 1%',
      met: m.median(alone) <= 1,
    },
    {
      measure: 'What 500 sleeping threads add to that',
      ours: m.spread(added, '%', 2),
      target: 'at most 1%',
      met: m.median(added) <= 1,
    },
  ];
}

async function idleRow(box) {
  const daemon = await box.daemon();
  await box.profd(['record', '--', 'true']);
  await sleep(2000);
  const before = scheduling(daemon.pid).turns;
  await sleep(5000);
  const wakes = scheduling(daemon.pid).turns - before;
  return {
    measure: 'Wakes of an idle daemon in 5 s',
    ours: `${wakes}`,
    target: 'none',
    met: wakes === 0,
  };
}

async function clientRows(box) {
  await box.daemon();
  const sampling = await startHost(box, { PROFD_RATE: '10000' });
  const megabytes = ((await sampling.work(3000)).addedKib * 1024) / 1e6;
  await m.checkAnswer(box, 20000);
  sampling.stdin.end();
  const dormant = await startHost(box, { PROFD_DORMANT: '1' });
  const [before, after] = [await dormant.work(500), await dormant.work(5000)];
  const percent = (100 * (after.clientCpu - before.clientCpu)) / (after.cpu - before.cpu);
  assert.equal((await box.json(['list'])).length, 1);
  return [
    {
      measure: 'Memory that the client adds to its host, 10 kHz, rings included',
      ours: `${megabytes.toFixed(1)} MB`,
      target: 'at most 8 MB',
      met: megabytes <= 8,
    },
    {
      measure: 'A dormant client',
      ours: `${percent.toFixed(3)}% of a core; grew ${after.addedKib - before.addedKib} KiB`,
    },
  ];
}

async function samplyRow(box) {
  const command = [samply, 'record', '-s', '-o', 'samply.json', '--'];
  const attempt = samply && (await m.run(box, [...command, 'true'], { status: null }));
  let peer = 'is not installed';
  if (attempt?.status) peer = `refuses to run: ${attempt.stderr.trim().split('\n')[0]}`;
  else if (attempt)
    peer = `${(await timeTool(box, command.slice(0, -1), PROGRAMS.python3())).cpu.toFixed(0)} ms of CPU for python3 at 1 kHz`;
  return { measure: '`samply record`', peer };
}

export default async function* () {
  for (const [name, program] of Object.entries(PROGRAMS)) yield* await programRows(name, program);
  yield await m.inSandbox(samplyRow);
  yield* await steadyRows();
  yield await m.inSandbox(idleRow);
  yield* await m.inSandbox(clientRows);
}
