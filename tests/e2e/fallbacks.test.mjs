// The engines for where perf events are refused: what they find, say, and leave behind.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import * as h from './lib/harm.mjs';
import { profdPath, sandbox, until, workload } from './lib/index.mjs';
import * as s from './lib/sampling.mjs';

const PAUSE = ['--engine', 'pause'];
const engineOf = async (box) => (await box.json(['report'])).quality.engine;

test('a default run on the timer has no warning, and a rate out of its reach has one', async (t) => {
  const box = sandbox(t);
  const command = [workload('split'), 500];
  const { run } = await s.recordWith(box, 'timer', command);
  const { quality, warnings } = await box.json(['report']);
  assert.deepEqual([quality.engine, warnings, h.warningLines(run)], ['timer', [], []]);

  const asked = await s.recordWith(box, 'timer', command, { flags: ['-r', '5000'] });
  assert.match(asked.run.stderr, /\d+ Hz/);
});

test("pausing finds a static Go program's split within 3 points, and is never the default", async (t) => {
  const box = sandbox(t);
  const program = await h.buildGo(box, ['tenths.go'], { cgo: false });
  const polled = await s.recordWith(box, 'timer', [program, 300]);
  assert.notEqual(await engineOf(box), 'pause');
  await h.assertOffersPause(box, { run: polled.run, profile: polled }, 300);

  const profile = await s.recordWith(box, 'timer', [program, 3000], { flags: PAUSE });
  assert.equal(profile.run.stdout, 'done\n');
  assert.equal(await engineOf(box), 'pause');
  h.assertSplit(profile, 3, 'main.');
});

test('attach offers pausing, which finds the split and lets the process go', async (t) => {
  const box = sandbox(t);
  const target = box.spawn(workload('split'), [2000, 'wait']);
  await target.waitFor(/ready/);
  const polled = await (await s.attachWith(box, 'timer', target.pid, ['-d', '50ms'])).finish();
  assert.match(polled.run.stderr, /--engine pause/);

  const attach = await s.attachWith(box, 'timer', target.pid, PAUSE);
  target.stdin.end();
  h.assertSplit(await attach.finish(), 4);
  assert.equal(await engineOf(box), 'pause');
  assert.deepEqual([(await target.wait()).status, target.stdout], [0, 'ready\ndone\n']);
});

test('pausing cuts none of 10,000 each of nanosleep, poll and epoll_wait short', async (t) => {
  const command = [workload('host_signals'), 'sleeps'];
  const profile = await s.recordWith(sandbox(t), 'timer', command, { flags: PAUSE });
  assert.equal(profile.run.stdout, 'unharmed\n');
});

test("pausing leaves a thread to LeakSanitizer's own tracer", async (t) => {
  const box = sandbox(t);
  const flags = ['-D_GNU_SOURCE', '-O1', '-pthread', '-fsanitize=address', '-o', 'host'];
  await box.run('gcc', [...flags, s.workloadSource('split.c')]);
  const loop = 'for round in $(seq 15); do ./host 5 || exit; done';
  await box.profd(['record', ...PAUSE, '-r', '10000', '-o', 'out.json', '--', 'sh', '-c', loop]);
});

test('Ctrl-Z of a pausing attach never leaves a thread paused', async (t) => {
  const box = sandbox(t);
  const target = box.spawn(workload('split'), [600_000]);
  const status = (pid) => readFileSync(`/proc/${pid}/status`, 'utf8');
  // The signal stops only a job that has a shell above it.
  const job = ['-c', 'set -m; "$@" & echo $!; read', 'bash', profdPath, 'attach', ...PAUSE];
  const shell = box.spawn('bash', [...job, '-r', 10_000, '-o', 'out.json', target.pid]);
  const pid = Number((await shell.waitFor(/^\d+$/m))[0]);
  box.defer(() => process.kill(pid, 'SIGKILL'));
  await until('samples', async () => (await box.json(['list']))[0]?.samples > 20);
  for (let round = 0; round < 30; round++) {
    process.kill(pid, 'SIGTSTP');
    await until('profd to stop', () => /^State:\tT/m.test(status(pid)));
    assert.match(status(target.pid), /^TracerPid:\t0$/m);
    process.kill(pid, 'SIGCONT');
    await sleep(5);
  }
});

/** Records a host that works when asked. `work(ms)` waits until it has. */
async function recordOnRequest(box, engine, wrapper) {
  const record = [profdPath, 'record', '--engine', engine, '-o', 'out.json', '--'];
  const [command, ...args] = [...wrapper, ...record, ...h.host('processes', 'on_request')];
  const run = box.spawn(command, args);
  const [, pid, profdPid] = (await run.waitFor(/pid (\d+), parent (\d+)/)).map(Number);
  let rounds = 0;
  const work = (ms) => {
    run.stdin.write(`${ms}\n`);
    return run.waitFor(new RegExp(`round ${++rounds}\n`));
  };
  return { run, pid, profdPid, work };
}

for (const engine of ['timer', 'pause'])
  test(`after kill -9 of record --engine ${engine}, the command runs on untraced`, async (t) => {
    const box = sandbox(t);
    // The shell keeps the command's input open once profd has gone.
    const shell = ['sh', '-c', '"$@"; [ $? = 137 ] && exec sleep infinity', 'sh'];
    const { run, pid, profdPid, work } = await recordOnRequest(box, engine, shell);
    await work(50);
    const working = work(200);
    process.kill(profdPid, 'SIGKILL');
    await working;
    await work(300);
    assert.match(readFileSync(`/proc/${pid}/status`, 'utf8'), /^TracerPid:\t0$/m);
    run.stdin.end();
    await run.waitFor(/unharmed/);
  });
