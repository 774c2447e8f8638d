// Source, assembly and inlined calls, as the viewer asks a daemon for them.
import assert from 'node:assert/strict';
import { appendFileSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { http } from './lib/daemon.mjs';
import { parseViewerLink, sandbox } from './lib/index.mjs';
import { buildHot, buildIdOf } from './lib/names.mjs';

/** Records hot.c, and then starts a daemon, which so has only the cache to go by. */
async function serveHot(box, daemonFlags = []) {
  const { source, program } = await buildHot(box);
  const symbols = (await box.run('nm', ['-S', program])).stdout;
  const [start, size] = symbols.match(/^(\w+) (\w+) t churn$/m).slice(1).map((hex) => parseInt(hex, 16));
  const debugId = (await buildIdOf(box, program)).toUpperCase();
  await box.record([program]);
  rmSync(program);
  await box.daemon(daemonFlags);

  const link = (await box.profd(['url'])).stdout.trim();
  const post = (path, body) =>
    http(`${parseViewerLink(link).symbolServer}/${path}`, {
      method: 'POST',
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
  const moduleOffset = `0x${start.toString(16)}`;
  const sourceOf = async (file) => (await post('source/v1', { debugId, moduleOffset, file })).json();
  return { source, link, debugId, start, size, post, sourceOf };
}

const nodesOf = (node) => [node, ...(node.children ?? []).flatMap(nodesOf)];

test('the default link shows the hot line, its instructions, and the inlined call', async (t) => {
  const box = sandbox(t);
  const viewer = await box.viewer((await serveHot(box)).link);
  const { regularCallTree } = await viewer.json('thread', 'samples-top-down');
  const stir = nodesOf(regularCallTree).find(({ name }) => name === 'stir');
  assert.equal(stir.inlineStatus, 'inlined');

  const annotated = await viewer.json('function', 'annotate', stir.functionHandle, '--mode', 'all');
  const hottest = (rows) => rows.reduce((a, b) => (b.selfSamples > a.selfSamples ? b : a));
  assert.match(hottest(annotated.srcAnnotation.lines).sourceText, /the hot line/);
  const { instructions } = annotated.asmAnnotations[0];
  assert.ok(hottest(instructions).selfSamples > 0);
  assert.match(JSON.stringify(instructions), /call 0x\w+ ; clock@plt/);
});

test('each address of a function has its name, and an inlined call its caller’s line', async (t) => {
  const box = sandbox(t);
  const { source, debugId, start, size, post } = await serveHot(box);
  const stack = Array.from({ length: size }, (_, offset) => [0, start + offset]);
  const memoryMap = [['hot', debugId], ['gone', 'ABCDEF01']];
  const reply = await post('symbolicate/v5', { jobs: [{ memoryMap, stacks: [stack, [[1, 5]]] }] });
  const [{ found_modules: found, stacks }] = reply.json().results;

  assert.deepEqual(found, { [`hot/${debugId}`]: true, 'gone/ABCDEF01': false });
  assert.deepEqual(stacks[1], [{ frame: 0, module: 'gone', module_offset: '0x5' }]);
  stacks[0].forEach((frame, offset) =>
    assert.deepEqual(
      [frame.function, frame.file, +frame.function_offset, +frame.function_size],
      ['churn', source, offset, size],
    ),
  );
  const lines = readFileSync(source, 'utf8').split('\n');
  const { line, inlines } = stacks[0].findLast((frame) => frame.inlines);
  assert.match(lines[line - 1], /the call/);
  assert.match(lines[inlines[0].line - 1], /the hot line/);
});

test('source is refused, with the reason, unless it is the file that was built', async (t) => {
  const box = sandbox(t);
  const { source, sourceOf } = await serveHot(box);
  writeFileSync(box.path('src/private.c'), 'private');

  assert.deepEqual(await sourceOf(source), { source: readFileSync(source, 'utf8') });
  for (const file of [box.path('src/private.c'), `${source}/../private.c`, 'hot.c', ''])
    assert.match((await sourceOf(file)).error, /no recorded binary names/);
  appendFileSync(source, '/* edited */\n');
  assert.match((await sourceOf(source)).error, /changed since the build/);
  rmSync(source);
  assert.match((await sourceOf(source)).error, /No such file.*--source-map/);
});

test('a source map leads to a fresh checkout, unless its lines have moved', async (t) => {
  const box = sandbox(t);
  const map = `${box.path('src')}=${box.path('checkout')}`;
  const { source, sourceOf } = await serveHot(box, ['--source-map', map]);
  const [moved, text] = [box.path('checkout/hot.c'), readFileSync(source, 'utf8')];
  renameSync(box.path('src'), box.path('checkout'));

  writeFileSync(moved, text);
  assert.deepEqual(await sourceOf(moved), { source: text });
  writeFileSync(moved, `\n\n\n${text}`);
  assert.match((await sourceOf(moved)).error, /changed since the build/);
});

test('a bad request gets a 4xx with a message, and an unknown binary an error', async (t) => {
  const { debugId, post } = await serveHot(sandbox(t));
  for (const [path, body] of [
    ['symbolicate/v5', '{"jobs": ['],
    ['symbolicate/v5', { jobs: [{ memoryMap: [], stacks: [[[0, 1]]] }] }],
    ['symbolicate/v5', { jobs: [{ memoryMap: [['hot', debugId]], stacks: [[[-1, 1]]] }] }],
    ['source/v1', { debugId, moduleOffset: 12, file: 'x' }],
    ['asm/v1', { debugId, startAddress: '0x', size: '0x1' }],
  ]) {
    const reply = await post(path, body);
    assert.equal(reply.status, 400);
    assert.match(reply.json().error, /must have/);
  }
  const assembly = async (id, startAddress) =>
    (await post('asm/v1', { debugId: id, startAddress, size: '0xffffffffffffffff' })).json();
  assert.match((await assembly('../hot', '0x1000')).error, /no recorded binary has/);
  assert.match((await assembly(debugId, '0xffffffffffff')).error, /no code/);
});
