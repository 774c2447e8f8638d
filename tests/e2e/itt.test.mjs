// profd as an ITT collector, and ITT and Tracy as back ends of profd's hooks.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadProfile, profdPath, root, sandbox, skip } from './lib/index.mjs';
import * as zones from './zones/helpers.mjs';

const { compile, conda, named, only, printed, quality, NO_CONDA } = zones;

function checkWait(profile, lock) {
  const waits = named(profile, 'Lock Wait').filter(({ data }) => lock.test(data.lock));
  assert.equal(waits.length, 1, JSON.stringify(named(profile, 'Lock Wait')));
  assert.equal(waits[0].data.holder, printed(profile.run).holder);
  assert.ok(waits[0].duration > 30, `it waited ${waits[0].duration} ms`);
}

test("Debian's oneTBB shows its tasks and a lock wait", async (t) => {
  const box = sandbox(t);
  const program = await compile(box, 'c++', 'itt/tbb.cpp', ['-O0', '-ltbb']);
  const profile = await box.record([program], ['--itt']);
  assert.ok(named(profile, 'tbb_parallel_for').length >= 10);
  checkWait(profile, /ledger/);
});

test("Debian's LLVM OpenMP shows its regions and one wait in 100,001 acquires", async (t) => {
  const box = sandbox(t);
  const program = await compile(box, 'clang', 'itt/openmp.c', ['-fopenmp']);
  const profile = await box.record([program], ['--itt']);
  assert.equal(profile.markers.filter(({ name }) => name.includes('$omp$parallel')).length, 3);
  checkWait(profile, /OMP Lock/);
});

test('tasks, frames, counters, thread names, ignored threads and JIT methods arrive', async (t) => {
  if (!conda) return skip(t, NO_CONDA);
  const box = sandbox(t);
  const flags = [`-I${conda}/include`, `${conda}/lib/libittnotify.a`];
  const profile = await box.record([await compile(box, 'cc', 'itt/calls.c', flags)], ['--itt']);

  const { message, category } = only(profile, 'decode').data;
  assert.deepEqual([message, category], ['file: cat.png, size: 640 480', 'engine']);
  assert.equal(quality(profile).unmatched_ends, 1);
  assert.equal(only(profile, 'ready').phase, 0);
  assert.equal(named(profile, 'redraw').filter(({ duration }) => duration >= 1).length, 3);
  const [first, second] = [only(profile, 'first'), only(profile, 'second')];
  assert.ok(first.start <= second.start && second.start < first.end && first.end <= second.end);
  assert.ok(only(profile, 'load').duration >= 3);
  assert.deepEqual(
    named(profile, 'engine: queue').map(({ data }) => data.level),
    [5, 4],
  );
  assert.deepEqual(
    named(profile, 'engine: pool').map(({ data }) => data.level),
    [7, 8, 3, 2],
  );
  assert.deepEqual(profile.threads.map(({ name }) => name).sort(), [
    "a name longer than the kernel's",
    'calls',
  ]);
  assert.ok(profile.samples.some(({ frames }) => frames.includes('generated_count_down')));
});

/** How often a tool printed each line. */
function tally(child, tool) {
  const counts = {};
  for (const [, line] of child.stdout.matchAll(new RegExp(`^${tool} (.*)$`, 'gm')))
    counts[line] = (counts[line] ?? 0) + 1;
  return counts;
}

async function buildWithBackEnds(box) {
  const folder = box.path('build');
  const options = ['PROFD_WITH_ITT=ON', 'PROFD_WITH_TRACY=ON', 'PROFD_WERROR=ON'];
  options.push(`CMAKE_PREFIX_PATH=${conda}`, 'BUILD_TESTING=OFF', 'CMAKE_BUILD_TYPE=Debug');
  await box.run('cmake', ['-S', root, '-B', folder, ...options.map((each) => `-D${each}`)]);
  await box.run('cmake', ['--build', folder, '--target', 'profd_shared', '-j2']);
  const link = [`-L${folder}/lib`, '-lprofd', `-Wl,-rpath,${folder}/lib:${conda}/lib`];
  return compile(box, 'cc', 'itt/hooked.c', link);
}

test('one run feeds profd, an ITT collector and Tracy with the same counts', async (t) => {
  if (!conda) return skip(t, NO_CONDA);
  const box = sandbox(t);
  const collectorFlags = [`-I${conda}/include`, '-shared', '-fPIC'];
  const [program, sink, collector] = await Promise.all([
    buildWithBackEnds(box),
    zones.buildTracySink(box),
    compile(box, 'cc', 'itt/printing_collector.c', collectorFlags),
  ]);
  async function record(flags, env) {
    const file = box.path('profile.json');
    const command = [profdPath, 'record', ...flags, '-o', file, '--', program];
    const child = await zones.runWithTracy(box, sink, command, env);
    const profile = await loadProfile(file);
    for (const name of ['work', 'posted', 'balance', 'Lock Wait'])
      assert.equal(named(profile, name).length, 10, name);
    for (const { data } of named(profile, 'work'))
      assert.deepEqual([data.message, data.color], ['entry 7', 'green']);
    return child;
  }

  const child = await record([], { INTEL_LIBITTNOTIFY64: collector, INTEL_ITTNOTIFY_GROUPS: 'all' });
  const tens = ['end', 'message entry 7', 'color 00ff00', 'instant posted', 'counter 42', 'wait'];
  const expected = { 'lock ledger': 1, acquired: 20, released: 20 };
  tens.forEach((line) => (expected[line] = 10));
  assert.deepEqual(tally(child, 'itt'), { ...expected, 'begin work': 10 });
  assert.deepEqual(tally(child, 'tracy'), { ...expected, begin: 10 });

  // With profd itself as the collector, nothing may arrive twice.
  await record(['--itt']);
});
