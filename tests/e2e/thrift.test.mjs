// What profd leaves out or remembers, so as to cost less, changes no answer.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, readdirSync, statSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { sandbox } from './lib/index.mjs';
import { assertStacks, buildHot, copySource } from './lib/names.mjs';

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
