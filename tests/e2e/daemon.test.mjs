// How the daemon starts, and how it treats its clients, good and bad.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  descriptorCount, entryOf, rawClient, scheduling, spawnSynthetic, synthetic, untilEntry,
  wireHeader, wireHello,
} from './lib/daemon.mjs';
import { loadProfile, profdPath, sandbox, sanitizer, until } from './lib/index.mjs';

async function refusal(box, args, env) {
  const { stderr } = await box.profd(['serve', ...args], { status: 1, env });
  assert.match(stderr, /^profd: [^\n]*\n$/);
  return stderr;
}

test('a second daemon and a busy port get one line each, and harm nothing', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  assert.match(await refusal(box, []), /already running on .*PROFD_SOCKET/);
  const env = { PROFD_SOCKET: box.path('other/socket') };
  assert.match(await refusal(box, ['--port', daemon.port], env), /already in use.*--port/);
  assert.ok(!existsSync(env.PROFD_SOCKET));
  assert.equal((await entryOf(daemon, (await synthetic(box)).id)).samples, 1000);
});

test('a socket path or a data folder that cannot work is explained', async (t) => {
  const box = sandbox(t);
  const long = box.path('x'.repeat(108));
  assert.match(await refusal(box, [], { PROFD_SOCKET: long }), /too long.*107 bytes/);
  writeFileSync(box.path('notes'), 'precious');
  assert.match(await refusal(box, [], { PROFD_SOCKET: box.path('notes') }), /not a socket/);
  assert.match(await refusal(box, [], { PROFD_DATA_DIR: box.path('notes') }), /PROFD_DATA_DIR/);
  assert.equal(readFileSync(box.path('notes'), 'utf8'), 'precious');
  assert.match(await refusal(box, [], { PROFD_VIEWER_URL: 'localhost' }), /PROFD_VIEWER_URL/);
  assert.match(await refusal(box, ['--listen', 'everywhere']), /give an IP address/);
});

test('after a kill the stale socket is replaced, links hold, and the recording goes on', async (t) => {
  const box = sandbox(t);
  const first = await box.daemon();
  const client = spawnSynthetic(box, { id: 'long', seconds: 600, realtime: true });
  const before = await untilEntry(first, 'long', ({ samples }) => samples >= 300);
  await first.stop('SIGKILL');
  await client.wait();
  assert.ok(existsSync(box.socket));

  const second = await box.daemon();
  assert.equal(second.url, first.url);
  const after = await entryOf(second, 'long');
  assert.ok(!after.live && after.samples >= before.samples);
  const kept = (await loadProfile(before.profile_url)).samples.length;
  assert.ok(kept >= before.samples);
  await synthetic(box, { id: 'long' });
  assert.equal((await entryOf(second, 'long')).samples, after.samples + 1000);
  assert.ok((await loadProfile(before.profile_url)).samples.length >= kept + 1000);
});

test('a daemon that is told to stop first stores what it was sent', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  daemon.kill('SIGSTOP');
  await spawnSynthetic(box, { seconds: 0.02, hold: true }).waitFor(/sent_ms/);
  daemon.kill('SIGTERM');
  assert.equal((await daemon.stop('SIGCONT')).status, 0);
  const [entry] = await box.json(['list']);
  assert.deepEqual([entry.samples, entry.triggers], [20, []]);
  assert.ok((await box.export()).samples.every(({ frames }) => frames.includes('main')));
  assert.ok(!existsSync(box.socket));
});

test('a socket from a service manager is used, and left in place', async (t) => {
  const box = sandbox(t);
  mkdirSync(box.path('run'), 0o700);
  const activate = `
import os, socket, sys
listener = socket.socket(socket.AF_UNIX)
listener.bind(os.environ.pop('PROFD_SOCKET'))
listener.listen()
os.dup2(listener.fileno(), 3)
os.set_inheritable(3, True)
os.execve(sys.argv[1], sys.argv[1:], dict(os.environ, LISTEN_FDS='1', LISTEN_PID=str(os.getpid())))`;
  const daemon = box.spawn('python3', ['-c', activate, profdPath]);
  await daemon.waitFor(/serving http/);
  assert.equal((await synthetic(box)).samples, 1000);
  assert.equal((await daemon.stop('SIGTERM')).status, 0);
  assert.ok(existsSync(box.socket));
});

test('a malformed record ends that connection with one line, and what it sent stays', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  const good = spawnSynthetic(box, { id: 'good', hold: true });
  await untilEntry(daemon, 'good', ({ samples }) => samples === 1000);
  const note = Buffer.concat([wireHeader(32, 15, 24), Buffer.alloc(16), Buffer.from('sent ok\0')]);
  note.writeBigUInt64LE(process.hrtime.bigint(), 8);

  const cases = [
    [[Buffer.from('GET / HTTP/1.1\r\nHost: localhost\r\n\r\n')], /does not speak/],
    [[wireHello('new', { version: 99 })], /version 99.*upgrade/],
    [[wireHello('../up')], /recording ID/],
    [[wireHello('odd', { role: 9 })], /role 9/],
    [[wireHello('x', { role: 3 }), wireHeader(1 << 20, 96, 8)], /control record/],
    [[wireHello('good'), note, wireHeader(0xfffffff8, 8)], /claims 4294967288 bytes/],
    [[wireHello('good'), wireHeader(8, 8)], /shorter than/],
  ];
  for (const [buffers, expected] of cases) {
    await (await rawClient(box, ...buffers)).hungUp;
    await daemon.waitFor(expected);
  }
  assert.equal(daemon.stderr.match(/dropped a connection/g).length, cases.length);
  good.stdin.end();
  assert.equal((await good.wait()).status, 0);
  assert.deepEqual((await box.json(['list'])).map(({ id }) => id), ['good']);
  assert.match(JSON.stringify(await box.json(['report'])), /sent ok/);
});

test('zones cannot start a recording, and a sampler that left silently is waited for', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  const zones = await rawClient(box, wireHello('nobody', { role: 2 }));
  const sampler = await rawClient(box, wireHello('execs'));
  await untilEntry(daemon, 'execs', ({ live }) => live);
  const left = Date.now();
  sampler.end();
  await untilEntry(daemon, 'execs', ({ live }) => !live);
  assert.ok(Date.now() - left >= 900);
  await zones.hungUp;
  assert.equal(await entryOf(daemon, 'nobody'), undefined);
});

test('floods and stalled clients do not starve another, and leave nothing open', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  await synthetic(box);
  const descriptors = descriptorCount(daemon.pid);
  const floods = Array.from({ length: 8 }, (_, index) =>
    spawnSynthetic(box, { id: `flood${index}`, seconds: 1e7, threads: 8 }),
  );
  const stalled = [
    await rawClient(box),
    await rawClient(box, wireHello('half').subarray(0, 50)),
    await rawClient(box, wireHello('quiet'), wireHeader(4096, 8)),
  ];
  for (const index of floods.keys()) await untilEntry(daemon, `flood${index}`, (e) => e.samples);

  await synthetic(box, { id: 'modest' });
  assert.equal((await entryOf(daemon, 'modest')).samples, 1000);
  assert.ok(floods.every(({ status }) => status === undefined));
  await Promise.all(floods.map((flood) => flood.stop('SIGKILL')));
  stalled.forEach((socket) => socket.destroy());
  await until('descriptors to close', () => descriptorCount(daemon.pid) <= descriptors);
});

// ThreadSanitizer's own thread wakes ten times a second.
if (sanitizer !== 'thread')
  test('an idle daemon does not wake, even with a silent client', async (t) => {
    const box = sandbox(t);
    const daemon = await box.daemon(['--retain', '1h']);
    await synthetic(box);
    spawnSynthetic(box, { id: 'silent', hold: true });
    await untilEntry(daemon, 'silent', ({ samples }) => samples === 1000);
    const turnsDuring = async (ms) => {
      const before = scheduling(daemon.pid).turns;
      await sleep(ms);
      return scheduling(daemon.pid).turns - before;
    };
    await until('a quiet spell', async () => (await turnsDuring(1500)) === 0, 20_000);
  });

test('of several `record -o` with no daemon, none suffers when another ends first', async (t) => {
  const box = sandbox(t);
  const start = async (name, flags) => {
    const command = ['sh', '-c', 'echo up; read line'];
    const child = box.spawnProfd(['record', '--name', name, ...flags, '--', ...command]);
    await child.waitFor(/^up$/m);
    return child;
  };
  const finish = (child) => (child.stdin.end('\n'), child);
  const first = await start('first', ['-o', 'first.json']);
  const serving = await start('serving', []);
  const second = await start('second', ['-o', 'second.json']);
  const guest = await start('guest', []);

  assert.equal((await finish(first).wait()).status, 0);
  await finish(serving).waitFor(/until Ctrl-C/);
  serving.kill('SIGINT');
  await serving.waitFor(/waiting for it/);
  assert.equal((await finish(guest).wait()).status, 0);
  assert.equal((await serving.wait()).status, 0);
  assert.equal((await finish(second).wait()).status, 0);

  for (const name of ['first.json', 'second.json'])
    assert.ok((await loadProfile(box.path(name))).samples.length > 0);
  const entries = await box.json(['list']);
  assert.deepEqual(entries.map(({ name }) => name), ['guest', 'second', 'serving', 'first']);
  assert.deepEqual(readdirSync(box.path('run')), ['socket.lock']);
});
