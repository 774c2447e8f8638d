// --runtime-names, on Node and the JVM. Julia's turn is in tests/slow/.
import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { test } from 'node:test';
import { assertNamedSplit } from './lib/generated.mjs';
import { sandbox } from './lib/index.mjs';
import * as s from './lib/sampling.mjs';
import { script } from './lib/scripts.mjs';

const flags = ['--runtime-names'];
const NODE = [process.execPath, script('split.mjs')];

async function java(box, seconds) {
  await box.run('javac', ['-d', '.', script('Split.java')]);
  return ['java', '-XX:CompileCommand=quiet', '-XX:CompileCommand=dontinline,Split::*', 'Split', seconds];
}

for (const engine of s.ENGINES) {
  test(`Node's functions are named, and no file is left (${engine})`, async (t) => {
    const box = sandbox(t);
    assertNamedSplit(await s.recordWith(box, engine, NODE, { flags }));
    assert.deepEqual(readdirSync(box.dir).filter((name) => name.endsWith('.log')), []);
  });

  test(`a JVM's methods are named, in whole stacks (${engine})`, async (t) => {
    const box = sandbox(t);
    const profile = await s.recordWith(box, engine, await java(box, 1.5), { flags });
    assertNamedSplit(profile);
    const sixty = s.running(profile.samples).filter(({ frames }) => /sixty/.test(frames.at(-1)));
    s.assertShare(sixty, s.isWhole, 0.95, 'whole');
  });
}

test('without the flag, a warning names it', async (t) => {
  const box = sandbox(t);
  for (const command of [NODE, await java(box, 1.5)])
    assert.match((await box.record(command)).run.stderr, /warning: .*--runtime-names/);
});

test('attach asks a JVM for its names, and leaves it running', async (t) => {
  const box = sandbox(t);
  const [command, ...args] = await java(box, 600);
  const target = box.spawn(command, args);
  await target.waitFor(/ready/);
  const attach = await s.attachWith(box, 'perf', target.pid, [...flags, '-d', '4s']);
  assertNamedSplit(await attach.finish());
  assert.equal(target.status, undefined);
  await target.stop('SIGTERM');
});

test("the user's own options stay, and the folder for jitdumps goes", async (t) => {
  const command = ['sh', '-c', 'mkdir "$JITDUMPDIR/.debug"; echo "$JITDUMPDIR|$NODE_OPTIONS"'];
  const { run } = await sandbox(t).record(command, flags, { env: { NODE_OPTIONS: '--no-warnings' } });
  const [folder, options] = run.stdout.trim().split('|');
  assert.match(options, /^--perf-basic-prof.* --no-warnings$/);
  assert.ok(folder.startsWith('/tmp/') && !existsSync(folder), folder);
});

test('a perf map outlasts an exec, since the new program may have begun it', async (t) => {
  const after = 'sleep 0.5; cat /tmp/perf-$$.map';
  const command = ['sh', '-c', `echo 1000 10 early > /tmp/perf-$$.map; exec sh -c '${after}'`];
  const { run } = await sandbox(t).record(command, flags);
  assert.equal(run.stdout, '1000 10 early\n');
});
