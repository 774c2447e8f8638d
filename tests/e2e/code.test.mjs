// Names and callers for code that is not simply a file on disk, and for awkward stacks.
import assert from 'node:assert/strict';
import { mkdirSync, renameSync, rmSync } from 'node:fs';
import { test } from 'node:test';
import { condaPrefix, loadProfile, root, sandbox, share, skip } from './lib/index.mjs';
import { assertNote, assertStacks, copySource } from './lib/names.mjs';

const PYTHON = condaPrefix('trampolines');
const WHOLE = /^_start;.*;main;entry;inner$/;

function compile(box, name, output = name, flags = []) {
  return box.run('gcc', ['-O2', '-g', '-D_GNU_SOURCE', `-I${root}`, ...flags, copySource(box, `${name}.c`), '-o', output]);
}

async function loaderBox(t) {
  const box = sandbox(t);
  await Promise.all([compile(box, 'loader'), compile(box, 'part', 'part.so', ['-shared', '-fPIC'])]);
  return box;
}

/** Starts the loader, calls `meanwhile`, and attaches. */
async function attach(box, mode, meanwhile) {
  const loader = box.spawn('./loader', [mode, 'endless']);
  await loader.waitFor(/ready/);
  meanwhile?.();
  await box.profd(['attach', '-d', '1s', '-o', 'attached.json', `${loader.pid}`]);
  return loadProfile(box.path('attached.json'));
}

for (const [mode, what] of [['memfd', 'a library from a memfd'], ['remapped', 'text in anonymous memory']]) {
  for (const engine of ['perf', 'timer'])
    test(`${what} has its names and callers, with ${engine}`, async (t) => {
      const box = await loaderBox(t);
      assertStacks(await box.record(['./loader', mode], ['--engine', engine]), WHOLE);
    });

  test(`${what} has them after an attach too`, async (t) => {
    assertStacks(await attach(await loaderBox(t), mode), WHOLE);
  });
}

test('a library that was deleted before an attach gets a note, and its names from a copy', async (t) => {
  const box = await loaderBox(t);
  mkdirSync(box.path('copies'));
  await box.run('cp', ['part.so', 'copy']);
  const profile = await attach(box, 'plain', () => rmSync(box.path('part.so')));
  assertStacks(profile, /^_start;.*;main;entry;part\.so\+0x\w+$/);
  await assertNote(box, /part\.so was deleted or replaced.*--symbols/);

  renameSync(box.path('copy'), box.path('copies/part.so'));
  assertStacks(await box.export(['--symbols', 'copies']), WHOLE);
});

for (const engine of ['perf', 'timer']) {
  for (const [mode, second] of [['fork', 'generated_1'], ['rewrite', 'generated_2'], ['replace', 'generated_2']])
    test(`a perf map names code after a ${mode}, with ${engine}`, async (t) => {
      const box = sandbox(t);
      await compile(box, 'generator');
      const profile = await box.record(['./generator', mode], ['--engine', engine]);
      const stacks = assertStacks(profile, /^_start;.*;main;run;generated_\d$/);
      assert.ok(share(stacks, (stack) => stack.endsWith(second)) > 0.3);
    });

  test(`a wait in vfork has its direct caller, with ${engine}`, async (t) => {
    const box = sandbox(t);
    await compile(box, 'awkward');
    const { samples } = await box.record(['./awkward', 'vfork'], ['--engine', engine]);
    const waits = samples.map(({ frames }) => frames.join(';')).filter((stack) => /vfork$/.test(stack));
    assert.ok(waits.length > 100);
    for (const stack of waits) assert.match(stack, /^_start;.*;main;spawner;_*vfork$/);
  });

  test(`stacks are whole below pages that were never written, with ${engine}`, async (t) => {
    const box = sandbox(t);
    await compile(box, 'awkward', 'awkward', ['-fno-stack-clash-protection']);
    const profile = await box.record(['./awkward', 'unwritten'], ['--engine', engine, '--stack-size', '32K']);
    assertStacks(profile, /^_start;.*;main;roomy;spin$/);
  });
}

test('a large map that is written at exit is read to its end, or a warning says that it was not', async (t) => {
  const box = sandbox(t);
  await compile(box, 'generator');
  const { samples, threads, run } = await box.record(['./generator', 'flood']);
  rmSync(`/tmp/perf-${threads[0].pid}.map`);
  const named = samples.filter(({ frames }) => frames.at(-1) === 'generated_2');
  assert.equal(named.length < 100, /before all the names/.test(run.stderr), run.stderr);
});

for (const option of ['perf', 'perf_jit'])
  test(`Python's -X ${option} gives whole stacks of twenty calls`, async (t) => {
    if (!PYTHON) return skip(t, 'Python 3.13 comes from conda-forge');
    const box = sandbox(t);
    const python = `${PYTHON}/bin/python3`;
    const profile = await box.record([python, '-X', option, copySource(box, 'nested.py')], ['--stack-size', '32K']);
    for (const name of [`perf-${profile.threads[0].pid}.map`, `jit-${profile.threads[0].pid}.dump`])
      rmSync(`/tmp/${name}`, { force: true });
    const counting = profile.samples.filter(({ frames }) => frames.some((name) => name.startsWith('py::count')));
    const isWhole = ({ frames }) =>
      frames[0] === '_start' && frames.filter((name) => name.startsWith('py::descend')).length === 20;
    assert.ok(counting.length > 50 && share(counting, isWhole) > 0.9, counting.at(-1)?.frames.join(';'));
  });
