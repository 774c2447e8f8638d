// The daemon is killed again and again, under load.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { http, spawnSynthetic, statusOf, untilEntry } from '../e2e/lib/daemon.mjs';
import { loadProfile, sandbox, workload } from '../e2e/lib/index.mjs';

const KILLS = 200;

/** Lets a daemon run for a while, kills it, and gives how far the paced client had got. */
async function runAndKill(box, round, lifeMs) {
  const daemon = await box.daemon();
  const id = `paced${round}`;
  const clients = [
    spawnSynthetic(box, { id, seconds: 600, realtime: true }),
    spawnSynthetic(box, { id: 'heavy', seconds: 600, realtime: true, threads: 16, busy: 50 }),
  ];
  const { profile_url } = await untilEntry(daemon, id, ({ samples }) => samples > 0);
  http(profile_url).catch(() => {});
  await sleep(lifeMs);
  await daemon.stop('SIGKILL');
  await Promise.all(clients.map((client) => client.wait()));
  return { id, sentMs: JSON.parse(clients[0].stdout).sent_ms };
}

test('after 200 kills every recording loads, and no host crashed, blocked or grew', async (t) => {
  const box = sandbox(t);
  const hosts = ['0', '8'].map((workers) => box.spawn(workload('service'), [workers]));
  const memory = () => hosts.map(({ pid }) => statusOf(pid, 'VmRSS'));
  const rounds = [];
  let early;
  for (let round = 0, seed = 1; round < KILLS; round++) {
    seed = (seed * 48271) % 0x7fffffff;
    rounds.push(await runAndKill(box, round, seed % 700));
    if (round === KILLS / 4) early = memory();
  }
  const growthKiB = Math.max(...memory().map((now, index) => now - early[index]));
  const daemon = await box.daemon();
  hosts.forEach(({ stdin }) => stdin.end());
  for (const host of hosts) assert.equal((await host.wait()).status, 0, `${host}`);
  const longestMs = Math.max(...hosts.map(({ stdout }) => JSON.parse(stdout).longest_ms));

  const entries = (await http(`${daemon.url}recordings`)).json();
  assert.equal(entries.length, KILLS + 1 + hosts.length);
  let mostLostMs = 0;
  for (const { id, sentMs } of rounds) {
    const { samples } = await loadProfile(`${daemon.url}recordings/${id}/profile`);
    mostLostMs = Math.max(mostLostMs, sentMs - samples.length);
  }
  // The viewer throws if it refuses one.
  for (const entry of entries) await (await box.viewer(entry.viewer_url)).close();
  t.diagnostic(`${entries.length} recordings load; a kill lost at most ${mostLostMs} ms`);
  t.diagnostic(`the hosts grew by ${growthKiB} KiB; their longest request took ${longestMs} ms`);
  assert.ok(mostLostMs <= 250);
  assert.ok(growthKiB < 1024 && longestMs < 1000);
});
