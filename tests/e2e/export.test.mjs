// The four formats, their windows and their budget, as the tools that read them see them.
import assert from 'node:assert/strict';
import {
  lstatSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import test from 'node:test';
import { synthetic } from './lib/daemon.mjs';
import { functionsOf, loadAnHour } from './lib/exports.mjs';
import { profdPath, sandbox, share, workload } from './lib/index.mjs';

const near = (value, expected, slack) =>
  assert.ok(Math.abs(value - expected) <= slack, `${value} is not within ${slack} of ${expected}`);

async function save(box, format, ...args) {
  const file = box.path(`saved.${format}`);
  await box.profd(['export', '--format', format, '-o', file, ...args]);
  return file;
}

/** Milliseconds by function, with what it calls, as `go tool pprof` counts them. */
async function pprofTotals(box, file, ...flags) {
  const args = ['tool', 'pprof', '-top', '-unit=ms', '-nodefraction=0', ...flags, file];
  const rows = (await box.run('go', args)).stdout.matchAll(/% +([\d.]+)ms +[\d.]+% +(\S+)/g);
  return Object.fromEntries([...rows].map(([, ms, name]) => [name, Number(ms)]));
}

const foldedLines = (file) =>
  [...readFileSync(file, 'utf8').matchAll(/^(.*) (\d+)$/gm)].map(([, stack, count]) => ({
    fields: stack.split(';'),
    count: Number(count),
  }));

test('all four formats and the report agree on a known split', async (t) => {
  const box = sandbox(t);
  await box.daemon();
  await synthetic(box, { seconds: 5, busy: 40, 'cpu-time': true });
  const expected = { hot: 1400, warm: 400, cold: 200, nap: 3000 };
  const pick = (amount) => Object.fromEntries(Object.keys(expected).map((f) => [f, amount(f)]));

  for (const format of ['gecko', 'processed']) {
    const viewer = await box.viewer(await save(box, format));
    const functions = await functionsOf(viewer, '--include-idle');
    assert.deepEqual(
      pick((name) => functions[name].selfSamples),
      expected,
    );
    assert.equal((await functionsOf(viewer)).main.totalSamples, 2000);
    assert.equal((await viewer.json('thread', 'list')).threads[0].cpuMs, 2000);
    assert.deepEqual(viewer.symbolRequests, []);
  }

  const pprof = await save(box, 'pprof');
  const wall = await pprofTotals(box, pprof, '-sample_index=wall');
  assert.deepEqual(
    pick((name) => wall[name]),
    expected,
  );
  assert.equal((await pprofTotals(box, pprof)).main, 2000);
  const idle = await pprofTotals(box, pprof, '-sample_index=wall', '-tagfocus=state=Idle');
  assert.equal(idle.main, 3000);

  const lines = foldedLines(await save(box, 'folded'));
  const countOf = (name) =>
    lines.reduce((sum, { fields, count }) => sum + (fields.at(-1) === name ? count : 0), 0);
  assert.deepEqual(pick(countOf), expected);

  const { functions, states } = await box.json(['report']);
  const ranked = functions.by_self.map(({ name, self_ms }) => [name, self_ms]);
  assert.deepEqual([...ranked, ['nap', states.idle]], Object.entries(expected));
});

test('states and inlined calls survive symbolication, and source can be embedded', async (t) => {
  const box = sandbox(t);
  await box.daemon();
  await box.profd(['record', '--', workload('answers'), 'phases']);
  const [{ viewer_url }] = await box.json(['list']);

  for (const source of [viewer_url, await save(box, 'processed', '--sources')]) {
    const viewer = await box.viewer(source);
    const all = await functionsOf(viewer, '--include-idle');
    const awake = await functionsOf(viewer);
    assert.ok(all.rest.totalSamples - (awake.rest?.totalSamples ?? 0) > 150);
    assert.ok(awake.tokenize.totalSamples > 80);
    const tree = await viewer.text('thread', 'samples-top-down', '--json');
    assert.match(tree, /"inlineStatus": *"inlined"/);
    const lines = await viewer.text('function', 'annotate', awake.tokenize.functionHandle);
    assert.match(lines, /letter < 200000/);
  }
});

test('pprof labels samples with their zone, and counts lock time', async (t) => {
  const box = sandbox(t);
  await box.record([workload('answers'), 'phases']);
  const zoned = await pprofTotals(box, await save(box, 'pprof'), '-tagfocus=zone=parsing');
  near(zoned.parse, 100, 25);
  // Time in the kernel goes to a catch near its moment, which may lie just past the zone.
  assert.ok((zoned.render ?? 0) < 15, JSON.stringify(zoned));

  await box.record([workload('answers'), 'contend'], ['--locks']);
  const locked = await pprofTotals(box, await save(box, 'pprof'), '-sample_index=lock');
  assert.ok(locked.wait_for_mutex > 90 && !locked.render);
});

test('hostile names stay text in every format and on the terminal', async (t) => {
  const box = sandbox(t);
  const profile = await box.record([workload('answers'), 'hostile']);
  const names = ['\x1b[2J"\\;\n', '</script><b>', 'cut \ufffd\ufffd'];
  for (const name of names)
    assert.ok(profile.thread(name).markers.some((marker) => marker.name === name));
  assert.equal(profile.threads.filter(({ isMain }) => isMain).length, 1);

  for (const file of [profile.file, await save(box, 'processed')])
    assert.equal((await (await box.viewer(file)).json('profile', 'info')).threadCount, 5);
  assert.ok((await pprofTotals(box, await save(box, 'pprof'))).render > 300);
  const folded = await save(box, 'folded');
  for (const { fields } of foldedLines(folded))
    assert.match(fields[1], /^(User|Kernel|Preempted|Lock|Idle)$/);

  const report = await box.profd(['report']);
  const json = await box.profd(['report', '--json']);
  assert.match(report.stdout, /<\/script><b>/);
  for (const text of [readFileSync(folded, 'utf8'), report.stdout, json.stdout])
    assert.doesNotMatch(text.replaceAll('\n', ''), /\p{Cc}/u);
});

test('a window holds just its own time', async (t) => {
  const box = sandbox(t);
  await box.daemon();
  await synthetic(box, { seconds: 100, busy: 50 });

  for (const [flags, from, to] of [
    [['--from', '40.025s', '--to', '42 s'], 40_025, 42_000],
    [['--last', '1.5s'], 98_500, 100_000],
  ]) {
    const { meta, samples, markers } = await box.export(flags);
    assert.deepEqual([meta.profilingStartTime, meta.profilingEndTime], [from, to]);
    assert.equal(samples.length, to - from);
    assert.ok(samples.every(({ time }) => time >= from && time < to));
    assert.ok(markers.every(({ start, end }) => start >= from && end <= to));
    const { states } = await box.json(['report', ...flags]);
    // The start of a sample is stored to the microsecond.
    assert.ok(Math.abs(states.user + states.idle - (to - from)) < 0.002);
  }
  const empty = await box.profd(['export', '--from', '2m', '-o', 'p.json'], { status: 1 });
  assert.match(empty.stderr, /^profd: the window is empty: .* runs from .*\n$/);
});

test('past the budget sleeps fold first, then all is thinned, and both are said', async (t) => {
  const box = sandbox(t);
  await box.daemon();
  await synthetic(box, { seconds: 20, threads: 4, busy: 10 });
  const running = ({ samples }) => samples.filter(({ state }) => state === 'User');
  const said = ({ markers }) => markers.find(({ name }) => name === 'Thinned')?.data.text;

  const whole = await box.export();
  assert.deepEqual([whole.samples.length, said(whole)], [80_000, undefined]);

  const folded = await box.export(['--max-rows', '20000']);
  assert.ok(folded.samples.length <= 20_000);
  assert.equal(running(folded).length, 8000);
  assert.match(said(folded), /Idle sleep has at most .*time window.*processed format/);

  const flags = ['--max-rows', '4000', '--max-markers', '400'];
  const thinned = await box.export(flags);
  const runs = thinned.markers.filter(({ name }) => name === 'Thread Running');
  assert.ok(thinned.samples.length <= 4000 && runs.length > 50 && runs.length < 400);
  near(running(thinned).length * thinned.interval, 8000, 4 * thinned.interval);
  near(share(running(thinned), ({ frames }) => frames.at(-1) === 'hot'), 0.7, 0.05);
  near(share(runs, ({ start }) => start < 10_000), 0.5, 0.25);
  const { stderr } = await box.profd(['export', '-o', 'p.json', ...flags]);
  assert.match(stderr, /samples were thinned evenly.*markers were thinned evenly to \d+ of 160\d/);

  const viewer = await box.viewer(await save(box, 'processed', '--max-rows', '10000'));
  assert.equal((await functionsOf(viewer, '--include-idle')).nap.selfSamples, 18_000);
});

test('an hour of 64 threads loads in the viewer in both formats', (t) => loadAnHour(t, 20));

test('a file is private, follows its link, and is never replaced by half a profile', async (t) => {
  const box = sandbox(t);
  await box.daemon();
  await synthetic(box, { seconds: 20 });
  mkdirSync(box.path('out'));
  const file = box.path('out/p.json.gz');
  symlinkSync('out/p.json.gz', box.path('link.gz'));
  await box.profd(['export', '-o', 'link.gz']);
  assert.ok(lstatSync(box.path('link.gz')).isSymbolicLink());
  assert.equal(statSync(file).mode & 0o777, 0o600);
  assert.equal(readFileSync(file).readUInt16BE(0), 0x1f8b);

  writeFileSync(file, 'good');
  const limited = ['-c', 'ulimit -f 8; exec "$@"', 'sh', profdPath, 'export', '-o', file];
  const { stderr } = await box.run('sh', limited, { status: 1 });
  assert.match(stderr, /^profd: cannot write .*\n$/);
  assert.equal(readFileSync(file, 'utf8'), 'good');
  assert.deepEqual(readdirSync(box.path('out')), ['p.json.gz']);

  const piped = await box.profd(['export', '--format', ' Folded ', '-o', '-']);
  assert.match(piped.stdout, /^synthetic;User;_start;.*;hot \d+$/m);
});

test('bad arguments get one line with the cause and the fix', async (t) => {
  const box = sandbox(t);
  for (const [args, status, pattern] of [
    [['export'], 2, /add -o/],
    [['export', '-o', 'p', '--format', 'png'], 2, /gecko, processed, pprof, folded/],
    [['export', '-o', 'p', '--sources'], 2, /--format processed/],
    [['export', '-o', 'missing/p'], 1, /make its folder/],
    [['export', '-o', '.'], 1, /name a file/],
    [['export', '-o', 'p'], 1, /no recording/],
    [['report', '--last', '1s', '--from', '1s'], 2, /one or the other/],
    [['diff', 'a'], 2, /diff/],
  ]) {
    const { stderr } = await box.profd(args, { status });
    assert.match(stderr, /^profd: [^\n]*\n$/);
    assert.match(stderr, pattern);
  }
  assert.deepEqual(readdirSync(box.dir), []);
});
