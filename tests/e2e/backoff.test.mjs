// A target that switches very often: profd backs off, keeps its shares, says so, and comes back.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sandbox, workload } from './lib/index.mjs';
import * as s from './lib/sampling.mjs';

const MS = 2000;

function assertBackedOff(profile, stdout) {
  assert.match(profile.run.stderr, /warning: .*backed off.*--switches keeps it all/);
  const [user, kernel] = stdout.match(/^(\d+) (\d+)$/m).slice(1).map(Number);
  const running = s.running(profile.samples);
  s.assertNear(running.length, user + kernel, 0.05 * MS, 'the CPU time');
  const [long, short] = ['long_turn', 'short_turn'].map((name) => s.below(running, name).length);
  if (/samples are few/.test(profile.run.stderr))
    s.assertNear(s.inState(running, 'User').length, user, 0.1 * MS, 'the User time');
  else s.assertNear(long / (long + short), 0.75, 0.07, 'the share of the longer turn');
  for (const { samples } of profile.threads)
    s.assertNear(samples.length, samples.at(-1).time - samples[0].time, 100, 'the states together');

  // Only switch records place a marker this well.
  const naps = s.below(s.named(profile.threads[0].markers, 'Thread Suspended'), 'nap');
  const exact = naps.filter(({ duration }) => duration > 4.9 && duration < 5.3);
  assert.ok(exact.length >= 20, `${naps.map(({ duration }) => duration)}`);
}

test('record backs off while the target switches very often', async (t) => {
  const profile = await s.recordWith(sandbox(t), 'perf', [workload('handoffs'), MS]);
  assertBackedOff(profile, profile.run.stdout);
});

test('attach backs off, and samples less often too', async (t) => {
  const box = sandbox(t);
  const target = box.spawn(workload('handoffs'), [MS, 'wait']);
  await target.waitFor(/ready/);
  const attach = await s.attachWith(box, 'perf', target.pid);
  target.stdin.end();
  const profile = await attach.finish();
  assertBackedOff(profile, target.stdout);
  assert.match(profile.run.stderr, /samples are few/);
});

test('--switches follows every switch, and says what that costs', async (t) => {
  const box = sandbox(t);
  const { run } = await s.recordWith(box, 'perf', [workload('pingpong'), 500], { flags: ['--switches'] });
  assert.match(run.stderr, /warning: .*recording each switch slows it/);
  assert.doesNotMatch(run.stderr, /backed off/);
  const both = await box.profd(['record', '--switches', '--no-switches', '--', 'true'], { status: 2 });
  assert.match(both.stderr, /opposites/);
});
