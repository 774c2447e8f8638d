// What each thread waited for and on whom, deadlocks, and the critical path.
import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { release } from 'node:os';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { sandbox, until, workload } from './lib/index.mjs';
import * as s from './lib/sampling.mjs';

const kinds = workload('waits_kinds');
const locks = workload('waits_locks');
const report = (box, ...args) => box.json(['report', '-n', '200', ...args]);
const longestOf = (waits, thread) =>
  waits.filter(({ name }) => name === thread).sort((a, b) => b.total_ms - a.total_ms)[0];

/** The report of a live recording, once `isReady` holds for it. */
const untilReport = (box, isReady) =>
  until(`${isReady} of the report`, async () => {
    const found = (await box.json(['list'])).length && (await report(box));
    return found && isReady(found) && found;
  });

/** By the name of the thread: the kind, the object and the peer. */
const expectedWaits = (port) => ({
  mutex: ['lock', 'ledger_mutex', 'waits_kinds'],
  'heap mutex': ['lock', /^0x[\da-f]+$/, 'waits_kinds'],
  robust: ['lock', 'robust_mutex', 'waits_kinds'],
  inheriting: ['lock', 'inheriting_mutex', 'waits_kinds'],
  reader: ['lock', 'index_rwlock', 'waits_kinds'],
  writer: ['lock', 'index_rwlock', 'waits_kinds'],
  hash_join: ['lock', 'own_lock'],
  futex: ['futex', 'own_event'],
  condition: ['condition', 'work_arrived'],
  join: ['join', '', 'sleep'],
  child: ['child', '', 'helper'],
  pipe: ['pipe', /^pipe:\[\d+\]$/, 'helper'],
  'full pipe': ['pipe', /^pipe:\[\d+\]$/, 'helper'],
  fifo: ['pipe', /\/fifo .\[2J<b>$/],
  unix: ['socket', 'Unix to service', 'helper'],
  tcp: ['socket', `TCP to 127.0.0.1:${port}`, 'helper'],
  accept: ['socket', `TCP at 127.0.0.1:${port}`],
  terminal: ['file', /^\/dev\/pts\/\d+$/],
  open: ['file', 'unopened'],
  flock: ['file lock', /\/flocked$/, 'helper'],
  lockf: ['file lock', /\/ranged$/, 'helper'],
  poll: ['poll', new RegExp(`^pipe:\\[\\d+\\], TCP to 127.0.0.1:${port}$`)],
  select: ['poll', 'Unix to service', 'helper'],
  epoll: ['poll', `TCP at 127.0.0.1:${port}`],
  sleep: ['timer', ''],
  timerfd: ['timer', '[timerfd]'],
  'empty poll': ['timer', ''],
  signal: ['signal', ''],
  stopped: ['stopped', ''],
});

function wrongWaits(waits, port) {
  return Object.entries(expectedWaits(port)).flatMap(([thread, [kind, what, peer]]) => {
    const wait = longestOf(waits, thread);
    const isRight =
      wait?.kind === kind &&
      wait.state === (kind.endsWith('lock') ? 'Lock' : 'Idle') &&
      (what.test?.(wait.what) ?? wait.what === what) &&
      wait.peer?.name === peer;
    return isRight ? [] : [{ thread, ...wait }];
  });
}

for (const engine of s.ENGINES)
  describe(`where the engine would be ${engine}`, () => {
    test('each kind of wait has its object and its peer', async (t) => {
      const box = sandbox(t);
      await box.daemon();
      const target = box.spawn(kinds, ['all']);
      const [, port] = await target.waitFor(/port (\d+)\nready/);
      const attach = await s.attachWith(box, engine, target.pid);
      await untilReport(box, ({ waits, to_ms }) => !wrongWaits(waits, port).length || to_ms > 20_000);
      attach.kill('SIGINT');
      const profile = await attach.finish();

      const { waits, deadlocks } = await report(box);
      assert.deepEqual(wrongWaits(waits, port), []);
      assert.deepEqual(deadlocks, []);
      assert.equal(longestOf(waits, 'pipe').peer_was[0].kind, 'timer');
      assert.ok(!(await box.profd(['report', '-n', '200'])).stdout.includes('\x1b'));
      const { data } = s.named(profile.markers, 'Thread Suspended').find(({ data }) => data.what === 'ledger_mutex');
      assert.deepEqual([data.kind, data.peer], ['lock', target.pid]);
    });

    test('attach prints a deadlock with its locks, their holders and the stacks', async (t) => {
      const box = sandbox(t);
      const target = box.spawn(locks, ['mutexes']);
      await target.waitFor(/ready/);
      const { run } = await (await s.attachWith(box, engine, target.pid, ['-d', '1s'])).finish();

      for (const text of [run.stderr, (await box.profd(['report'])).stdout]) {
        assert.match(text, /teller-1 \(\d+\) waits for lock savings, held by teller-2 .*\n.* < deposit/);
        assert.match(text, /teller-2 \(\d+\) waits for lock checking, held by teller-1 .*\n.* < withdraw/);
        assert.match(text, /reader +\d+ +pipe +pipe:\[\d+\]\n.* < read_command/);
      }
      assert.match(run.stderr, /^profd: a deadlock in recording \w+, /m);
      assert.match((await box.profd(['report'])).stdout, /^A deadlock of 2 threads/);
      const { deadlocks } = await report(box, '--last', '100ms');
      assert.equal(deadlocks.length, 1);
      assert.deepEqual(deadlocks[0].map(({ holder }) => holder).reverse(), deadlocks[0].map(({ tid }) => tid));
    });

    test('a crowd that waits behind a deadlock does not hide it', async (t) => {
      const box = sandbox(t);
      await box.daemon();
      const target = box.spawn(locks, ['mutexes', '1000']);
      await target.waitFor(/ready/);
      await s.attachWith(box, engine, target.pid);
      const { deadlocks, waits } = await untilReport(box, (found) => found.deadlocks.length && found.waits[0].threads === 1000);
      assert.deepEqual(deadlocks.map((cycle) => cycle.length), [2]);
      assert.equal(waits[0].peer.name, 'teller-2');
    });

    test('a child has its exit status, and its command line as it last was', async (t) => {
      const box = sandbox(t);
      const retitle = `perl -e '$0 = "worker: first"; sleep 1; $0 = "worker: second"; select undef, undef, undef, 1.2; exit 7'`;
      await s.recordWith(box, engine, ['sh', '-c', `sh -c 'sleep 0.2; kill -USR1 $$' & ${retitle}; exec sleep 0.1`]);
      const { processes } = await report(box);
      const [killed, worker] = [/^sh -c sleep/, /^worker/].map((like) => processes.find(({ command }) => like.test(command)));
      assert.equal(worker.command, 'worker: second');
      assert.equal(worker.parent_pid, processes[0].pid);
      assert.ok(worker.peak_bytes > 1e6);
      // Older kernels forget as soon as the parent has reaped it.
      const remembers = release().localeCompare('6.15', 'en', { numeric: true }) >= 0;
      for (const [{ status }, expected] of [[worker, 7], [killed, 138]])
        assert.equal(status ?? (remembers ? null : expected), expected);
      assert.match((await box.profd(['report'])).stdout, /^Processes\n[^]* {4}worker: second\n/m);
    });

    test('busy locks, and a cycle with a time limit, are no deadlock', async (t) => {
      const box = sandbox(t);
      await s.recordWith(box, engine, [locks, 'healthy']);
      const { deadlocks, waits } = await report(box);
      assert.deepEqual(deadlocks, []);
      for (const name of ['limited', 'turns'])
        assert.ok(waits.some((wait) => wait.name === name && wait.kind === 'lock' && wait.peer), name);
    });

    test('a wait is split where its lock changes hands', async (t) => {
      const box = sandbox(t);
      await s.recordWith(box, engine, [locks, 'handover'], { flags: ['--locks'] });
      const { waits, locks: [lock] } = await report(box, '--thread', 'victim');

      const [guilty, innocent] = waits.filter(({ kind }) => kind === 'lock');
      assert.deepEqual([guilty.peer.name, innocent.peer.name], ['hog', 'waits_locks']);
      s.assertNear(guilty.total_ms, 600, 100, 'the wait on the second holder');
      assert.ok(guilty.peer_was[0].stack.includes('guilty_work'));
      assert.ok(innocent.peer_was[0].stack.includes('innocent_nap'));
      assert.deepEqual([lock.holders[0].name, lock.holder_was[0].name], ['hog', 'hog']);
      assert.ok(lock.holder_was[0].stack.includes('guilty_work'));
    });

    test('the critical path of a build is its longest chain, and not its busiest job', async (t) => {
      const box = sandbox(t);
      const rules = ['all: c busy', 'a: ; sleep 0.6', 'b: a ; sleep 0.5', 'c: b ; sleep 0.7',
        "busy: ; timeout 1.3 sh -c 'while :; do :; done' || true"];
      writeFileSync(box.path('Makefile'), rules.join('\n'));
      await s.recordWith(box, engine, ['make', '-j2']);
      const { critical_path: path, processes, programs } = await report(box);

      const chain = path.filter(({ name }) => name !== 'make');
      assert.deepEqual(chain.map(({ command }) => command), ['sleep 0.6', 'sleep 0.5', 'sleep 0.7']);
      const sleeps = programs.find(({ name }) => name === 'sleep');
      assert.equal(sleeps.processes, 3);
      s.assertNear(s.sum(chain, ({ ms }) => ms), sleeps.wall_ms, 0.05 * sleeps.wall_ms, 'the chain');
      s.assertNear(s.sum(path, ({ ms }) => ms), processes[0].wall_ms, 5, 'the whole path');
      assert.equal(chain[0].did[0].kind, 'timer');
      assert.match((await box.profd(['report'])).stdout, /Critical path[^]*sleep 0.6[^]*sleep 0.5[^]*sleep 0.7/);
    });
  });

for (const [mode, expected] of [['files', ['file lock', 'file lock']], ['unread', ['child', 'pipe']]])
  test(`a deadlock across processes, of ${expected.join(' and ')}, is a trigger`, async (t) => {
    const box = sandbox(t);
    await box.daemon();
    const target = box.spawn(locks, [mode]);
    await target.waitFor(/ready/);
    await s.attachWith(box, 'perf', target.pid);
    const { deadlocks, triggers } = await untilReport(box, ({ deadlocks }) => deadlocks.length);

    assert.deepEqual(deadlocks[0].map(({ kind }) => kind).sort(), expected);
    assert.equal(new Set(deadlocks[0].map(({ pid }) => pid)).size, 2);
    assert.match(triggers[0].reason, /^deadlock: /);
  });

test('a deadlock pins the recording of a client that samples itself', async (t) => {
  const box = sandbox(t);
  await box.daemon();
  box.spawn(locks, ['mutexes'], { env: s.preload });
  await untilReport(box, ({ deadlocks }) => deadlocks.length);
  await until('a trigger', async () => (await box.json(['list']))[0].triggers.length);
  assert.match((await report(box)).triggers[0].reason, /^deadlock: teller-\d waits for teller-\d, at (savings|checking)$/);
});

test('with --locks, waits that are too short to catch are Lock too', async (t) => {
  const box = sandbox(t);
  await box.record([locks, 'brief'], ['--locks']);
  const { states } = (await report(box)).threads.find(({ name }) => name === 'only-locks');
  assert.ok(states.idle < states.lock / 20, JSON.stringify(states));
});

test('a sync waits for the disk', async (t) => {
  const box = sandbox(t);
  // /tmp may be in memory.
  const cwd = mkdtempSync('/var/tmp/profd-test-');
  box.defer(() => rmSync(cwd, { recursive: true }));
  await box.record([kinds, 'disk'], [], { cwd });
  const disk = (await report(box)).waits.find(({ stack }) => stack.some((name) => /fsync/.test(name)));
  assert.deepEqual([disk.kind, disk.what], ['disk', join(cwd, 'journal')]);
});

test('threads that only ever idled come last, and a kind is a subcategory and a label', async (t) => {
  const box = sandbox(t);
  const profile = await box.record([kinds, 'pool']);
  const { sleeps, waits } = await report(box);
  for (const rows of [sleeps, waits]) {
    assert.ok(rows[0].stack.includes('nap_between_jobs'));
    assert.ok(rows.some(({ threads, total_ms }) => threads > 1 && total_ms > rows[0].total_ms));
  }

  const { meta, threads } = JSON.parse(readFileSync(profile.file, 'utf8'));
  const { schema, data } = threads[0].frameTable;
  const subcategories = data.map((row) => meta.categories[row[schema.category]].subcategories[row[schema.subcategory]]);
  assert.ok(subcategories.includes('timer'));
  await box.profd(['export', '-o', 'pool.pb.gz']);
  const { stdout } = await box.run('go', ['tool', 'pprof', '-sample_index=wall', '-tags', 'pool.pb.gz']);
  assert.match(stdout, /wait:.*\n.*: signal\n.*: timer\n/);
});

test('with more jobs than slots, the critical path is in the jobs and not in make', async (t) => {
  const box = sandbox(t);
  writeFileSync(box.path('Makefile'), 'all: 1 2 3 4 5 6 7 8\n1 2 3 4 5 6 7 8: ; sleep 0.2$@\n');
  await box.record(['make', '-j2']);
  const jobs = (await report(box)).critical_path.filter(({ name }) => name === 'sleep');
  assert.equal(jobs.length, 4, JSON.stringify(jobs));
});

test('the critical path of a pipeline goes to its slow stage', async (t) => {
  const box = sandbox(t);
  await box.record(['sh', '-c', 'sleep 0.8 | cat | wc -c']);
  const [longest] = (await report(box)).critical_path.sort((a, b) => b.ms - a.ms);
  assert.equal(longest.command, 'sleep 0.8');
  assert.ok(longest.ms > 600, `${longest.ms} ms`);
});

test("a report leads from psql to its backend, which waits for a row's lock", async (t) => {
  const box = sandbox(t);
  const bin = `/usr/lib/postgresql/${readdirSync('/usr/lib/postgresql').sort().at(-1)}/bin`;
  const env = { PGDATA: box.path('cluster'), PGHOST: box.dir, PGDATABASE: 'postgres', LC_ALL: 'C' };
  await box.run(`${bin}/initdb`, ['--no-sync', '--auth=trust'], { env });
  const server = box.spawn(`${bin}/postgres`, ['-k', box.dir, '-h', '', '-F'], { env });
  box.defer(() => server.stop('SIGQUIT'));
  await server.waitFor(/ready to accept/);
  const psql = (...args) => box.spawn(`${bin}/psql`, ['-XAt', ...args], { env });
  const holder = psql();
  holder.stdin.write('create table t as select 1 as n; begin; update t set n = 2;\n');
  await holder.waitFor(/UPDATE 1/);
  const client = psql('-c', 'select pg_backend_pid()', '-c', 'update t set n = 3');
  const backend = Number((await client.waitFor(/^\d+$/m))[0]);
  await until('it to block', () => /waiting/.test(readFileSync(`/proc/${backend}/cmdline`, 'utf8')));

  for (const engine of s.ENGINES) {
    await (await s.attachWith(box, engine, server.pid, ['-d', '700ms', client.pid])).finish();
    const { waits, processes, critical_path: path } = await report(box);
    const wait = longestOf(waits, 'psql');
    assert.match(wait.what, /^Unix to .*\.s\.PGSQL\.5432$/);
    assert.equal(wait.peer.pid, backend);
    assert.equal(wait.peer_was[0].state, 'Lock');
    assert.ok(wait.peer_was[0].stack.includes('ProcSleep'));
    assert.match(processes.find(({ pid }) => pid === backend).command, /^postgres: .* UPDATE waiting$/);
    assert.equal(path.sort((a, b) => b.ms - a.ms)[0].pid, backend);
    assert.match((await box.profd(['report'])).stdout, new RegExp(`on postgres \\(${backend}\\)\n +\\d+% Lock in `));
  }
});

test('attach takes pids as pgrep prints them, and lasts until the last has ended', async (t) => {
  const box = sandbox(t);
  const [first, second] = [box.spawn('cat'), box.spawn('sh', ['-c', 'exec 3<&0; cat <&3 & echo $!; wait'])];
  const child = Number((await second.waitFor(/^\d+$/m))[0]);
  const attach = await s.attachWith(box, 'perf', `${first.pid}\n${child},${second.pid}\n`);
  first.stdin.end();
  await first.wait();
  await box.run('sleep', ['0.3']);
  second.stdin.end();
  await attach.finish();

  const { processes } = await report(box);
  assert.deepEqual(processes.map(({ pid }) => pid), [first.pid, second.pid, child]);
  assert.ok(processes[1].wall_ms > processes[0].wall_ms + 200);
});

test('--no-waits stores no path and no peer', async (t) => {
  const box = sandbox(t);
  await box.record(['sh', '-c', 'sleep 0.2 | cat'], ['--no-waits']);
  const { waits } = await report(box);
  assert.equal(longestOf(waits, 'sleep').kind, 'timer');
  assert.deepEqual([longestOf(waits, 'cat').what, longestOf(waits, 'cat').peer], ['', null]);
});

test("the JVM's monitors are Lock, and the threads that its exit ends are on no path", async (t) => {
  const box = sandbox(t);
  await box.run('javac', ['-Xlint:all', '-Werror', '-d', '.', s.workloadSource('runtimes/Monitors.java')]);
  await box.record(['java', 'Monitors']);
  const { threads, critical_path: path } = await report(box);
  const statesOf = (thread) => threads.find(({ name }) => name === thread).states;

  assert.ok(statesOf('entering').lock > 300 && statesOf('entering').idle < 100);
  assert.ok(statesOf('waiting').idle > 300 && statesOf('waiting').lock < 100);
  assert.equal(path.sort((a, b) => b.ms - a.ms)[0].name, 'java');
});
