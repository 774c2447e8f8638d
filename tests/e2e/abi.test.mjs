// The libraries' exported names, and the header in the languages that it promises.
import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from 'node:test';
import { library, root, sandbox } from './lib/index.mjs';
import { compile } from './zones/helpers.mjs';

async function names(box, args) {
  const { stdout } = await box.run('nm', ['--format=just-symbols', ...args]);
  return stdout.match(/^[^@\n]+/gm).sort();
}

const exported = (box, name) => names(box, ['-D', '--defined-only', library(name)]);

for (const name of ['libprofd', 'libprofd-itt'])
  test(`${name}.so exports its released names and no others`, async (t) => {
    const released = await readFile(join(root, `tests/golden/${name}.symbols`), 'utf8');
    assert.deepEqual(await exported(sandbox(t), `${name}.so`), released.trim().split('\n').sort());
  });

test("the preload library exports only profd's names, those that it wraps, and ASan's hook", async (t) => {
  const box = sandbox(t);
  const libc = (await box.run('cc', ['-print-file-name=libc.so.6'])).stdout.trim();
  const allowed = [
    ...(await names(box, ['-D', '--defined-only', libc])),
    ...(await exported(box, 'libprofd.so')),
    '__asan_default_options',
  ];
  const own = await exported(box, 'libprofd-preload.so');
  assert.ok(own.includes('pthread_mutex_lock'));
  assert.deepEqual(
    own.filter((name) => !allowed.includes(name)),
    [],
  );
});

test("the static library has no name that could clash with a host's", async (t) => {
  const box = sandbox(t);
  const own = await names(box, ['--extern-only', '--defined-only', library('libprofd.a')]);
  assert.deepEqual(own, await exported(box, 'libprofd.so'));
});

test('the libraries link libc alone', async (t) => {
  const box = sandbox(t);
  for (const name of ['libprofd.so', 'libprofd-preload.so', 'libprofd-itt.so']) {
    const { stdout } = await box.run('readelf', ['-d', library(name)]);
    const needed = stdout.match(/(?<=Shared library: \[)[^\]]+/g);
    assert.deepEqual(
      needed.filter((each) => !each.startsWith('ld-linux')),
      ['libc.so.6'],
    );
  }
});

const strict = ['-Wall', '-Wextra', '-Wshadow', '-Wconversion', '-pedantic', '-Werror'];

for (const [compiler, standard] of [
  ['gcc', 'c99'],
  ['clang', 'c99'],
  ['g++', 'c++11'],
  ['clang++', 'c++11'],
])
  test(`profd.h is clean under ${compiler} as ${standard}, and can vanish`, async (t) => {
    const box = sandbox(t);
    const flags = [...strict, '-Wno-deprecated', `-std=${standard}`];
    const link = [`-L${library('')}`, '-lprofd', `-Wl,-rpath,${library('')}`];
    await box.run(await compile(box, compiler, 'zones_header.c', [...flags, ...link]));

    const bare = await compile(box, compiler, 'zones_header.c', [...flags, '-DPROFD_DISABLE']);
    await box.run(bare);
    assert.doesNotMatch((await names(box, [bare])).join(), /profd/);
  });
