// `record` does not get between its command and the shell, the terminal or signals.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { isRunning } from './lib/daemon.mjs';
import { loadProfile, profdPath, sandbox, until, workload } from './lib/index.mjs';

const env = { PROFD: profdPath, SPLIT: workload('split'), TERM: 'xterm', SHELL: '/bin/bash' };

/** Runs a line of bash on a terminal of its own, which is typed at through the Child's stdin. */
const onTerminal = (box, line) => box.spawn('script', ['-qfec', line, '/dev/null'], { env });

test('closed standard descriptors stay closed for the command, and cost nothing', async (t) => {
  const box = sandbox(t);
  const list = 'for n in 0 1 2; do [ -e /proc/$$/fd/$n ] && open=$open$n; done; echo $open >open';
  writeFileSync(box.path('job.sh'), `${list}; "$SPLIT" 100 >/dev/null`);
  for (const [closing, open] of [['<&-', '12'], ['>&-', '02'], ['2>&-', '01'], ['<&- >&- 2>&-', '']]) {
    await box.run('sh', ['-c', `"$PROFD" record -o out.json -- sh job.sh ${closing}`], { env });
    assert.equal(readFileSync(box.path('open'), 'utf8').trim(), open);
    const { samples } = await loadProfile(box.path('out.json'));
    assert.ok(samples.some(({ frames }) => frames.includes('seventy')), closing);
  }
  const { stderr } = await box.run('sh', ['-c', '"$PROFD" list >&-'], { env, status: 1 });
  assert.match(stderr, /cannot write to standard output/);
});

// Real-time signals queue, so a second copy cannot merge with the first. Signals are passed on in
// the order of their numbers, so the last one shows that profd has dealt with those before it.
const COUNTER = `
import os, signal, sys
last = signal.SIGRTMAX
wanted = {1, 2, 3, 10, 12, 14, 15, 40, last}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
if sys.argv[1] == 'own group':
    os.setpgid(0, 0)
print('ready', flush=True)
while (number := signal.sigwait(wanted)) != last:
    print(int(number), flush=True)
os.execv(sys.argv[2], [sys.argv[2], '100'])`;

for (const [to, group] of [['the group', 'ours'], ['profd', 'ours'], ['the group', 'own group']])
  test(`a signal to ${to} reaches the command (in ${group}) once, and ends nothing`, async (t) => {
    const box = sandbox(t);
    const command = ['python3', '-c', COUNTER, group, workload('split')];
    const run = box.spawnProfd(['record', '-o', 'out.json', '--', ...command]);
    await run.waitFor(/ready/);
    let expected = 'ready\n';
    for (const number of [15, 10, 2, 2, 1, 3, 12, 14, 40, 15]) {
      // Stopped, profd cannot send its copy so soon that the two would merge.
      const holds = to === 'the group' && group === 'ours';
      if (holds) run.kill('SIGSTOP');
      process.kill(to === 'profd' ? run.pid : -run.pid, number);
      expected += `${number}\n`;
      await until(`signal ${number}`, () => run.stdout.length >= expected.length);
      if (holds) run.kill('SIGCONT');
      await until('profd to take it', () =>
        /^ShdPnd:\s+0+$/m.test(readFileSync(`/proc/${run.pid}/status`, 'utf8')),
      );
    }
    process.kill(run.pid, 64);
    assert.equal((await run.wait()).status, 0, `${run}`);
    assert.equal(run.stdout, `${expected}done\n`);
    const { samples } = await loadProfile(box.path('out.json'));
    assert.ok(samples.some(({ frames }) => frames.includes('seventy')));
  });

test('progress leaves the prompt and what is typed at it on the screen', async (t) => {
  const box = sandbox(t);
  const ask = `sh -c 'printf "Sure? "; read answer; printf "no newline"'`;
  const terminal = onTerminal(box, `"$PROFD" record -o out.json -- ${ask}`);
  await terminal.waitFor(/Sure\? /);
  terminal.stdin.write('typed');
  await terminal.waitFor(/typed.*recording: \d+ s/);
  terminal.stdin.write('\n');
  await terminal.wait();
  // eslint-disable-next-line no-control-regex
  const screen = terminal.stdout.replace(/\x1b\]2;[^\x07]*\x07|\x1b\[2[23];2t/g, '');
  assert.match(screen, /^Sure\? typed\r\nno newline(profd: [ -~]*\r\n)+$/);
});

for (const [name, command] of [['record', 'record -o out.json'], ['stat', 'stat']])
  test(`Ctrl-C ends a loop around ${name}`, async (t) => {
    const box = sandbox(t);
    const body = `"$PROFD" ${command} -- sh -c 'echo up; exec cat'`;
    const terminal = onTerminal(box, `for i in 1 2; do ${body}; echo next; exit; done`);
    await terminal.waitFor(/up/);
    terminal.stdin.write('\x03');
    assert.doesNotMatch((await terminal.wait()).stdout, /next/);
    if (name === 'record') await loadProfile(box.path('out.json'));
  });

test('a Ctrl-C that the command handles leaves its status, and the loop, alone', async (t) => {
  const box = sandbox(t);
  const body = `"$PROFD" record -o out.json -- sh -c 'trap "exit 130" INT; echo up; read line'`;
  const terminal = onTerminal(box, `for i in 1; do ${body}; echo "next $?"; done`);
  await terminal.waitFor(/up/);
  terminal.stdin.write('\x03');
  assert.match((await terminal.wait()).stdout, /next 130/);
});

for (const [when, command, ready, prefix] of [
  ['recording', `sh -c 'echo up; exec sleep 600'`, /up/, 'exec'],
  ['serving', 'true', /until Ctrl-C \(--no-serve/, 'exec'],
  ['serving, and no SIGHUP comes', 'true', /until Ctrl-C/, 'exec setsid -w'],
])
  test(`record saves and ends when its terminal goes while ${when}`, async (t) => {
    const box = sandbox(t);
    writeFileSync(box.path('job.sh'), `echo $$ >pid; exec "$PROFD" record -- ${command}`);
    const terminal = onTerminal(box, `${prefix} sh job.sh`);
    await terminal.waitFor(ready);
    const pid = Number(readFileSync(box.path('pid'), 'utf8'));
    box.defer(() => isRunning(pid) && process.kill(pid, 'SIGKILL'));
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
    terminal.kill('SIGKILL');
    await until('profd to end', () => ![pid, ...children].some(isRunning));
    assert.ok(!existsSync(box.socket));
    assert.deepEqual((await box.json(['list'])).map(({ live }) => live), [false]);
  });

test('record does not serve after SIGTERM, or with --no-serve', async (t) => {
  const box = sandbox(t);
  const run = box.spawnProfd(['record', '--', 'sh', '-c', 'echo up; exec cat']);
  await run.waitFor(/up/);
  assert.equal((await run.stop('SIGTERM')).status, 143);
  const script = await box.profd(['record', '--no-serve', '--', 'sh', '-c', 'exit 5'], { status: 5 });
  assert.match(script.stderr, /0 lost: stored; 'profd open' shows it\n$/);
  assert.equal((await box.json(['list'])).length, 2);
});

for (const engine of ['perf', 'timer'])
  test(`the recording ends when record is killed, although its command lives (${engine})`, async (t) => {
    const box = sandbox(t);
    await box.daemon();
    const record = box.spawnProfd(['record', '--engine', engine, '--', workload('split'), '600000']);
    const entry = async () => (await box.json(['list']))[0];
    await until('samples', async () => (await entry())?.samples);
    record.kill('SIGKILL');
    await until('its end', async () => !(await entry()).live);
    assert.ok(isRunning((await entry()).pid));
  });
