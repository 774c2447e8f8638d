// A client that ships: dormant, without a daemon, with one that stalls, and when its host dies.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { test } from 'node:test';
import { startHost } from './lib/host.mjs';
import { sandbox, until, workload } from './lib/index.mjs';
import { stalledListener } from './lib/listener.mjs';
import * as s from './lib/sampling.mjs';

const samplesStored = async (box) => (await box.json(['list']))[0]?.samples ?? 0;
const moreSamples = async (box) => {
  const before = await samplesStored(box);
  await until('more samples', async () => (await samplesStored(box)) > before + 100);
};
const notes = (profile) => profile.markers.map(({ data }) => data?.text ?? '').join('\n');

for (const engine of s.ENGINES) {
  test(`attach wakes a dormant client and gets its zones, with ${engine}`, async (t) => {
    const box = sandbox(t);
    await box.daemon();
    const host = await startHost(box, { PROFD_DORMANT: '1' }, engine);
    await host.work(100);
    assert.deepEqual(await box.json(['list']), []);

    for (let visit = 0; visit < 2; visit++) {
      const attach = await s.attachWith(box, engine, host.pid);
      await moreSamples(box);
      await host.work(300);
      attach.kill('SIGINT');
      const profile = await attach.finish();
      assert.equal(profile.threads.length, 1);
      assert.ok(s.below(profile.samples, 'serve_request').length > 200);
      assert.ok(s.named(profile.markers, 'request').length > 20);
    }
    assert.equal((await s.finished(box)).length, 2);
  });
}

test('attach --no-waits wakes a dormant client too', async (t) => {
  const box = sandbox(t);
  await box.daemon();
  const host = await startHost(box, { PROFD_DORMANT: '1' }, 'timer');
  const attach = await s.attachWith(box, 'timer', host.pid, ['--no-waits']);
  await moreSamples(box);
  await host.work(300);
  attach.kill('SIGINT');
  assert.ok(s.below((await attach.finish()).samples, 'serve_request').length > 200);
});

test('attaching to a client that is sampling starts no second sampler', async (t) => {
  const box = sandbox(t);
  await box.daemon();
  const host = await startHost(box);
  await moreSamples(box);
  const [own] = await box.json(['list']);
  const attached = await (await s.attachWith(box, 'perf', host.pid, ['-d', '600ms'])).finish();
  assert.ok(s.named(attached.markers, 'request').length > 0);
  await until('its own recording to go on', async () =>
    /attach.* had the process/.test(notes(await box.export([own.id]))),
  );
});

test('a client connects when a daemon appears, reconnects, and shows the gap', async (t) => {
  const box = sandbox(t);
  const host = await startHost(box);
  const first = await box.daemon();
  await moreSamples(box);
  await first.stop('SIGKILL');
  await host.work(300);
  await box.daemon();
  await moreSamples(box);
  host.stdin.end();

  assert.equal((await s.finished(box)).length, 1);
  const profile = await box.export();
  const gap = profile.markers.find(({ data }) => /daemon was away/.test(data?.text));
  assert.ok(gap.duration > 300);
  for (const isOnSide of [(time) => time < gap.start + 250, (time) => time > gap.end]) {
    assert.ok(s.below(profile.samples, 'serve_request').some(({ time }) => isOnSide(time)));
    assert.ok(s.named(profile.markers, 'request').some(({ start }) => isOnSide(start)));
  }
});

test('attach carries on after the daemon restarts', async (t) => {
  const box = sandbox(t);
  const first = await box.daemon();
  const target = box.spawn(workload('split'), ['60000']);
  const attach = await s.attachWith(box, 'perf', target.pid);
  await moreSamples(box);
  await first.stop('SIGKILL');
  await box.daemon();
  await moreSamples(box);
  attach.kill('SIGINT');
  const profile = await attach.finish();
  assert.match(notes(profile), /daemon was away/);
  assert.ok(s.below(profile.samples.slice(-50), 'split').length > 0);
});

test('a stalled daemon costs samples, which are counted, and never the host', async (t) => {
  const box = sandbox(t);
  const listener = await stalledListener(box);
  const host = await startHost(box, { PROFD_SOCKET: listener.path, PROFD_RATE: '10000' });
  const { addedKib } = await host.work(1500);
  assert.ok(addedKib < 3 * 1024 + 2052 * cpus().length, `${addedKib} KiB`);
  const counted = listener.drain();
  await host.work(100);
  host.stdin.end();
  const { sent, lost, taken } = await counted;
  assert.ok(lost > 1000);
  assert.equal(sent + lost, taken);
  s.assertNear(
    taken / 10,
    JSON.parse(host.stdout.trim().split('\n').at(-1)).cpu,
    250,
    'the samples taken',
  );
});

test('time that was lost shows as [lost], and the rest still adds up', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  const host = await startHost(box, { PROFD_RATE: '10000' });
  daemon.kill('SIGSTOP');
  await host.work(1500);
  daemon.kill('SIGCONT');
  const { cpu } = await host.work(300);
  host.stdin.end();
  assert.ok((await s.finished(box))[0].lost > 1000);
  const profile = await box.export();
  assert.ok(s.below(profile.samples, '[lost]').length > 1000);
  s.assertNear(s.running(profile.samples).length / 10, cpu, 0.05 * cpu, 'running');
});

test('a stalled daemon cannot hold up profd_stop', async (t) => {
  const box = sandbox(t);
  const listener = await stalledListener(box);
  const host = await startHost(box, { PROFD_SOCKET: listener.path, PROFD_RATE: '10000' });
  await host.work(500);
  assert.equal(readdirSync(`/proc/${host.pid}/task`).length, 3);
  host.stdin.end();
  assert.equal((await host.wait()).status, 0);
  await listener.drain();
});

const crashes = (signal) => [workload('host_lives'), 'crashes', signal, '300'];

test('record keeps the last moments of a crash, and says how it ended', async (t) => {
  const profile = await s.recordWith(sandbox(t), 'perf', crashes('11'), { status: 139 });
  assert.match(notes(profile), /SIGSEGV/);
  const runs = s.named(profile.markers, 'Thread Running');
  assert.ok(s.sum(runs, ({ data }) => data.cpu_time) > 298);
  s.assertRan(profile, 'host_work', 300);
});

test('a client whose host is killed loses only its last moments', async (t) => {
  const profile = await s.sampleInside(sandbox(t), 'perf', crashes('9'), s.preload, 137);
  assert.match(notes(profile), /SIGKILL|vanished/);
  // 20 ms, unless the sampler's thread is itself kept waiting for a CPU.
  assert.ok(s.running(profile.samples).length > 250);
});

test('attach says how a target ended that is killed', async (t) => {
  const box = sandbox(t);
  const target = box.spawn(workload('split'), ['60000']);
  const attach = await s.attachWith(box, 'perf', target.pid);
  await moreSamples(box);
  target.kill('SIGABRT');
  assert.match(notes(await attach.finish()), /SIGABRT|ended/);
});
