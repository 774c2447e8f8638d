// Time in the kernel, in short sleeps and in loops that keep step with a clock: all under its caller.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sandbox, share, workload } from './lib/index.mjs';
import * as s from './lib/sampling.mjs';

const callers = (...args) => [workload('callers'), ...args];

/** Each part that the program printed has its share of the samples, to within some points. */
function assertShares(profile, samples, points) {
  const parts = [...profile.run.stdout.matchAll(/^(\w+) ([\d.]+)$/gm)];
  assert.ok(parts.length > 1, profile.run.stdout);
  for (const [, name, percent] of parts)
    s.assertNear((100 * s.below(samples, name).length) / samples.length, +percent, points, name);
}

const leafShare = (profile, caller, leaf) =>
  share(
    s.below(s.running(profile.samples), caller),
    ({ frames, state }) => frames.at(-1) === leaf && state === 'Kernel',
  );

// Traps catch some 100 calls a second, so this takes a few seconds to be sure of.
for (const [engine, ms] of Object.entries({ perf: 6000, timer: 4000 })) {
  test(`${engine}: system calls and page faults lie under their callers, by name`, async (t) => {
    const box = sandbox(t);
    const profile = await s.recordWith(box, engine, callers('mix', ms));
    assertShares(profile, s.running(profile.samples), 7);
    assert.ok(leafShare(profile, 'draw_random', '[syscall getrandom]') > 0.9);
    assert.ok(leafShare(profile, 'read_zeros', '[syscall read]') > 0.8);
    assert.ok(leafShare(profile, 'touch_pages', '[page fault]') > 0.5);
    assert.ok((await box.json(['report'])).quality.cpu_explained > 0.9);
    assert.match(profile.run.stderr, /, (9\d|100)% of CPU and \d+% of waiting explained/);
  });
}

test('a long call that no sample ever finds the thread back from is searched for', async (t) => {
  const profile = await s.recordWith(sandbox(t), 'perf', callers('long_calls', 600));
  const inRead = s.below(s.below(s.running(profile.samples), 'load_config'), '[syscall read]');
  assert.ok(inRead.length > 0.85 * s.running(profile.samples).length, `${inRead.length} ms`);
});

test('attach finds the callers in a static program', async (t) => {
  const command = [workload('callers_static'), 'long_calls', 600, 'wait'];
  const profile = await s.attachAndRun(sandbox(t), 'perf', command);
  const inRead = s.below(s.below(s.running(profile.samples), 'load_config'), '[syscall read]');
  assert.ok(inRead.length > 0.85 * s.running(profile.samples).length, `${inRead.length} ms`);
});

test('with the debug registers taken, calls stay [kernel] and a warning says what works', async (t) => {
  const box = sandbox(t);
  const profile = await s.recordWith(box, 'perf', callers('holds_breakpoints', 400));
  assert.ok(share(s.running(profile.samples), ({ frames }) => `${frames}` === '[kernel]') > 0.9);
  assert.match(profile.run.stderr, /warning: \d+% of the CPU time is in the kernel.*--engine timer/);
  const { quality, notes } = await box.json(['report']);
  assert.ok(quality.cpu_explained < 0.1);
  assert.match(notes.map(({ text }) => text).join(), /breakpoints are missing or taken/);
});

for (const engine of ['perf', 'timer']) {
  test(`${engine}: sleeps of 0.1 and 0.3 ms have their true shares`, async (t) => {
    const box = sandbox(t);
    const profile = await s.recordWith(box, engine, callers('naps', 3000));
    // The program's own clock counts its wait for a CPU after each.
    const waits = s.inState(profile.samples, 'Idle', 'Preempted');
    const naps = s.below(waits, 'work_sleep_ns');
    assertShares(profile, naps, 7);
    assert.ok(naps.length > 0.8 * waits.length);
  });
}

for (const periodUs of [500, 1000, 2000]) {
  test(`the phases of a loop of ${periodUs} us have their true shares`, async (t) => {
    const profile = await s.recordWith(sandbox(t), 'perf', callers('phases', 1500, periodUs));
    assertShares(profile, s.running(profile.samples), 7);
  });
}
