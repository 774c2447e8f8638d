// Whole stacks, from code and stacks that are hard to follow.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { sandbox, workload } from './lib/index.mjs';
import * as s from './lib/sampling.mjs';

const stacks = (...args) => [workload('host_stacks'), ...args];
const has = (name) => (sample) => sample.frames.includes(name);
const first = workload('plugin_first.so');
const second = workload('plugin_second.so');

for (const engine of s.ENGINES) {
  const record = (t, ...args) => s.recordWith(sandbox(t), engine, stacks(...args));

  test(`the copy grows by itself when stacks get cut, with ${engine}`, async (t) => {
    const user = s.below(s.inState((await record(t, 'deep', '40')).samples, 'User'), 'host_work');
    assert.equal(user[0].frames[0], '[truncated]');
    s.assertShare(user.slice(user.length / 2), has('main'), 0.99, 'whole in the end');
    s.assertNear(user.length, 2000, 150, 'the samples');
  });

  test(`a sleeper's copy grows too, with ${engine}`, async (t) => {
    const idle = s.inState((await record(t, 'deep', '300', 'sleeps')).samples, 'Idle');
    s.assertShare(idle, has('main'), 0.95, 'whole');
  });

  test(`a stack runs through a signal frame, with ${engine}`, async (t) => {
    s.assertShare(
      s.assertRan(await record(t, 'handler'), 'in_handler', 300),
      has('interrupted'),
      0.98,
      'whole',
    );
  });

  test(`a coroutine's stack is whole, with ${engine}`, async (t) => {
    s.assertShare(
      s.assertRan(await record(t, 'coroutine'), 'in_coroutine', 300),
      s.isWhole,
      0.98,
      'whole',
    );
  });

  test(`the vDSO is unwound and named, with ${engine}`, async (t) => {
    const samples = s.assertRan(await record(t, 'vdso'), 'asks_the_time', 300);
    s.assertShare(samples, ({ locations }) => /vdso/.test(locations.at(-1)), 0.3, 'in the vDSO');
  });

  test(`libraries loaded in turn keep their own names, with ${engine}`, async (t) => {
    const profile = await record(t, 'plugins', first, second, first);
    s.assertRan(profile, 'first_plugin_work', 400);
    s.assertRan(profile, 'second_plugin_work', 200);
  });

  test(`generated code is named by the time of the sample, with ${engine}`, async (t) => {
    const profile = await record(t, 'generates');
    rmSync(profile.run.stdout.trim());
    s.assertShare(s.assertRan(profile, 'first tenant', 200), has('main'), 0.95, 'whole');
    s.assertRan(profile, 'second tenant', 400);
    s.assertRan(profile, 'named late', 200);
  });
}

test('an alternate stack is followed to its signal frame', async (t) => {
  const profile = await s.recordWith(sandbox(t), 'perf', stacks('handler', 'alternate'));
  const samples = s.assertRan(profile, 'in_handler', 300);
  s.assertShare(samples, ({ frames }) => frames[0] === '[truncated]', 0.98, 'marked as cut');
});

test('what is still cut starts at [truncated], and the closing line warns', async (t) => {
  const profile = await s.recordWith(sandbox(t), 'perf', stacks('deep', '100'));
  s.assertShare(
    s.below(profile.samples, 'host_work'),
    ({ frames }) => frames[0] === '[truncated]',
    1,
    'cut',
  );
  assert.match(profile.run.stderr, /warning: .*stacks.*\n.*samples.*warning/s);
});

test('garbage registers cost those stacks only', async (t) => {
  const profile = await s.recordWith(sandbox(t), 'perf', stacks('garbage'));
  assert.ok(s.below(profile.samples, '[truncated]').length > 20);
  s.assertShare(s.assertRan(profile, 'host_work', 200), has('main'), 0.98, 'whole');
});

for (const [fate, change] of Object.entries({
  deleted: (path) => rmSync(path),
  replaced: (path) => {
    copyFileSync(second, `${path}.new`);
    renameSync(`${path}.new`, path);
  },
})) {
  test(`a library ${fate} before attaching is read from memory`, async (t) => {
    const box = sandbox(t);
    const path = box.path('plugin.so');
    copyFileSync(first, path);
    const profile = await s.attachAndRun(box, 'perf', stacks('keeps', path), () => change(path));
    s.assertShare(s.assertRan(profile, 'first_plugin_work', 200), has('main'), 0.98, 'whole');
  });
}

test('a program with corrupt section headers is still recorded', async (t) => {
  const box = sandbox(t);
  const bytes = readFileSync(workload('split'));
  bytes.fill(0xa5, Number(bytes.readBigUInt64LE(0x28)));
  writeFileSync(box.path('corrupt'), bytes, { mode: 0o755 });
  const profile = await s.recordWith(box, 'perf', [box.path('corrupt'), '300']);
  s.assertNear(s.running(profile.samples).length, 320, 40, 'running');
});

const BUILDS = {
  'a static program': async () => workload('split_static'),
  'a program with frame pointers and no unwind table': async () => workload('split_no_tables'),
  'a musl program': async (box) => {
    const flags = ['-O2', '-D_GNU_SOURCE', '-fno-optimize-sibling-calls', '-o', 'musl'];
    await box.run('musl-gcc', [...flags, s.workloadSource('split.c')]);
    return box.path('musl');
  },
};

for (const [kind, build] of Object.entries(BUILDS)) {
  test(`${kind} has its stacks`, async (t) => {
    const box = sandbox(t);
    const profile = await s.recordWith(box, 'perf', [await build(box), '500']);
    s.assertShare(s.assertRan(profile, 'seventy', 350), has('main'), 0.98, 'under main');
  });
}

test('a musl child runs as usual under the timer engine, and is sampled', async (t) => {
  const box = sandbox(t);
  const program = await BUILDS['a musl program'](box);
  const profile = await s.recordWith(box, 'timer', ['sh', '-c', '"$0" 500; echo $?', program]);
  assert.equal(profile.run.stdout, 'done\n0\n');
  s.assertRan(profile, 'seventy', 350);
});

for (const [language, compile, scope] of [
  ['Go', ['go', 'build', '-o', 'program', s.workloadSource('runtimes/split.go')], 'main.'],
  [
    'Rust',
    ['/usr/bin/rustc', '-O', '-o', 'program', s.workloadSource('runtimes/split.rs')],
    'split::',
  ],
]) {
  test(`a ${language} program's split is found, with whole stacks`, async (t) => {
    const box = sandbox(t);
    await box.run(compile[0], compile.slice(1), { env: { GOPROXY: 'off', GOFLAGS: '' } });
    const { samples } = await s.recordWith(box, 'perf', [box.path('program')]);
    const [most, rest] = ['most', 'rest'].map((name) => s.below(s.running(samples), scope + name));
    s.assertNear(most.length / (most.length + rest.length), 0.75, 0.08, 'the share');
    s.assertShare(
      most,
      (sample) => s.isWhole(sample) && has(`${scope}main`)(sample),
      0.98,
      'whole',
    );
  });
}

const SCRIPT = `function hotLoop(n) { let x = 0; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
for (let i = 0; i < 300; i++) hotLoop(1e6);
console.log(process.pid);`;

for (const flag of ['--perf-basic-prof', '--perf-prof']) {
  test(`JavaScript functions are named under node ${flag}`, async (t) => {
    const node = [process.execPath, flag, '--no-turbo-inlining', '-e', SCRIPT];
    const profile = await s.recordWith(sandbox(t), 'perf', node);
    const pid = Number(profile.run.stdout);
    rmSync(`/tmp/perf-${pid}.map`, { force: true });
    const user = s.inState(profile.thread(pid).samples, 'User');
    const hot = user.filter(({ frames }) => /hotLoop/.test(frames.at(-1)));
    assert.ok(hot.length > 0.5 * user.length, `${hot.length} of ${user.length}`);
    s.assertShare(hot, s.isWhole, 0.9, 'whole');
  });
}
