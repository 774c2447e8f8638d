// FILE.profd: one recording in one file, which opens anywhere and whatever has happened to it.
import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, readFileSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { http, synthetic } from './lib/daemon.mjs';
import { root, sandbox, workload } from './lib/index.mjs';

const GOLDEN = join(root, 'tests/golden/file-v1.profd');
const [META, NAMES, SEGMENT, BINARY, END] = [1, 2, 3, 4, 5];
const crc32 = (bytes) => gzipSync(bytes).subarray(-8).readUInt32LE();
const names = (report) => report.functions.by_total.map(({ name }) => name);

/** These two follow schema/file.md, and share no code with profd. */
function membersOf(bytes) {
  const members = [];
  for (let at = 0; at < bytes.length; at += 32 + members.at(-1).content.length) {
    const content = bytes.subarray(at + 32, at + 32 + Number(bytes.readBigUInt64LE(at + 16)));
    members.push({ kind: bytes.readUInt16LE(at + 10), number: bytes.readUInt32LE(at + 12), content });
  }
  return members.filter(({ kind }) => kind !== END);
}

function fileOf(members, version = 1) {
  const all = [...members, { kind: END, number: members.length, content: Buffer.alloc(0) }];
  return Buffer.concat(
    all.flatMap(({ kind, number = 0, content }) => {
      const head = Buffer.alloc(32);
      head.write('\x89profd\r\n', 'latin1');
      head.writeUInt16LE(version, 8);
      head.writeUInt16LE(kind, 10);
      head.writeUInt32LE(number, 12);
      head.writeBigUInt64LE(BigInt(content.length), 16);
      head.writeUInt32LE(crc32(content), 24);
      head.writeUInt32LE(crc32(head.subarray(0, 28)), 28);
      return [head, content];
    }),
  );
}

async function recordOwnCopy(box, ...flags) {
  copyFileSync(workload('split'), box.path('split'));
  await box.profd(['record', ...flags, '-o', 'a.profd', '--', './split', '300']);
}

test('a file gives the same answers once the program and the data folder are gone', async (t) => {
  const box = sandbox(t);
  await recordOwnCopy(box);
  const answers = async (id) => [
    await box.json(['report', id, '-n', 'all', '--tree']),
    await box.json(['report', id, '--focus', 'seventy']),
    (await box.profd(['export', id, '--format', 'processed', '-o', '-'])).stdout,
  ];
  const stored = await answers('latest');
  assert.ok(stored[1].focus.lines[0].line > 0);
  for (const path of [box.path('split'), box.data]) rmSync(path, { recursive: true });

  assert.deepEqual(await answers('a.profd'), stored);
  assert.match((await box.profd(['diff', 'a.profd', 'a.profd'])).stdout, /Nothing changed/);
  assert.deepEqual(readdirSync(box.data, { recursive: true }), ['recordings']);
  assert.ok(!membersOf(readFileSync(box.path('a.profd'))).some(({ kind }) => kind === BINARY));

  const { id } = stored[0];
  assert.equal((await box.profd(['import', 'a.profd'])).stdout, `${id}\n`);
  assert.match((await box.profd(['import', 'a.profd'])).stderr, /already/);
  assert.deepEqual(await answers(id), stored);
  const folder = join(box.data, 'recordings', id);
  const sizes = readdirSync(folder).filter((name) => name !== 'meta.json').map((name) => statSync(join(folder, name)).size);
  assert.equal((await box.json(['list']))[0].bytes, sizes.reduce((a, b) => a + b), 'its names count too');
  await box.profd(['rm', id]);
  await box.daemon();
  const link = new URL((await box.profd(['url', 'a.profd'])).stdout);
  const profile = await http(decodeURIComponent(link.pathname.split('/')[2]));
  assert.match(String(profile.body), /seventy/);
});

test('--no-keep leaves nothing, and --binaries brings the code along', async (t) => {
  const box = sandbox(t);
  await recordOwnCopy(box, '--no-keep', '--binaries');
  assert.deepEqual(readdirSync(box.data, { recursive: true }).sort(), ['binaries', 'recordings']);
  rmSync(box.path('split'));
  const members = membersOf(readFileSync(box.path('a.profd')));
  writeFileSync(box.path('b.profd'), fileOf(members.filter(({ kind }) => kind !== NAMES)));
  assert.ok(names(await box.json(['report', 'b.profd'])).includes('seventy'));
});

test('missing binaries are named, and found again by build ID', async (t) => {
  const box = sandbox(t);
  await recordOwnCopy(box);
  rmSync(join(box.data, 'binaries'), { recursive: true });
  assert.ok(names(await box.json(['report'])).includes('seventy'));

  mkdirSync(box.path('elsewhere'));
  renameSync(box.path('split'), box.path('elsewhere/split'));
  copyFileSync(workload('answers'), box.path('split'));
  const report = await box.json(['report']);
  assert.ok(names(report).some((name) => name.startsWith('split+0x')));
  assert.match((await box.profd(['report'])).stdout, /split has no names.*--symbols/);
  assert.ok(!names(report).includes('__libc_start_main'));
  assert.ok(names(await box.json(['report', '--symbols', 'elsewhere'])).includes('seventy'));
});

test('five seconds of a busy redis take under 1 MB', async (t) => {
  const box = sandbox(t);
  const socket = box.path('redis');
  const server = ['redis-server', '--port', '0', '--unixsocket', socket, '--save', ''];
  const record = box.spawnProfd(['record', '-d', '5s', '-o', 'redis.profd', '--', ...server]);
  await record.waitFor(/ready to accept/i);
  box.spawn('redis-benchmark', ['-s', socket, '-l', '-q', '-n', '5000'], { stdio: 'ignore' });
  await record.waitFor(/: redis.profd/);
  const { size } = statSync(box.path('redis.profd'));
  t.diagnostic(`${size} bytes`);
  assert.ok(size < 1e6, `${size}`);
  assert.ok(names(await box.json(['report', 'redis.profd'])).includes('processCommand'));
});

test('the golden file opens, also with a member of a later release in it', async (t) => {
  const box = sandbox(t);
  const members = membersOf(readFileSync(GOLDEN));
  assert.deepEqual(fileOf(members), readFileSync(GOLDEN));
  writeFileSync(box.path('later'), fileOf([...members, { kind: 99, content: Buffer.from('new') }]));
  for (const file of [GOLDEN, 'later']) {
    const { threads, focus, quality, warnings } = await box.json(['report', file, '--focus', 'encode']);
    assert.deepEqual(threads.map(({ name }) => name), ['shop', 'clerk']);
    assert.deepEqual([quality.samples, warnings], [416, []]);
    assert.deepEqual(focus.lines.map(({ line, cpu_ms }) => [line, Math.round(cpu_ms)]).sort(), [[36, 81], [37, 155], [38, 77]]);
  }
});

test('a file that is cut or damaged says so, and what is whole in it opens', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  await synthetic(box, { id: 'long', seconds: 65, rate: 50 });
  await daemon.stop();
  await box.profd(['export', '-o', 'whole.profd']);
  const whole = readFileSync(box.path('whole.profd'));
  const { cpu_ms } = (await box.json(['report', 'whole.profd'])).functions;
  const secondSegment = whole.indexOf(membersOf(whole).filter(({ kind }) => kind === SEGMENT)[1].content);
  let seed = 7;
  const below = (limit) => (seed = (seed * 48271) % 0x7fffffff) % limit;

  for (let round = 0; round < 30; round++) {
    const [bytes, at, cuts] = [Buffer.from(whole), below(whole.length), round % 3 === 0];
    bytes[at] ^= 1 << below(8);
    writeFileSync(box.path('bad.profd'), cuts ? bytes.subarray(0, at) : bytes);
    const run = await box.profd(['report', '--json', 'bad.profd'], { status: null });
    assert.match(run.stdout + run.stderr, /bad.profd is (cut short|damaged)/, `${run}`);
    if (cuts && at < secondSegment) continue;
    assert.equal(run.status, 0, `${run}`);
    assert.ok(JSON.parse(run.stdout).functions.cpu_ms > cpu_ms / 3, `${at}`);
  }
});

test('a damaged head costs nothing of what follows it', async (t) => {
  const box = sandbox(t);
  const { functions } = await box.json(['report', GOLDEN]);
  let at = 0;
  for (const { content } of membersOf(readFileSync(GOLDEN))) {
    writeFileSync(box.path('bad.profd'), readFileSync(GOLDEN).fill(0, at, at + 32));
    const report = await box.json(['report', 'bad.profd']);
    assert.deepEqual(report.functions, functions);
    assert.match(report.warnings.join(), /bad.profd is damaged/);
    at += 32 + content.length;
  }
});

test('a later version and a file past the limit are refused, and a path in one is no path', async (t) => {
  const box = sandbox(t);
  const members = membersOf(readFileSync(GOLDEN));
  const packed = (id, frame) => Buffer.concat([Buffer.from([id.length]), Buffer.from(id), frame]);
  // Only the head of a zstd frame, which promises 2^40 bytes.
  const huge = Buffer.from('28b52ffde00000000000010000', 'hex');
  for (const [bytes, pattern] of [
    [fileOf(members, 2), /later format.*upgrade profd/],
    [fileOf([...members, { kind: BINARY, content: packed('abcd', huge) }]), /past the limit of \d+/],
    [Buffer.alloc(0), /is empty/],
  ]) {
    writeFileSync(box.path('bad.profd'), bytes);
    for (const command of ['report', 'import'])
      assert.match((await box.profd([command, 'bad.profd'], { status: 1 })).stderr, pattern);
  }

  const meta = Buffer.from(String(members[0].content).replace(/"id": "\w+"/, '"id": "../../out"'));
  const { content } = members.find(({ kind }) => kind === NAMES);
  writeFileSync(box.path('bad.profd'), fileOf([
    { kind: META, content: meta },
    { kind: NAMES, content: packed('../../../../out', content.subarray(1 + content[0])) },
    ...members.filter(({ kind }) => kind === SEGMENT),
  ]));
  assert.equal((await box.profd(['import', 'bad.profd'])).stdout, 'imported\n');
  assert.deepEqual(readdirSync(box.dir, { recursive: true }).filter((path) => path.includes('out')), []);
});
