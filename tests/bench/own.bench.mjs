// What profd itself uses: CPU time from start to a named profile, the wait after stopping, memory.
import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { scheduling } from '../e2e/lib/daemon.mjs';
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

async function programRows(name, program) {
  const { profd, perf } = await m.interleave(ROUNDS, {
    async profd(box) {
      const times = await timeTool(box, m.profdRecord(10000), program(box));
      const { samples, samples_lost } = await m.checkAnswer(box, 3 * times.wall);
      return { ...times, samples, lost: samples_lost };
    },
    async perf(box) {
      const record = await timeTool(box, m.perfRecord(10000, ...m.DWARF), program(box));
      const plain = await timeStep(box, ['perf', 'script', '--no-inline']);
      // With inlines, perf script does not get through the build in two minutes.
      const script = name === 'a parallel build' ? plain : await timeStep(box, ['perf', 'script']);
      const imported =
        samply && (await timeStep(box, [samply, 'import', '-s', '-o', 'samply.json', 'perf.data']));
      return { record, script, plain, imported, bytes: statSync(box.path('perf.data')).size };
    },
  });
  const [cpu, wait] = ['cpu', 'wait'].map((key) => profd.map((each) => each[key]));
  const perfCpu = perf.map(({ record, script }) => record.cpu + script.cpu);
  const perfWait = perf.map(({ script }) => script.wait);
  const samplyCpu = samply && perf.map(({ record, imported }) => record.cpu + imported.cpu);
  const samplyWait = samply && perf.map(({ imported }) => imported.wait);
  const perfBytes =
    m.median(perf.map(({ bytes }) => bytes)) / m.median(profd.map(({ samples }) => samples));

  const plain = (key) =>
    m.median(perf.map((each) => each.plain[key] + (key === 'cpu' ? each.record.cpu : 0)));
  const lost = m.median(profd.map((each) => each.lost));
  const row = (
    measure,
    ours,
    [peerName, peer, withoutInlines],
    [otherName, other],
    limit,
    title,
  ) => ({
    measure: `${measure}, 10 kHz, ${name}`,
    ours: `${m.spread(ours, ' ms', 0)}: ${(m.median(ours) / m.median(peer)).toFixed(3)} of perf's${lost ? `, with ${lost} samples lost` : ''}`,
    peer: `${peerName} ${m.spread(peer, ' ms', 0)}, or ${withoutInlines.toFixed(0)} with no inlines; ${otherName} ${other ? m.spread(other, ' ms', 0) : 'is not installed'}`,
    target: `at most ${limit} of perf's`,
    met: !lost && m.median(ours) <= limit * m.median(peer),
    chart:
      name === 'python3'
        ? {
            title: `${title}, python3 at 10 kHz`,
            unit: 'ms',
            bars: [
              ['profd', m.median(ours)],
              ...(other ? [['perf + samply', m.median(other)]] : []),
              ['perf', m.median(peer)],
            ],
          }
        : undefined,
  });
  return [
    row(
      'Own CPU to a named profile',
      cpu,
      [`perf record (${perfBytes.toFixed(0)} bytes a sample) + script`, perfCpu, plain('cpu')],
      ['perf record + samply import', samplyCpu],
      0.1,
      'Own CPU',
    ),
    row(
      'From stop to a named profile',
      wait,
      ['perf script', perfWait, plain('wait')],
      ['samply import, with no names yet,', samplyWait],
      0.25,
      'From stop to a profile',
    ),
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
      target: 'at most 2%',
      met: m.median(alone) <= 2,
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
