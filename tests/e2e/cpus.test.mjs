// Threads that keep to one CPU, or move between them. tests/kernels/ has larger machines.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { sandbox, share, skip, workload } from './lib/index.mjs';
import * as s from './lib/sampling.mjs';

/** The first and the last CPU that this process may use. */
const allowed = readFileSync('/proc/self/status', 'utf8').match(/^Cpus_allowed_list:.*/m)[0];
const [first, last] = [0, -1].map((at) => allowed.match(/\d+/g).at(at));

test('a preloaded musl program that keeps to a later CPU is sampled there', async (t) => {
  if (first === last) return skip(t, 'it needs two CPUs');
  const box = sandbox(t);
  await box.run('musl-gcc', ['-O2', '-o', 'split', s.workloadSource('split.c')]);
  const command = ['taskset', '-c', last, 'env', `LD_PRELOAD=${s.preload.LD_PRELOAD}`, './split'];
  s.assertRan(await s.sampleInside(box, 'perf', [...command, 300]), 'seventy', 225);
});

test('short threads that move between CPUs get stacks as those that stay do', async (t) => {
  if (first === last) return skip(t, 'it needs two CPUs');
  const box = sandbox(t);
  const withStacks = async (...cpus) => {
    const { samples } = await s.recordWith(box, 'perf', [workload('cpu_hopper'), 300, 2, 800, ...cpus]);
    return share(s.running(samples), ({ frames }) => frames.includes('work_here'));
  };
  const [staying, moving] = [await withStacks(first), await withStacks(first, last)];
  assert.ok(staying > 0.4 && moving > staying - 0.15, `${moving} against ${staying}`);
});
