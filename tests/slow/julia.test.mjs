// Julia: the example's account of the garbage collector against Julia's own, and its names.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertNamedSplit } from '../e2e/lib/generated.mjs';
import { condaPrefix, library, root, sandbox, skip } from '../e2e/lib/index.mjs';
import { script } from '../e2e/lib/scripts.mjs';

test("profd stat agrees with Julia's own GC time within 2%", async (t) => {
  const prefix = condaPrefix('slow-julia');
  if (!prefix) return skip(t, 'Julia comes from conda-forge, which needs micromamba');
  const box = sandbox(t);
  const example = join(root, 'examples/julia_gc');
  await box.run('cc', [
    ...['-shared', '-fPIC', `${example}.c`, '-o', 'julia_gc.so', `-I${root}/client/include`],
    ...[`-L${library('')}`, '-lprofd', `-Wl,-rpath,${library('')}`],
  ]);
  const julia = [join(prefix, 'bin/julia'), `${example}.jl`, './julia_gc.so'];
  const run = await box.profd(['stat', '-n', '3', '--json', '--', ...julia]);

  const own = [...run.stderr.matchAll(/GC time: (\d+) ns/g)].map(([, ns]) => Number(ns));
  const plain = own.filter((_, index) => index % 2 === 0).sort((a, b) => a - b);
  const [gc] = JSON.parse(run.stdout).zones;
  assert.ok(gc.count.min >= 10 && gc.cpu_time_ns.median > 0);
  for (const [index, key] of ['min', 'median', 'max'].entries()) {
    const ratio = gc.total_ns[key] / plain[index];
    t.diagnostic(`${key}: ${ratio.toFixed(4)} of Julia's ${plain[index]} ns`);
    assert.ok(Math.abs(ratio - 1) <= 0.02, `${key}: ${ratio}`);
  }
});

test("--runtime-names names Julia's functions, and leaves no jitdump", async (t) => {
  const prefix = condaPrefix('slow-julia');
  if (!prefix) return skip(t, 'Julia comes from conda-forge, which needs micromamba');
  const box = sandbox(t);
  const julia = [join(prefix, 'bin/julia'), script('split.jl')];
  assertNamedSplit(await box.record(julia, ['--runtime-names']));
  assert.ok(!existsSync(box.path('.debug')));
});
