// The ways to sample a program, and questions about what was sampled.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { library, profdPath, root, workload } from './build.mjs';
import { until } from './child.mjs';
import { loadProfile, share } from './gecko.mjs';

export const ENGINES = ['perf', 'timer'];
export const preload = { LD_PRELOAD: library('libprofd-preload.so') };
export const workloadSource = (name) => join(root, 'tests/workloads', name);

const QUERY = `create table t as with recursive c(x) as (select 1 union all select x + 1 from c
  where x < 600000) select x, hex(randomblob(8)) as h from c;
  create index i on t(h); select count(distinct substr(h, 1, 4)) from t;`;
const SCRIPT = `import json, re
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
for i in range(120): re.findall(r'\\d+', json.dumps([fib(22), list(range(20000))]))`;

export const SQLITE = ['sqlite3', ':memory:', QUERY];
export const PYTHON = ['/usr/bin/python3', '-c', SCRIPT];

/** A command line for which perf events are refused, unless the engine is 'perf'. */
export const under = (engine, command) =>
  engine === 'perf' ? command : [workload('no_perf'), ...command];

let files = 0;

/** Starts `profd ARGS -o FILE`; `finish()` waits for it, and gives the Profile with `run`. */
function start(box, engine, [verb, ...rest], options) {
  const file = box.path(`sampled-${++files}.json`);
  const [command, ...args] = under(engine, [profdPath, verb, '-o', file, ...rest]);
  const run = box.spawn(command, args, options);
  const finish = async (status = 0) => {
    await run.wait();
    assert.equal(run.status, status, `${run}`);
    return Object.assign(await loadProfile(file), { file, run });
  };
  return Object.assign(run, { finish });
}

/** `profd record`, which picks the engine by what it is allowed. */
export function recordWith(box, engine, command, { flags = [], status = 0, ...options } = {}) {
  const run = start(box, engine, ['record', ...flags, '--', ...command], options);
  run.stdin.end();
  return run.finish(status);
}

/** `profd attach`, once it is recording. */
export async function attachWith(box, engine, pid, flags = []) {
  const name = `attached-${++files}`;
  const run = start(box, engine, ['attach', '--name', name, ...flags, pid]);
  const isListed = async () => (await box.json(['list'])).some((each) => each.name === name);
  await until('attach to begin', async () => run.status !== undefined || (await isListed()));
  return run;
}

/** Attaches to a workload that waits at "ready", lets it go, and records it to its end. */
export async function attachAndRun(box, engine, [command, ...args], meanwhile = () => {}) {
  const target = box.spawn(command, args);
  await target.waitFor(/ready/);
  await meanwhile();
  const attach = await attachWith(box, engine, target.pid);
  target.stdin.end();
  return attach.finish();
}

/** Waits until there are recordings and none is live, and gives the list. */
export function finished(box) {
  return until('the recordings to end', async () => {
    const list = await box.json(['list']);
    return list.length > 0 && list.every(({ live }) => !live) && list;
  });
}

/** Runs a program that samples itself, beside a daemon, and gives the Profile with `run`. */
export async function sampleInside(box, engine, command, env = {}, status = 0) {
  await box.daemon();
  const [program, ...args] = under(engine, command);
  const run = await box.run(program, args, { env, status });
  assert.equal((await finished(box)).length, 1);
  return Object.assign(await box.export(), { run });
}

export const inState = (samples, ...states) => samples.filter((s) => states.includes(s.state));
export const running = (samples) => inState(samples, 'User', 'Kernel');
export const below = (samples, name) => samples.filter(({ frames }) => frames.includes(name));
export const named = (markers, name) => markers.filter((marker) => marker.name === name);
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
export const isWhole = ({ frames }) => !frames[0].startsWith('[');

export function assertNear(actual, expected, tolerance, what) {
  const message = `${what} is ${actual}, not ${expected} give or take ${tolerance}`;
  assert.ok(Math.abs(actual - expected) <= tolerance, message);
}

export function assertShare(items, test, atLeast, what) {
  const part = share(items, test);
  const odd = JSON.stringify(items.find((item) => !test(item))?.frames);
  assert.ok(part >= atLeast, `${what}: ${part} of ${items.length}; one other is ${odd}`);
}

/** About so many milliseconds ran under a function: timer samples are coarse. */
export function assertRan(profile, name, ms, samples = profile.samples) {
  const ran = below(running(samples), name);
  assertNear(ran.length * profile.interval, ms, 0.15 * ms + 30, `the time under ${name}`);
  return ran;
}
