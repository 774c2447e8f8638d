// CPython's own tests of threads, signals and processes, which notice almost any change to a host.
// With no `--use`, its runner leaves out every test that needs more of a network than loopback.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { profdPath, sandbox, skip } from '../e2e/lib/index.mjs';
import { preload } from '../e2e/lib/sampling.mjs';

const MODULES = ['test_threading', 'test_signal', 'test_subprocess', 'test_os'];
const HUNG_SECONDS = 600;

const preloaded = (engine) => async (box) => {
  await box.daemon();
  return ['env', `LD_PRELOAD=${preload.LD_PRELOAD}`, `PROFD_ENGINE=${engine}`];
};

/** Each gives the words to put before the command. */
const WAYS = {
  recorded: () => [profdPath, 'record', '--format', 'folded', '-o', 'out', '--'],
  'recorded on the timer': () => [profdPath, 'record', '--engine', 'timer', '--format', 'folded', '-o', 'out', '--'],
  'preloaded, with perf events': preloaded('perf'),
  'preloaded, on the timer': preloaded('timer'),
};

/** The runner's status, and a line for each test with its outcome. */
async function runModule(box, module, before = []) {
  const runner = ['/usr/bin/python3', '-m', 'test', '-W', '--timeout', HUNG_SECONDS];
  const [command, ...args] = [...before, ...runner, '--junit-xml', box.path('results.xml'), module];
  const run = await box.run(command, args, { status: null, timeoutMs: 1100 * HUNG_SECONDS });
  assert.ok(existsSync(box.path('results.xml')), `${run}`);
  const cases = readFileSync(box.path('results.xml'), 'utf8').split('<testcase ').slice(1);
  const outcome = (text) => text.match(/<(skipped|failure|error)\b/)?.[1] ?? 'passed';
  return { run, outcomes: cases.map((text) => `${text.match(/name="(.*?)"/)[1]} ${outcome(text)}`) };
}

for (const module of MODULES) {
  test(`CPython's ${module} has the results that it has alone`, async (t) => {
    if (!existsSync(`/usr/lib/python3.11/test/${module}.py`))
      return skip(t, "it needs Debian's libpython3.11-testsuite");
    const alone = await runModule(sandbox(t), module);
    const passed = alone.outcomes.filter((line) => line.endsWith(' passed')).length;
    assert.ok(passed > 40, `${alone.run}`);
    t.diagnostic(`${passed} of ${alone.outcomes.length} pass alone`);

    for (const [way, prepare] of Object.entries(WAYS)) {
      await t.test(way, async (t) => {
        const box = sandbox(t);
        const { run, outcomes } = await runModule(box, module, await prepare(box));
        const changed = outcomes.filter((line) => !alone.outcomes.includes(line));
        assert.equal(changed.length, 0, `${changed.join('\n')}\n${run}`);
        assert.deepEqual([run.status, outcomes.length], [alone.run.status, alone.outcomes.length], `${run}`);
        assert.ok((await box.json(['list'])).some(({ samples }) => samples > 0), 'nothing was sampled');
      });
    }
  });
}
