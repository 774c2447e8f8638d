// The command line, and the commands that list, link, pin and delete recordings.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { spawnSynthetic, synthetic, untilEntry } from './lib/daemon.mjs';
import { loadProfile, parseViewerLink, profdPath, root, sandbox, until } from './lib/index.mjs';

test('every command has help within 80 columns, and the reference has all its options', async (t) => {
  const box = sandbox(t);
  const reference = readFileSync(join(root, 'docs/commands.md'), 'utf8');
  const overview = (await box.profd(['--help'])).stdout;
  const names = [...overview.matchAll(/^ {2}([a-z]+) {2,}/gm)].map((match) => match[1]);
  assert.ok(['serve', 'record', 'list', 'rm'].every((name) => names.includes(name)), overview);
  for (const name of names) {
    const { stdout } = await box.profd([name, '--help']);
    assert.ok(stdout.startsWith(`Usage: profd ${name} `), stdout);
    const [prose] = stdout.split('\nExamples:');
    for (const line of prose.split('\n')) assert.ok(line.length <= 80, line);
    assert.ok(reference.includes(`profd ${name}`), `docs/commands.md lacks ${name}`);
    for (const [, option] of stdout.matchAll(/^ {2}(?:-\w,| {3}) (--[\w-]+)/gm))
      assert.ok(reference.includes(option), `docs/commands.md lacks ${name} ${option}`);
  }
});

test('the version names the wire and store formats', async (t) => {
  const { stdout } = await sandbox(t).profd(['--version']);
  assert.match(stdout, /^profd \d+\.\d+\.\d+ \(wire format 1, store format 1\)\n$/);
});

test('a usage error is one line and status 2', async (t) => {
  const box = sandbox(t);
  for (const [args, expected] of [
    [['frobnicate'], /no command 'frobnicate'/],
    [['list', '--jsno'], /no option --jsno/],
    [['list', '--json=yes'], /takes no value/],
    [['list', 'extra'], /unexpected argument 'extra'/],
    [['rm'], /needs the ID/],
    [['--port'], /--port needs a value/],
    [['--port', '70000'], /the most is 65535/],
    [['serve', '--retain', '1,5h'], /'1,5h' is not a duration/],
    [['serve', '--max-disk', '2'], /the least is 1 MiB/],
    [['serve', '--source-map', 'src'], /not FROM=TO/],
    [['url', '--last', '1s', '--from', '2s'], /one or the other/],
    [['url', '--from', '2s', '--to', '1s'], /window is empty/],
    [['url', '--format', 'png'], /gecko/],
    [['\x1b]0;title\x07'], /no command '\uFFFD]0;title\uFFFD'/],
  ]) {
    const { stderr } = await box.profd(args, { status: 2 });
    assert.match(stderr, expected);
    assert.match(stderr, /^profd: [^\n]*\n$/);
  }
});

test('list, pin and rm work with no daemon, and rm frees the binaries', async (t) => {
  const box = sandbox(t);
  assert.deepEqual(await box.json(['list']), []);
  const daemon = await box.daemon();
  await synthetic(box, { id: 'aa1', name: 'x\x1b[2J<b>' });
  await synthetic(box, { id: 'aa2', seconds: 2 });
  await daemon.stop();

  await box.profd(['pin', 'AA1']);
  const [newer, older] = await box.json(['list']);
  assert.deepEqual([newer.id, newer.samples, newer.lost, newer.live], ['aa2', 2000, 0, false]);
  assert.deepEqual([older.name, older.pinned, older.viewer_url], ['x\x1b[2J<b>', true, undefined]);
  assert.match((await box.profd(['list'])).stdout, /^aa1 .* pinned +x\uFFFD\[2J<b> \(pid \d+\)$/m);
  assert.match((await box.profd(['url'], { status: 1 })).stderr, /no daemon.*profd serve/);
  assert.match((await box.profd(['rm', 'aa'], { status: 1 })).stderr, /2 recordings start with/);
  await box.profd(['rm', ''], { status: 1 });

  await box.profd(['rm', 'aa2']);
  assert.ok((await box.export()).samples.every(({ frames }) => frames.includes('main')));
  await box.profd(['rm', 'a']);
  assert.deepEqual(await box.json(['list']), []);
  assert.deepEqual(readdirSync(join(box.data, 'binaries')), []);
});

test('rm leaves a live recording alone, and the binaries that it has yet to use', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  await synthetic(box, { id: 'ended' });
  const binaries = readdirSync(join(box.data, 'binaries'));
  spawnSynthetic(box, { id: 'live', seconds: 0, hold: true });
  await untilEntry(daemon, 'live', ({ live }) => live);
  assert.match((await box.profd(['rm', 'live'], { status: 1 })).stderr, /still live/);
  await box.profd(['rm', 'ended']);
  assert.equal((await box.json(['list'])).length, 1);
  assert.deepEqual(readdirSync(join(box.data, 'binaries')), binaries);
});

test('a command finds all that was sent before it, with its names', async (t) => {
  const box = sandbox(t);
  await box.daemon();
  await spawnSynthetic(box, { seconds: 0.1, realtime: true, hold: true }).waitFor(/sent_ms/);
  const { samples } = await box.export();
  assert.equal(samples.filter(({ frames }) => frames.at(-1) === 'hot').length, 70);
});

test('a link leads to the chosen viewer, with its window and its symbol server', async (t) => {
  const box = sandbox(t);
  const env = { PROFD_VIEWER_URL: ' http://localhost:4242/viewer/ ' };
  const daemon = await box.daemon([], { env });
  await synthetic(box, { seconds: 3 });

  const link = (await box.profd(['url', '--last', '0.5 s'])).stdout.trim();
  assert.ok(link.startsWith('http://localhost:4242/viewer/from-url/http%3A'), link);
  const { profileUrl, symbolServer } = parseViewerLink(link);
  assert.equal(`${symbolServer}/`, daemon.url);
  assert.equal((await loadProfile(profileUrl)).samples.length, 500);
  assert.equal((await box.profd(['url', '--page'])).stdout, `${daemon.url}\n`);
  assert.match((await box.profd(['url', '--from', '1m'], { status: 1 })).stderr, /only 3.000 s/);
});

test('open serves by itself, and starts a browser only from a terminal with a display', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  await synthetic(box);
  await daemon.stop();
  mkdirSync(box.path('bin'));
  writeFileSync(box.path('bin/xdg-open'), '#!/bin/sh\necho "$1" >> opened\n', { mode: 0o755 });
  writeFileSync(box.path('opened'), '');
  const env = { PATH: `${box.path('bin')}:${process.env.PATH}`, DISPLAY: ':9999' };

  const piped = box.spawnProfd(['open'], { env });
  await piped.waitFor(/until Ctrl-C/);
  const [link] = await piped.waitFor(/https:\S+(?=\n)/);
  assert.match(piped.stderr, /no browser was opened/);
  assert.equal((await loadProfile(parseViewerLink(link).profileUrl)).samples.length, 1000);

  // The terminal lasts until the stand-in for the browser has run.
  const command = `'${profdPath}' open; until [ -s opened ]; do sleep 0.01; done`;
  await box.run('script', ['-qec', command, '/dev/null'], { env });
  await until('the browser', () => readFileSync(box.path('opened'), 'utf8') === `${link}\n`);
  assert.equal((await piped.stop()).status, 0);
});
