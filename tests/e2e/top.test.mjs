// profd top, in a real terminal and in a pipe.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { isRunning } from './lib/daemon.mjs';
import { profdPath, sandbox, until, workload } from './lib/index.mjs';
import { under } from './lib/sampling.mjs';
import { openTerminal } from './lib/terminal.mjs';

const BUSY = [workload('split'), '600000'];
// Sleeps until it is told to work, under a name that would clear the screen.
const MOODY = `import ctypes, sys
ctypes.CDLL(None).prctl(15, b'\\033[2Jodd')
print('ready', flush=True)
sys.stdin.readline()
while True: pass`;

test('top follows a process from waiting to working, and leaves the terminal as it was', async (t) => {
  const box = sandbox(t);
  const target = box.spawn('/usr/bin/python3', ['-c', MOODY]);
  await target.waitFor(/ready/);
  const line = `stty -g >before; echo earlier; ${profdPath} top -d 200ms --last 1s ${target.pid} && stty -g >after`;
  const terminal = await openTerminal(box, line, { columns: 90, rows: 24 });

  await terminal.shows(new RegExp(`100.0% +${target.pid} +\uFFFD\\[2Jodd[^]*Waits[^]*% .*read`));
  target.stdin.write('\n');
  await terminal.shows(/ 0.0% +\d+ +\uFFFD\[2Jodd[^]*Functions[^]*<module>/);
  await terminal.press('Space');
  await terminal.shows(/paused/);
  await terminal.resize(60, 11);
  await terminal.shows(/^.{57}\.\.\.\n[^]*Threads[^]*Functions.*\n.*\n.*%.*\n+$/);
  await terminal.resize(90, 60);
  await terminal.shows(/space goes on/);
  await terminal.press('q');
  assert.match(await terminal.shows(/ended with 0/), /^earlier\n[^]*Functions/);

  assert.deepEqual(readFileSync(box.path('after')), readFileSync(box.path('before')));
  assert.ok(isRunning(target.pid));
  assert.deepEqual(await box.json(['list']), []);
});

test('top follows a live recording, until Ctrl-C or its end', async (t) => {
  const box = sandbox(t);
  assert.match((await box.profd(['top'], { status: 1 })).stderr, /no recording is live/);
  const [command, ...args] = under('timer', [profdPath, 'record', '--no-serve', '--', ...BUSY]);
  const record = box.spawn(command, args);
  await until('the recording', async () => (await box.json(['list'])).length);

  const terminal = await openTerminal(box, `trap : INT; ${profdPath} top`);
  await terminal.shows(/q quits[^]*Functions[^]*split/);
  await terminal.press('C-c');
  await terminal.shows(/ended with 0/);

  const piped = box.spawnProfd(['top', 'split', '-d', '100ms']);
  await piped.waitFor(/Functions[^]*Functions/);
  await record.stop('SIGTERM');
  await piped.wait();
  assert.match(piped.stderr, /has ended/);
  assert.ok(!piped.stdout.includes('\x1b'));
  assert.match((await box.profd(['top', 'split'], { status: 1 })).stderr, /has ended; try/);
});

test('without perf events top says what it lacks, and the pause engine fills it in', async (t) => {
  const box = sandbox(t);
  const { pid } = box.spawn(BUSY[0], BUSY.slice(1));
  const top = async (...flags) => {
    const [command, ...args] = under('timer', [profdPath, 'top', '-n', '3', '-d', '400ms', '-p', pid, ...flags]);
    return (await box.run(command, args)).stdout;
  };
  assert.match(await top(), /--engine pause/);
  assert.match(await top('--engine', 'pause'), /% +\w+ +split$/m);
  assert.deepEqual(await box.json(['list']), []);
});
