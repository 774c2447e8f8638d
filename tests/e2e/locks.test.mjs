// Lock waits, through the hooks and through --locks.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { test } from 'node:test';
import { sandbox, until, workload } from './lib/index.mjs';
import { named, only, printed } from './zones/helpers.mjs';

const pthreadLocks = workload('locks_pthread');

function checkWait({ duration, data, frames }, lock, caller, child) {
  assert.deepEqual([data.lock, data.holder], [lock, printed(child).holder]);
  assert.ok(duration >= 50, `it waited ${duration} ms`);
  assert.equal(frames.at(-1), caller, frames.join());
  assert.notEqual(frames[0], '[truncated]');
}

test('--locks shows each wait with its holder, and nothing for two million free acquires', async (t) => {
  const box = sandbox(t);
  const profile = await box.record([pthreadLocks, 'contend'], ['--locks']);
  const waits = named(profile, 'Lock Wait').sort((a, b) => a.start - b.start);
  assert.equal(waits.length, 2);
  checkWait(waits[0], 'pthread mutex', 'wait_for_mutex', profile.run);
  checkWait(waits[1], 'pthread rwlock (read)', 'wait_to_read', profile.run);

  const statesIn = (name) =>
    profile.samples.filter(({ frames }) => frames.some((each) => name.test(each))).map((s) => s.state);
  assert.ok(statesIn(/cond_timedwait/).includes('Idle'));
  assert.ok(!statesIn(/cond_timedwait/).includes('Lock'));
  assert.ok(statesIn(/^wait_for_mutex$/).includes('Lock'));

  const viewer = await box.viewer(profile.file);
  await viewer.text('thread', 'select', 't-1');
  const shown = await viewer.text('thread', 'markers', '--search', 'Lock Wait', '--list');
  assert.match(shown, new RegExp(`pthread mutex, held by .*${printed(profile.run).holder}`));
});

test('without --locks the preload library records no wait', async (t) => {
  const profile = await sandbox(t).record([pthreadLocks, 'contend'], ['--engine', 'timer']);
  assert.deepEqual(named(profile, 'Lock Wait'), []);
});

test('a wait that never ends is shown as open, with its holder', async (t) => {
  const profile = await sandbox(t).record([pthreadLocks, 'deadlock'], ['--locks']);
  const { data, frames } = only(profile, 'Lock Wait');
  assert.deepEqual([data.open, data.holder], [true, printed(profile.run).holder]);
  assert.equal(frames.at(-1), 'wait_for_mutex');
});

test("a program's own lock shows its wait, and every acquire only where asked", async (t) => {
  const profile = await sandbox(t).record([workload('locks_own')]);
  const waits = named(profile, 'Lock Wait');
  const audited = waits.filter(({ data }) => data.lock === 'audited' && data.uncontended);
  assert.deepEqual([audited.length, waits.length], [5, 6]);
  const contended = waits.find(({ data }) => !data.uncontended);
  checkWait(contended, 'symbol table', 'take_latch', profile.run);
});

test('robust, recursive and error-checking mutexes answer as without profd', async (t) => {
  const box = sandbox(t);
  const bare = await box.run(pthreadLocks, ['kinds']);
  for (const errno of [35, 110, 130, 131]) assert.match(bare.stdout, new RegExp(` = ${errno}\n`));
  const profile = await box.record([pthreadLocks, 'kinds'], ['--locks']);
  assert.equal(profile.run.stdout, bare.stdout);
  assert.equal(named(profile, 'Lock Wait').length, 6, 'the timed waits, and no failed call');
});

test('Node runs unharmed under --locks', async (t) => {
  const script = `
    const pack = require('util').promisify(require('zlib').gzip);
    const jobs = Array.from({ length: 2000 }, (_, i) => pack(Buffer.alloc(4096, i)));
    Promise.all(jobs).then((all) => console.log(all.length));`;
  const { run } = await sandbox(t).record([process.execPath, '-e', script], ['--locks']);
  assert.equal(run.stdout, '2000\n');
});

test('redis, whose allocator takes pthread locks, runs unharmed under --locks', async (t) => {
  const box = sandbox(t);
  const socket = box.path('redis');
  const server = ['redis-server', '--port', 0, '--unixsocket', socket];
  const record = box.spawnProfd(['record', '--locks', '-o', 'redis.json', '--', ...server]);
  await until('redis to listen', () => existsSync(socket));
  await box.run('redis-benchmark', ['-s', socket, '-q', '-n', 5000, '-t', 'incr']);
  const cli = (...words) => box.run('redis-cli', ['-s', socket, ...words]);
  assert.equal((await cli('get', 'counter:__rand_int__')).stdout, '5000\n');
  await cli('shutdown', 'nosave');
  assert.equal((await record.wait()).status, 0, `${record}`);
});

test('in a pid namespace, waits, holders and skipped threads keep to the right thread', async (t) => {
  const box = sandbox(t);
  const apart = ['unshare', '--map-current-user', '--pid', '--fork'];
  // As a container's manager does, this has ordinary children first.
  const manage = `import ctypes, subprocess, sys
subprocess.run(["sleep", "0.02"])
assert ctypes.CDLL(None).unshare(0x20000000) == 0  # CLONE_NEWPID
subprocess.run(sys.argv[1:])`;
  const manager = ['unshare', '--map-current-user', '--keep-caps', '/usr/bin/python3', '-c', manage];
  for (const starter of [apart, manager]) {
    const profile = await box.record([...starter, workload('locks_own')]);
    const waiter = profile.threads.find((thread) => named(thread, 'Lock Wait').length === 1);
    assert.ok(waiter.samples.length > 0);
    assert.equal(only(waiter, 'Lock Wait').data.holder, waiter.pid);
  }

  const { threads } = await box.record([...apart, workload('zones'), 'skip']);
  assert.ok(threads.every(({ isMain }) => isMain));
});

test('PROFD_LOCKS=all records the acquires that did not wait, too', async (t) => {
  const env = { PROFD_LOCKS: ' All\r' };
  const profile = await sandbox(t).record([pthreadLocks, 'deadlock'], ['--locks'], { env });
  const waits = named(profile, 'Lock Wait').map(({ data }) => data);
  const { address } = waits.find(({ open }) => open);
  assert.equal(waits.filter((each) => each.address === address && each.uncontended).length, 1);
});
