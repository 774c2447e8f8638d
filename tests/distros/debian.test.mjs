// The README's first command, the package and the tarball, on the Debians before and after ours.
import assert from 'node:assert/strict';
import { copyFileSync } from 'node:fs';
import { test } from 'node:test';
import { assertSplit } from '../e2e/lib/harm.mjs';
import { loadProfile, parseViewerLink, sandbox, skip } from '../e2e/lib/index.mjs';
import { assertStacks } from '../e2e/lib/names.mjs';
import { NO_TREES, canMakeTrees, makeTree, patiently } from './lib/tree.mjs';

const MAKE_ALL = `cd profd
  cc -O2 -g -pthread -D_GNU_SOURCE -I. -fno-optimize-sibling-calls -falign-functions=64 -falign-loops=64 tests/workloads/tenths.c -o ~/tenths
  cc -O2 -g -gz tests/workloads/names/hot.c -o ~/hot
  sudo apt-get install -qy file
  cd build-demo
  cmake --build .
  cpack && mv profd_*.deb ~/profd.deb`;

/** A tree that has nothing but the programs to record, and one file of profd's. */
async function bareTree(box, suite, builder, file) {
  const tree = await makeTree(box, suite);
  for (const name of ['tenths', 'hot', file]) copyFileSync(builder.path(name), tree.path(name));
  return tree;
}

async function assertKnownAnswers(tree, profd) {
  for (const engine of ['perf', 'timer']) {
    await tree.run(`${profd} record --engine ${engine} -o split.json -- ./tenths 3000`);
    assertSplit(await loadProfile(tree.path('split.json')), 5);
  }
  await tree.run(`${profd} record -o hot.json -- ./hot`);
  assertStacks(await loadProfile(tree.path('hot.json')), /;main;churn;stir$/);
}

for (const [version, suite] of [[11, 'bullseye'], [13, 'trixie']])
  test(`Debian ${version}`, async (t) => {
    if (!canMakeTrees) return skip(t, NO_TREES);
    const box = sandbox(t);
    const builder = await makeTree(box, suite);
    await builder.clone();

    await t.test('./dev demo gives a link that loads', async () => {
      const demo = builder.spawn('cd profd; ./dev demo');
      box.defer(() => demo.destroy());
      const [link] = await demo.waitFor(/\S+\/from-url\/\S+(?=\s)/, patiently.timeoutMs);
      assert.ok((await loadProfile(parseViewerLink(link).profileUrl)).samples.length > 100);
      await demo.destroy();
    });
    await builder.run(MAKE_ALL);

    await t.test('the package installs with apt where nothing else is, and finds the known answers', async () => {
      const tree = await bareTree(box, suite, builder, 'profd.deb');
      await tree.run('sudo apt-get update; sudo apt-get install -qy ./profd.deb');
      await assertKnownAnswers(tree, 'profd');
    });

    if (version === 11)
      return t.test('its CMake is too old for the tarball, and says so', () =>
        builder.run("cd profd/build-demo; cpack -G TGZ 2>&1 | grep 'use CMake 3.19'"));
    await t.test('the tarball finds them in a bare tree, with nothing installed', async () => {
      await builder.run('cd profd/build-demo; cpack -G TGZ && mv profd-*.tar.gz ~/profd.tar.gz');
      const tree = await bareTree(box, suite, builder, 'profd.tar.gz');
      await tree.run('mkdir unpacked; tar -xzf profd.tar.gz -C unpacked --strip-components=1');
      await assertKnownAnswers(tree, 'unpacked/bin/profd');
    });
  });
