// What profd leaves out or remembers, so as to cost less, changes no answer.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, readdirSync, rmSync, statSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { diskBytes, http } from './lib/daemon.mjs';
import { parseViewerLink, sandbox } from './lib/index.mjs';
import { assertStacks, buildHot, buildIdOf, copySource } from './lib/names.mjs';

const MiB = 1 << 20;

test('stacks that deepen after the copy has shrunk are whole again at once', async (t) => {
  const box = sandbox(t);
  await box.run('gcc', ['-O1', copySource(box, 'deepening.c'), '-o', 'deepening']);
  const profile = await box.record(['./deepening'], ['--rate', '5000']);
  const whole = assertStacks(profile, /^_start;.*;main;(deep;)?spin$/);
  assert.ok(whole.filter((stack) => stack.includes('deep;')).length > whole.length / 2);
});

test("libc's inflated DWARF is cached, within a bound, and a damaged cache is made again", async (t) => {
  const box = sandbox(t);
  const folder = box.path('.cache/profd');
  const [old, foreign] = ['0123456789abcdef.cache', 'notes.cache'];
  mkdirSync(folder, { recursive: true });
  for (const name of [old, foreign]) {
    writeFileSync(join(folder, name), '');
    truncateSync(join(folder, name), 255 * MiB);
    utimesSync(join(folder, name), 1, 1);
  }
  const FROM_DEBUG_FILE = /;__libc_start_call_main;main;churn;stir$/;
  assertStacks(await box.record([(await buildHot(box)).program]), FROM_DEBUG_FILE);
  assert.deepEqual(readdirSync(folder).filter((name) => [old, foreign].includes(name)), [foreign]);

  const cached = readdirSync(folder).filter((name) => name !== foreign).map((name) => join(folder, name));
  const file = cached.reduce((a, b) => (statSync(a).size > statSync(b).size ? a : b));
  const [bytes, { ino }] = [readFileSync(file), statSync(file)];
  const exported = async () => {
    await box.profd(['export', '-o', 'again.json']);
    return readFileSync(box.path('again.json'), 'utf8');
  };
  const fromCache = await exported();
  assert.match(fromCache, /libc_start_call_main\.h/);
  assert.equal(statSync(file).ino, ino);

  writeFileSync(file, Buffer.from(bytes).fill(0, 4096, bytes.length >> 1));
  assert.equal(await exported(), fromCache);
  assert.ok(readFileSync(file).equals(bytes));
});

const NAMED = /;main;churn;stir$/;

/** hot.c with 32 MiB of ballast. */
async function buildLarge(box) {
  writeFileSync(box.path('ballast.c'), `const char ballast[${32 * MiB}] = {1};`);
  return buildHot(box, ['ballast.c']);
}

test('a large binary is not copied, and its names and lines outlast it', async (t) => {
  const box = sandbox(t);
  const { program } = await buildLarge(box);
  assertStacks(await box.record(['sh', '-c', './hot; sleep 1; echo rebuilt > hot']), NAMED);
  assert.ok(diskBytes(box.data) < 8 * MiB);
  rmSync(program);
  assertStacks(await box.export(), NAMED);
  await box.profd(['export', '-o', 'a.profd']);
  await box.profd(['rm', '--all']);
  assert.deepEqual(readdirSync(box.data, { recursive: true }).sort(), ['binaries', 'recordings']);
  await box.profd(['export', '-o', 'a.json', 'a.profd']);
  assert.match(readFileSync(box.path('a.json'), 'utf8'), /src\/hot\.c/);
});

test('a large binary gives its source and code while it is there', async (t) => {
  const box = sandbox(t);
  const { source, program } = await buildLarge(box);
  const debugId = (await buildIdOf(box, program)).toUpperCase();
  const start = `0x${(await box.run('nm', [program])).stdout.match(/^0*(\w+) t churn$/m)[1]}`;
  await box.daemon();
  await box.record([program]);
  assert.ok(diskBytes(box.data) < 8 * MiB);

  const { symbolServer } = parseViewerLink((await box.profd(['url'])).stdout.trim());
  const post = async (path, body) =>
    (await http(`${symbolServer}/${path}`, { method: 'POST', body: JSON.stringify({ debugId, ...body }) })).json();
  assert.equal((await post('source/v1', { moduleOffset: start, file: source })).source, readFileSync(source, 'utf8'));
  assert.ok((await post('asm/v1', { startAddress: start, size: '0x10' })).instructions.length > 0);

  await box.profd(['export', '--source-map', `${box.path('src')}=${box.dir}`, '-o', 'mapped.json']);
  assert.ok(readFileSync(box.path('mapped.json'), 'utf8').includes(box.path('hot.c')));
  await box.profd(['export', '--binaries', '-o', 'a.profd']);
  rmSync(program);
  await box.profd(['rm', '--all']);
  await box.profd(['import', 'a.profd']);
  assert.ok(statSync(join(box.data, 'binaries', debugId.toLowerCase())).size > 32 * MiB);
});

test('a large stripped binary that is gone gains from a debug file', async (t) => {
  const box = sandbox(t);
  const { program } = await buildLarge(box);
  mkdirSync(box.path('debug'));
  await box.run('objcopy', ['--only-keep-debug', program, 'debug/hot.debug']);
  await box.run('strip', [program]);
  await box.record([program]);
  rmSync(program);
  const leaves = assertStacks(await box.export(), /;hot\+0x\w+$/).map((stack) => stack.split(';').at(-1));
  assert.equal(new Set(leaves).size, 1);
  assertStacks(await box.export(['--symbols', 'debug']), NAMED);
});
