// A daemon that is stopped for half a minute, and hosts that are killed: what the client does.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { startHost } from '../e2e/lib/host.mjs';
import { sandbox, workload } from '../e2e/lib/index.mjs';
import * as s from '../e2e/lib/sampling.mjs';

test("with the daemon stopped for 30 s the host's latency and memory stay flat", async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  const host = await startHost(box);
  const every = async (ms) => (await sleep(ms), host.ask());
  await every(1000);
  const before = await every(5000);

  daemon.kill('SIGSTOP');
  const stopped = [];
  for (let part = 0; part < 6; part++) stopped.push(await every(5000));
  daemon.kill('SIGCONT');
  const { cpu } = await every(1000);
  host.stdin.end();
  const [{ samples, lost }] = await s.finished(box);

  const column = (key) => stopped.map((each) => each[key]).join(', ');
  t.diagnostic(`longest 2 ms request in each 5 s: ${before.longest} before; ${column('longest')}`);
  t.diagnostic(`KiB added to the host: ${before.addedKib} before; ${column('addedKib')}`);
  t.diagnostic(`${samples} samples stored and ${lost} lost, in ${cpu} ms of CPU time`);
  assert.ok(
    stopped.every(({ longest }) => longest < 1000),
    'it never waits for the daemon',
  );
  assert.ok(stopped[5].addedKib < 8 * 1024);
  assert.ok(stopped[5].addedKib - stopped[2].addedKib < 512, 'flat once the buffer is full');
  assert.ok(lost > 10_000);
  // The rest of its CPU time is in the kernel, which gives no samples.
  s.assertNear(samples + lost, cpu, 0.05 * cpu, 'the samples taken');
});

test('a host that is killed loses at most its last 20 ms', async (t) => {
  const missing = [];
  for (let round = 0; round < 20; round++) {
    const box = sandbox();
    t.after(() => box.close());
    const command = [workload('host_lives'), 'crashes', '9', 300 + round];
    const profile = await s.sampleInside(box, 'perf', command, s.preload, 137);
    missing.push(
      300 + round - s.sum(s.named(profile.markers, 'Thread Running'), ({ data }) => data.cpu_time),
    );
  }
  missing.sort((a, b) => a - b);
  t.diagnostic(`ms missing: median ${missing[10].toFixed(1)}, most ${missing[19].toFixed(1)}`);
  assert.ok(missing[19] <= 20);
});
