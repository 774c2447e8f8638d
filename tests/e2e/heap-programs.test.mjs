// Heap profiles over other allocators, of other languages, and of programs that are not ours.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { MiB, assertNear, heapWarnings, program, recordHeap, under } from './heap/helpers.mjs';
import { findProgram, sandbox, skip, until } from './lib/index.mjs';
import { workloadSource } from './lib/sampling.mjs';

const ALLOCATORS = { glibc: '', jemalloc: 'libjemalloc.so.2', tcmalloc: 'libtcmalloc_minimal.so.4' };

for (const [name, file] of Object.entries(ALLOCATORS)) {
  test(`every form of new and delete counts once over ${name}`, async (t) => {
    const box = sandbox(t);
    const libraries = file ? ['-Wl,--no-as-needed', `-l:${file}`] : [];
    await box.run('g++', ['-std=c++17', '-O1', '-g', '-o', 'forms', workloadSource('heap/forms.cpp'), ...libraries]);
    const report = await recordHeap(box, [box.path('forms')]);
    assert.equal(report.run.stdout, 'bad_alloc\n');
    assert.deepEqual(['live', 'allocated'].map((answer) => under(report, 'leak_forms', answer).bytes), [7072, 7072]);
    assert.deepEqual(['live', 'allocated'].map((answer) => under(report, 'free_forms', answer).bytes), [0, 7072]);
    assert.ok(report.heap.sites.some((site) => site.function === 'leak_forms' && site.file.endsWith('forms.cpp')));
  });

  if (!file) continue;
  test(`the malloc family gives what it does without profd, over a preloaded ${name}`, async (t) => {
    const box = sandbox(t);
    const env = { LD_PRELOAD: file, ASAN_OPTIONS: 'verify_asan_link_order=0' };
    const command = ['sh', '-c', `LD_PRELOAD="${file}:$LD_PRELOAD" exec "$0" family`, program];
    const report = await recordHeap(box, command);
    assert.equal(report.run.stdout, (await box.run(program, ['family'], { env })).stdout);
    const callers = ['by_malloc', 'by_calloc', 'by_realloc', 'by_reallocarray', 'by_posix_memalign', 'by_strdup', 'by_free'];
    assert.deepEqual(callers.map((each) => under(report, each, 'live').bytes), [1001, 1002, 1003, 1004, 1005, 10, 0]);
  });
}

test("--heap=1 agrees with heaptrack's bytes", async (t) => {
  if (!findProgram('heaptrack')) return skip(t, 'heaptrack is not installed');
  const box = sandbox(t);
  const command = [program, 'three', '32'];
  const report = await recordHeap(box, command);
  await box.run('heaptrack', ['-o', 'tracked', ...command]);
  const data = readdirSync(box.dir).find((name) => name.startsWith('tracked'));
  const cost = async (type, name) => {
    await box.run('heaptrack_print', ['-f', data, '--flamegraph-cost-type', type, '-F', 'stacks']);
    const lines = readFileSync(box.path('stacks'), 'utf8').split('\n').filter((line) => line.includes(`;${name} `));
    return lines.reduce((sum, line) => sum + Number(line.match(/\d+$/)[0]), 0);
  };
  assert.equal(under(report, 'leak_small', 'live').bytes, await cost('leaked', 'leak_small'));
  assert.equal(under(report, 'hold', 'peak').bytes, await cost('peak', 'hold'));
  assert.equal(under(report, 'churn', 'allocated').bytes, 4096 * (await cost('allocations', 'churn')));
  assert.ok(under(report, 'churn', 'allocated').bytes > 0);
});

test("a Rust program's leak is under its own line", async (t) => {
  const box = sandbox(t);
  await box.run('/usr/bin/rustc', ['-O', '-g', '-o', 'forget', workloadSource('heap/forget.rs')]);
  const [site] = (await recordHeap(box, [box.path('forget')])).heap.sites;
  assert.deepEqual([site.function, site.line, site.live_bytes], ['forget::forget_vector', 4, 5e6]);
});

test("a Python program's leak is under its own line", async (t) => {
  const box = sandbox(t);
  const lines = ['import os', 'kept = []', 'def cache():', '    kept.append(bytes(100000))'];
  lines.push('for _ in range(2000): cache()', 'print(len(kept), flush=True)', 'os._exit(0)');
  writeFileSync(box.path('leak.py'), `${lines.join('\n')}\n`);
  const report = await recordHeap(box, ['/usr/bin/python3', 'leak.py'], ['--heap']);
  const [site] = report.heap.sites;
  assert.equal(report.run.stdout, '2000\n');
  assert.deepEqual([site.function, site.file.endsWith('leak.py'), site.line], ['cache', true, 4]);
  assertNear(under(report, 'cache', 'live'), 200e6);
});

for (const [name, command] of [
  ['g++', ['g++', '-std=c++17', '-O2', '-S', '-o', '-', workloadSource('shop.cpp'), '-I', workloadSource('../../client/include')]],
  ['node', [process.execPath, '-e', 'const b = Array.from({length: 300}, (_, i) => Buffer.alloc(1e5, i)); console.log(require("zlib").gzipSync(Buffer.concat(b)).length)']],
]) {
  test(`${name} gives its usual output`, async (t) => {
    const box = sandbox(t);
    const report = await recordHeap(box, command, ['--heap']);
    assert.equal(report.run.stdout, (await box.run(command[0], command.slice(1))).stdout);
    assert.ok(report.heap.allocated_bytes > 10 * MiB);
    assert.deepEqual(heapWarnings(report), []);
  });
}

test('redis answers and saves as usual over jemalloc, and its heap is what it says it uses', async (t) => {
  const box = sandbox(t);
  const socket = box.path('redis');
  const server = ['redis-server', '--port', '0', '--unixsocket', socket, '--enable-debug-command', 'yes'];
  const recording = recordHeap(box, server, ['--heap']);
  const ask = async (...words) => (await box.run('redis-cli', ['-s', socket, ...words])).stdout.trim();
  await until('redis to listen', () => existsSync(socket));
  await ask('debug', 'populate', '50000', 'key', '2040');
  assert.equal(await ask('strlen', 'key:7'), '2040');
  await ask('bgsave');
  await until('redis to save', async () => existsSync(box.path('dump.rdb')));
  const memory = await ask('info', 'memory');
  await ask('shutdown', 'nosave');
  const report = await recording;
  assert.match(memory, /mem_allocator:jemalloc/);
  assertNear({ bytes: report.heap.live_bytes, error: report.heap.live_error_bytes }, Number(memory.match(/used_memory:(\d+)/)[1]));
  assert.deepEqual(heapWarnings(report), []);
});

for (const [what, compiler, flags, message] of [
  ['a static program', 'gcc', ['-static'], /--heap cannot watch its malloc.*resident memory/],
  ['a program that uses musl', 'musl-gcc', [], /--heap cannot watch|another C library than glibc/],
]) {
  test(`${what} gets a message, and its resident memory`, async (t) => {
    const box = sandbox(t);
    await box.run(compiler, ['-D_GNU_SOURCE', '-O1', '-g', '-w', ...flags, '-o', 'built', workloadSource('heap_bench.c')]);
    const report = await recordHeap(box, [box.path('built'), '1000000'], ['--heap']);
    assert.match(report.run.stderr, message);
    assert.equal(report.heap, null);
    assert.ok(report.memory.processes[0].peak_bytes > 0);
  });
}

test('a program with a malloc of its own gets a warning, and no false leak', async (t) => {
  const box = sandbox(t);
  const lines = ['void *__libc_malloc(unsigned long); void __libc_free(void *); char *strdup(const char *);'];
  lines.push('void *malloc(unsigned long n) { return __libc_malloc(n); }', 'void free(void *p) { __libc_free(p); }');
  writeFileSync(box.path('own.c'), [...lines, 'int main(void) { free(strdup("text")); }'].join('\n'));
  await box.run('gcc', ['-fno-builtin', '-o', 'own', 'own.c']);
  const report = await recordHeap(box, [box.path('own')]);
  assert.match(heapWarnings(report).join(), /a malloc of its own built in/);
  assert.equal(report.heap, null);
});
