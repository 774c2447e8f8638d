// The names in a saved profile: from symbols and DWARF, wherever those are kept.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { condaPrefix, sandbox, skip } from './lib/index.mjs';
import { assertNote, assertStacks, buildHot, buildIdOf, copySource } from './lib/names.mjs';

const RECENT = condaPrefix('names-recent');
const NO_RECENT = 'recent elfutils and Go come from conda-forge';
const NAMED = /;main;churn;stir$/;
const NOT_INLINED = /;main;churn$/;
const UNNAMED = /^hot\+0x\w+;.*;hot\+0x\w+;hot\+0x\w+$/;

/** Moves the program's symbols and DWARF to another file. */
async function split(box, program, debugFile, { link = false } = {}) {
  mkdirSync(dirname(debugFile), { recursive: true });
  await box.run('objcopy', ['--only-keep-debug', '--compress-debug-sections', program, debugFile]);
  await box.run('objcopy', ['-S', ...(link ? [`--add-gnu-debuglink=${debugFile}`] : []), program]);
}

for (const [compiler, ...flags] of [
  ['gcc', '-gdwarf-4', '-no-pie'],
  ['gcc', '-flto'],
  ['clang', '-gdwarf-5'],
  ['gcc', '-gz=zlib-gnu'],
  ['gcc', '-gsplit-dwarf', '-gdwarf-4'],
  ['gcc', '-gsplit-dwarf', '-gdwarf-5'],
])
  test(`an inlined call is named, with ${compiler} ${flags.join(' ')}`, async (t) => {
    const box = sandbox(t);
    const { program } = await buildHot(box, flags, compiler);
    const profile = await box.record([program]);
    assertStacks(profile, NAMED);
    assert.doesNotMatch(profile.run.stderr, /note:/);
  });

test('names outlast the binary, which a rebuild has overwritten', async (t) => {
  const box = sandbox(t);
  const { program } = await buildHot(box);
  await box.record([program]);
  writeFileSync(program, 'something else');
  assertStacks(await box.export(), NAMED);
});

test('a stripped function is one library+offset, until its debug file is found', async (t) => {
  const box = sandbox(t);
  const { program } = await buildHot(box);
  const id = await buildIdOf(box, program);
  const start = (await box.run('nm', [program])).stdout.match(/^0*(\w+) t churn$/m)[1];
  await split(box, program, box.path('debug/.build-id', id.slice(0, 2), `${id.slice(2)}.debug`));

  const leaves = assertStacks(await box.record([program]), UNNAMED).map((s) => s.split(';').at(-1));
  assert.deepEqual([...new Set(leaves)], [`hot+0x${start}`]);
  await assertNote(box, /hot is stripped.*give --symbols/);
  rmSync(program);
  assertStacks(await box.export(['--symbols', box.path('debug')]), NAMED);
});

for (const buildId of ['sha1', 'none'])
  test(`a debug link is followed only to its own file, with build ID ${buildId}`, async (t) => {
    const box = sandbox(t);
    const flags = [`-Wl,--build-id=${buildId}`];
    const debugFile = box.path('.debug/linked.dbg');
    await split(box, (await buildHot(box, [...flags, '-O1'])).program, box.path('other.dbg'));
    const { program } = await buildHot(box, flags);
    await split(box, program, debugFile, { link: true });

    assertStacks(await box.record([program]), NAMED);
    renameSync(box.path('other.dbg'), debugFile);
    assertStacks(await box.export(), UNNAMED);
  });

for (const [version, ...flags] of [['4'], ['5', '-5']])
  test(`names that dwz moved to a shared file are found there, in DWARF ${version}`, async (t) => {
    const box = sandbox(t);
    const dwarf = `-gdwarf-${version}`;
    copyFileSync((await buildHot(box, [dwarf, '-O1'])).program, box.path('twin'));
    const { program } = await buildHot(box, [dwarf]);
    await box.run('dwz', [...flags, '-m', 'shared.debug', 'hot', 'twin']);
    assert.ok(!readFileSync(program).includes('stir'));

    assertStacks(await box.record([program]), NAMED);
    rmSync(box.path('shared.debug'));
    assertStacks(await box.export(), NOT_INLINED);
    await assertNote(box, /hot has no lines.*dwz/);
  });

test('the .dwo file of another build is not believed', async (t) => {
  const box = sandbox(t);
  await box.record([(await buildHot(box, ['-gsplit-dwarf'])).program]);
  await buildHot(box, ['-gsplit-dwarf', '-Dstir=shake']);
  assertStacks(await box.export(), NOT_INLINED);
  await assertNote(box, /hot lacks inlined calls.*\.dwo/);
});

test("a note names the debug package of Debian's stripped program", async (t) => {
  const box = sandbox(t);
  const { run } = await box.record(['/usr/bin/sh', '-c', 'i=0; while [ $i -lt 300000 ]; do i=$((i + 1)); done']);
  await assertNote(box, /dash is stripped.*install dash-dbgsym/, run);
});

test("zstd sections are read, or a note says that this elfutils is too old", async (t) => {
  const box = sandbox(t);
  const { program } = await buildHot(box, ['-Wl,--compress-debug-sections=zstd']);
  const profile = await box.record([program]);
  const { status } = await box.run('pkg-config', ['--atleast-version=0.189', 'libelf'], { status: null });
  assertStacks(profile, status ? NOT_INLINED : NAMED);
  if (status) await assertNote(box, /hot has no lines.*elfutils 0\.189/, profile.run);
});

for (const method of ['zlib', 'zstd'])
  test(`sections compressed with ${method} are read by a recent elfutils`, async (t) => {
    if (!RECENT) return skip(t, NO_RECENT);
    const box = sandbox(t);
    const { program } = await buildHot(box, [`-Wl,--compress-debug-sections=${method}`]);
    await box.record([program]);
    box.env.LD_LIBRARY_PATH = `${RECENT}/lib`;
    assertStacks(await box.export(), NAMED);
  });

for (const flag of ['-pie', '-no-pie'])
  test(`MiniDebugInfo names the functions of a stripped program, with ${flag}`, async (t) => {
    const box = sandbox(t);
    const { program } = await buildHot(box, [flag]);
    await box.run('objcopy', ['--only-keep-debug', program, 'mini']);
    await box.run('objcopy', ['-S', '-K', 'main', '-K', 'churn', 'mini']);
    await box.run('xz', ['mini']);
    await box.run('objcopy', ['-S', '--add-section', '.gnu_debugdata=mini.xz', program]);
    assertStacks(await box.record([program]), NOT_INLINED);
  });

test('each of two builds with one build ID keeps its own names', async (t) => {
  const box = sandbox(t);
  const record = async (name) => {
    const { program } = await buildHot(box, ['-g0', '-Wl,--build-id=0x12345678', `-Dchurn=${name}`]);
    assertStacks(await box.record([program]), new RegExp(`;main;${name}$`));
  };
  await record('before');
  const [{ id }] = await box.json(['list']);
  await record('after');
  assertStacks(await box.export([id]), /;main;before$/);
});

test("an assembler's local labels belong to their function", async (t) => {
  const box = sandbox(t);
  await box.run('nasm', ['-felf64', copySource(box, 'labels.asm'), '-o', 'labels.o']);
  await box.run('gcc', ['labels.o', '-o', 'labels']);
  assertStacks(await box.record(['./labels']), /^_start;.*;main$/);
});

test('debuginfod is asked only on request', async (t) => {
  const box = sandbox(t);
  const { program } = await buildHot(box);
  const wanted = `/buildid/${await buildIdOf(box, program)}/debuginfo`;
  await split(box, program, box.path('remote/file'));
  const asked = [];
  const server = createServer(({ url }, response) => {
    asked.push(url);
    if (url === wanted) response.end(readFileSync(box.path('remote/file')));
    else response.writeHead(404).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  box.defer(() => server.close());
  box.env.DEBUGINFOD_URLS = `http://127.0.0.1:${server.address().port}`;

  assertStacks(await box.record([program]), UNNAMED);
  assert.deepEqual(asked, []);
  assertStacks(await box.export(['--debuginfod']), NAMED);
  assert.ok(asked.includes(wanted));
});

test('C++ names are demangled', async (t) => {
  const box = sandbox(t);
  await box.run('g++', ['-O2', copySource(box, 'shapes.cpp'), '-o', 'shapes']);
  assertStacks(await box.record(['./shapes']), /;main;geometry::Grid<long>::sweep\(int\)$/);
});

for (const flags of [[], ['-C', 'symbol-mangling-version=v0']])
  test(`Rust names are demangled, with ${flags[1] ?? 'the default mangling'}`, async (t) => {
    const box = sandbox(t);
    await box.run('rustc', ['-O', '-g', ...flags, copySource(box, 'shapes.rs'), '-o', 'shapes']);
    assertStacks(await box.record(['./shapes']), /^_start;.*;shapes::main;shapes::geometry::sweep/);
  });

for (const [version, go] of [
  ["the system's Go", 'go'],
  ['Go 1.26', RECENT && `${RECENT}/bin/go`],
])
  test(`a goroutine is whole and named in a stripped program, from ${version}`, async (t) => {
    if (!go) return skip(t, NO_RECENT);
    const box = sandbox(t);
    const flags = ['-ldflags=-s -w', '-o', 'shapes'];
    await box.run(go, ['build', ...flags, copySource(box, 'shapes.go')], { env: { GOPROXY: 'off' } });
    assertStacks(await box.record(['./shapes']), /^runtime\.goexit;(main\.main\.\w+;)?main\.sweep$/);
  });
