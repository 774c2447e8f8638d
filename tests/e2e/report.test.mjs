// profd report and profd diff, on programs with a known answer.
import assert from 'node:assert/strict';
import test from 'node:test';
import { sandbox, workload } from './lib/index.mjs';

test('a report gives states, functions, sleeps, zones and quality', async (t) => {
  const box = sandbox(t);
  const profile = await box.record([workload('answers'), 'phases']);
  const { threads, functions, sleeps, zones, quality, processes } = await box.json(['report']);

  const [{ states, wall_ms }] = threads;
  const sum = Object.values(states).reduce((a, b) => a + b);
  assert.ok(Math.abs(sum / wall_ms - 1) < 0.05, `${sum} ms of states in ${wall_ms} ms`);
  assert.ok(functions.by_self.slice(0, 2).some(({ name }) => name === 'tokenize'));
  assert.match(sleeps[0].where, /^usleep < rest < /);
  assert.deepEqual([zones[0].name, zones[0].count], ['parsing', 1]);
  assert.equal(processes[0].ending, 'exited with status 0');
  assert.deepEqual(profile.meta.profd.quality, quality);
  const marker = profile.markers.find(({ name }) => name === 'Recording Quality');
  assert.deepEqual(marker.data, { ...quality, type: 'QUALITY' });

  const { stdout } = await box.profd(['report']);
  assert.match(stdout, /Preempted[^]*tokenize[^]*usleep < rest[^]*parsing[^]*of 1000 Hz/);
});

test('a report says what the holder of a lock was running meanwhile', async (t) => {
  const box = sandbox(t);
  await box.record([workload('answers'), 'contend'], ['--locks']);
  const { locks, processes } = await box.json(['report']);

  assert.equal(locks[0].holders[0].tid, processes[0].pid);
  assert.ok(locks[0].waiter_stack.includes('wait_for_mutex'));
  assert.ok(locks[0].holder_was.some(({ stack }) => stack.includes('render')));
  const { stdout } = await box.profd(['report']);
  assert.match(stdout, /holder was .*% +\w+ in .*render/);
});

test('a diff ranks first what a rebuild made slower', async (t) => {
  const box = sandbox(t);
  await box.record([workload('answers'), 'phases']);
  await box.record([workload('answers_slower'), 'phases']);
  const [after, before] = (await box.json(['list'])).map(({ id }) => id);

  const diff = await box.json(['diff', before, after]);
  assert.equal(diff.functions[0].name, 'tokenize');
  assert.ok(Math.abs(diff.functions[0].change_ms - 200) < 50, JSON.stringify(diff.functions[0]));
  assert.equal(diff.zones[0].name, 'parsing');
  const byShare = await box.json(['diff', before, after, '--by-share', '--top', '2']);
  assert.deepEqual(byShare.functions.map(({ name }) => name).sort(), ['burn_ms', 'tokenize']);

  const { stdout } = await box.profd(['diff', after, before]);
  assert.match(stdout, /^ +-[\d.]+ ms +-\d+% .* tokenize$/m);
  assert.match((await box.profd(['diff', after, after])).stdout, /Nothing changed/);
});
