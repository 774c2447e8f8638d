// How much of real programs' time has a whole stack, with no flag, beside perf on the same program.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { profdPath } from '../e2e/lib/index.mjs';
import { SQLITE, sum } from '../e2e/lib/sampling.mjs';
import * as m from './measure.mjs';
import { parallelBuild } from './programs.mjs';
import { SERVERS } from './servers.mjs';

const SECONDS = 8;
/** Not a round period, so that no loop keeps step with perf. */
const PERF_PERIOD_NS = 1_003_000;
const LEAST_SHARE = 0.8;
const MS_A_CLOCK_TICK = 10;

/** Each gives a command that works for about that long. */
const COMMANDS = {
  sqlite3: () => [...SQLITE.slice(0, 2), `${SQLITE[2]} drop table t;`.repeat(SECONDS)],
  '`openssl speed`': () => [
    ...['openssl', 'speed', '-seconds', 1, '-bytes', 8192],
    ...['sha256', 'sha512', 'aes-128-cbc', 'ghash', 'rsa2048', 'ecdsap256'],
  ],
  'a parallel build': (box) => parallelBuild(box, 6 * SECONDS),
};

/** The process, and all that descend from it. */
function family(pid) {
  const children = readdirSync(`/proc/${pid}/task`).flatMap(
    (tid) => readFileSync(`/proc/${pid}/task/${tid}/children`, 'utf8').match(/\d+/g) ?? [],
  );
  return [pid, ...children.flatMap(family)];
}

/** With that of the children that each has reaped. */
const cpuMs = (pids) =>
  sum(pids, (pid) => {
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
    return sum(fields.slice(11, 15), Number) * MS_A_CLOCK_TICK;
  });

/** The CPU time of perf's samples whose stacks reach the start of their thread. */
async function perfExplainedMs(box) {
  const script = ['perf', 'script', '--no-inline', '--max-stack', 1024, '-F', 'tid,ip,sym'];
  const { stdout } = await m.run(box, script, { timeoutMs: 600_000 });
  const isWhole = (stack) => / (_start|__libc_start_\S*|start_thread|\S*clone3?)$/m.test(stack);
  return (stdout.split('\n\n').filter(isWhole).length * PERF_PERIOD_NS) / 1e6;
}

async function readQuality(box) {
  const { quality, states } = await box.json(['report']);
  assert.ok(quality.samples > 100 * SECONDS, JSON.stringify(quality));
  return { ...quality, waitMs: states.preempted + states.lock + states.idle };
}

const perfRecord = (...flags) => m.perfRecord(1e9 / PERF_PERIOD_NS, ...m.DWARF, ...flags);

const measureServer = (start) => async (box) => {
  const { server, load } = await start(box);
  await m.run(box, [profdPath, 'attach', '-d', `${SECONDS}s`, '-o', 'out.json', server.pid]);
  const pids = family(server.pid);
  const before = cpuMs(pids);
  await m.run(box, perfRecord('-p', pids.join(), '--', 'sleep', SECONDS));
  const used = cpuMs(pids) - before;
  assert.equal(load.status, undefined, `the load has ended: ${load}`);
  load.killGroup();
  return { quality: await readQuality(box), perf: (await perfExplainedMs(box)) / used };
};

const measureCommand = (prepare) => async (box) => {
  const [timed, times] = m.timer(box, 'command');
  await m.run(box, [profdPath, 'record', '-o', 'out.json', '--', ...prepare(box)]);
  await m.run(box, perfRecord('--', ...timed, ...prepare(box)));
  return { quality: await readQuality(box), perf: (await perfExplainedMs(box)) / times().cpu };
};

const percent = (share) => `${(100 * share).toFixed(0)}%`;

export default async function* () {
  const jobs = [
    ...Object.entries(SERVERS).map(([name, start]) => [name, measureServer(start)]),
    ...Object.entries(COMMANDS).map(([name, prepare]) => [name, measureCommand(prepare)]),
  ];
  for (const [name, measure] of jobs) {
    const { quality, perf } = await m.inSandbox(measure);
    const shares = [quality.cpu_explained, quality.wait_explained];
    assert.ok(shares.every(Number.isFinite), JSON.stringify(quality));
    yield {
      measure: `Time explained, ${name}`,
      ours: `CPU ${percent(shares[0])}, waiting ${percent(shares[1])} of ${(quality.waitMs / 1000).toPrecision(2)} s`,
      peer: `perf dwarf: CPU ${percent(perf)}`,
      target: `at least ${percent(LEAST_SHARE)} of each`,
      met: shares.every((share) => share >= LEAST_SHARE),
    };
  }
}
