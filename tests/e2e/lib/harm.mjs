// Runs a program alone and in each way of sampling it, to show that it comes to no harm.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { workload } from './build.mjs';
import { until } from './child.mjs';
import { sandbox } from './sandbox.mjs';
import * as s from './sampling.mjs';

/** HARM_WORK_MS, of tests/workloads/harm.h. */
export const WORK_MS = 120;

/** A host that takes longer has hung. */
const timeoutMs = 30_000;

const recorded =
  (...flags) =>
  async (box, command) => {
    const profile = await box.record(command, flags, { timeoutMs });
    return { run: profile.run, profile };
  };

const preloaded = (engine) => async (box, command) => {
  await box.daemon();
  const env = { ...s.preload, PROFD_ENGINE: engine, PROFD_HEAP: engine === 'timer' ? '4K' : 'off' };
  const run = await box.run(command[0], command.slice(1), { env, timeoutMs });
  const list = await until('the recording to end', async () => {
    const found = await box.json(['list']);
    return found.every(({ live }) => !live) && found;
  });
  return { run, profile: list.length ? await box.export() : undefined };
};

/** Each runs a command, which must exit with 0, and gives {run, profile}. */
export const WAYS = {
  perf: recorded('--engine', 'perf'),
  timer: recorded('--engine', 'timer'),
  pause: recorded('--engine', 'pause'),
  locks: recorded('--locks', '--heap=4K'),
  'preloaded perf': preloaded('perf'),
  'preloaded timer': preloaded('timer'),
};
export const RECORDED = ['perf', 'timer', 'pause', 'locks'];
export const PRELOADED = ['preloaded perf', 'preloaded timer'];

export const host = (area, ...args) => [workload(`harm_${area}`), ...args];
export const warningLines = ({ stderr }) => stderr.match(/^profd: warning: .*$/gm) ?? [];
export const runningMs = (profile, samples = profile.samples) =>
  s.running(samples).length * profile.interval;

/** Stacks may be missing, but the time is not, and the user hears of a way to get them. */
export async function assertOffersPause(box, { run, profile }, ms) {
  const unsampled = s.below(profile.samples, '[not sampled]');
  assert.ok(runningMs(profile, unsampled) > 0.8 * ms, `${runningMs(profile, unsampled)} ms`);
  assert.match(warningLines(run).join('\n'), /--engine pause/, `${run}`);
  assert.match((await box.json(['report'])).warnings.join('\n'), /--engine pause/);
}

/** The default check of a profile: host_work has its time. */
export function isSampled({ profile }) {
  assert.ok(profile, 'nothing was recorded');
  s.assertRan(profile, 'host_work', WORK_MS);
}

/**
 * One test of a host, with a subtest for each way. `command` may be a function of a sandbox, which
 * builds the host. `check({run, profile}, way, box)` judges the profile.
 */
export function testHost(habit, command, { ways = Object.keys(WAYS), check = isSampled } = {}) {
  test(`a host that ${habit} runs as it does alone`, async (t) => {
    const home = sandbox(t);
    const words = typeof command === 'function' ? await command(home) : command;
    const alone = await home.run(words[0], words.slice(1), { timeoutMs });
    for (const way of ways) {
      await t.test(way, async (t) => {
        const box = sandbox(t);
        const result = await WAYS[way](box, words);
        const { stdout, stderr } = result.run;
        assert.equal(stdout, alone.stdout);
        assert.equal(stderr.replace(/^profd: .*\n/gm, ''), alone.stderr);
        await check(result, way, box);
      });
    }
  });
}

/** Builds Go files of tests/workloads/runtimes/ in a sandbox, and gives the program's path. */
export async function buildGo(box, files, { cgo }) {
  const sources = files.map((file) => s.workloadSource(`runtimes/${file}`));
  const env = { GOPROXY: 'off', GOFLAGS: '', CGO_ENABLED: cgo ? '1' : '0' };
  await box.run('go', ['build', '-o', 'tenths', ...sources], { env });
  return box.path('tenths');
}

/** The running samples divide 70/20/10 between three functions, whose names may have a scope. */
export function assertSplit(profile, points, scope = '') {
  const all = s.running(profile.samples);
  for (const [name, percent] of Object.entries({ seventy: 70, twenty: 20, ten: 10 }))
    s.assertNear((100 * s.below(all, scope + name).length) / all.length, percent, points, name);
}
