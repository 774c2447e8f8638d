// A build against the newest libuv and elfutils that we claim. Debian 11 has the oldest.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { condaPrefix, loadProfile, root, sandbox, skip } from '../e2e/lib/index.mjs';
import { assertStacks, buildHot } from '../e2e/lib/names.mjs';
import { patiently } from './lib/tree.mjs';

const NEWEST = condaPrefix('distros');

test('libuv 1.52 and elfutils 0.194 build without a warning, and read zstd sections', async (t) => {
  if (!NEWEST) return skip(t, 'they come from conda-forge, which needs micromamba');
  const box = sandbox(t);
  const options = ['-DBUILD_TESTING=OFF', '-DPROFD_WERROR=ON', `-DCMAKE_PREFIX_PATH=${NEWEST}`];
  await box.run('cmake', ['-S', root, '-B', 'build', ...options]);
  await box.run('cmake', ['--build', 'build', '-j', '2'], patiently);
  const { stdout } = await box.run('ldd', ['build/bin/profd']);
  for (const name of ['libuv', 'libdw', 'libelf']) assert.match(stdout, new RegExp(`${name}\\S+ => ${NEWEST}/`));

  const { program } = await buildHot(box, ['-Wl,--compress-debug-sections=zstd']);
  await box.run('build/bin/profd', ['record', '-o', 'hot.json', '--', program]);
  assertStacks(await loadProfile(box.path('hot.json')), /;main;churn;stir$/);
});
