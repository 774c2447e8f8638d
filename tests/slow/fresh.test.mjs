// A newcomer's first steps: from a clone, and on a clean Debian 12 tree that debootstrap makes.
// The second needs root and the package registries: sudo node --test tests/slow/fresh.test.mjs
import assert from 'node:assert/strict';
import { copyFileSync, rmSync } from 'node:fs';
import { test } from 'node:test';
import { NO_TREES, canMakeTrees, clone, makeTree, patiently } from '../distros/lib/tree.mjs';
import { loadProfile, parseViewerLink, sandbox, skip } from '../e2e/lib/index.mjs';

function assertSqlite({ samples }) {
  assert.ok(samples.some(({ frames }) => frames.includes('sqlite3_step')));
}

const query = 'with recursive n(i) as (select 1 union all select i + 1 from n limit 2000000) select sum(i) from n';

test('a clone builds with plain CMake, installs, and records with the clone gone', async (t) => {
  const box = sandbox(t);
  await clone(box, 'clone');
  await box.run('cmake', ['-S', 'clone', '-B', 'clone/build', '-DBUILD_TESTING=OFF']);
  await box.run('cmake', ['--build', 'clone/build', '-j', '2'], patiently);
  await box.run('cmake', ['--install', 'clone/build', '--prefix', 'prefix']);
  rmSync(box.path('clone'), { recursive: true });

  await box.run('prefix/bin/profd', ['record', '-o', 'out.json', '--', 'sqlite3', ':memory:', query]);
  assertSqlite(await loadProfile(box.path('out.json')));
});

test('the two commands, and the package, work on a clean Debian 12', async (t) => {
  if (!canMakeTrees) return skip(t, NO_TREES);
  const box = sandbox(t);
  const [tree, bare] = [await makeTree(box, 'bookworm'), await makeTree(box, 'bookworm')];
  await tree.clone();

  await t.test('./dev demo gives a link that loads', async () => {
    const demo = tree.spawn('cd profd; ./dev demo');
    box.defer(() => demo.destroy());
    const [link] = await demo.waitFor(/\S+\/from-url\/\S+(?=\s)/, patiently.timeoutMs);
    assert.ok((await loadProfile(parseViewerLink(link).profileUrl)).samples.length > 100);
    await demo.destroy();
  });

  await t.test('the package installs with apt where nothing else is, and records', async () => {
    await tree.run('cd profd/build-demo; sudo apt-get install -qy file; cmake --build .; cpack; mv profd_*.deb ~/profd.deb');
    copyFileSync(tree.path('profd.deb'), bare.path('profd.deb'));
    await bare.run(`sudo apt-get update; sudo apt-get install -qy ./profd.deb sqlite3
      profd record -o out.json -- sqlite3 :memory: '${query}'`);
    assertSqlite(await loadProfile(bare.path('out.json')));
  });

  await t.test('./dev test passes', async () => {
    assert.match((await tree.run('cd profd; ./dev test')).stdout, / passed, 0 failed/);
  });
});
