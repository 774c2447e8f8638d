// The names in a saved profile: from symbols and DWARF, wherever those are kept.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { sandbox, share } from './lib/index.mjs';
import { buildHot, buildIdOf, copySource } from './lib/names.mjs';

const NAMED = /;main;churn;stir$/;
const UNNAMED = /^hot\+0x\w+;.*;hot\+0x\w+;hot\+0x\w+$/;

/** Most samples of running code have a stack that matches, written root first with semicolons. */
function assertStacks({ samples }, pattern) {
  const stacks = samples.filter(({ state }) => state === 'User').map((s) => s.frames.join(';'));
  const matching = share(stacks, (stack) => pattern.test(stack));
  assert.ok(matching > 0.8, `${matching} match ${pattern}:\n${[...new Set(stacks)].join('\n')}`);
  return stacks.filter((stack) => pattern.test(stack));
}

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
])
  test(`an inlined call is named, with ${compiler} ${flags.join(' ')}`, async (t) => {
    const box = sandbox(t);
    const { program } = await buildHot(box, flags, compiler);
    assertStacks(await box.record([program]), NAMED);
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

test('names that dwz moved to a shared file are found there', async (t) => {
  const box = sandbox(t);
  copyFileSync((await buildHot(box, ['-gdwarf-4', '-O1'])).program, box.path('twin'));
  const { program } = await buildHot(box, ['-gdwarf-4']);
  await box.run('dwz', ['-m', 'shared.debug', 'hot', 'twin']);
  assert.ok(!readFileSync(program).includes('stir'));

  assertStacks(await box.record([program]), NAMED);
  rmSync(box.path('shared.debug'));
  assertStacks(await box.export(), /;main;churn$/);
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

test('a goroutine is whole and named, even in a stripped program', async (t) => {
  const box = sandbox(t);
  const flags = ['-ldflags=-s -w', '-o', 'shapes'];
  await box.run('go', ['build', ...flags, copySource(box, 'shapes.go')], { env: { GOPROXY: 'off' } });
  assertStacks(await box.record(['./shapes']), /^runtime\.goexit;(main\.main\.\w+;)?main\.sweep$/);
});
