// Drilling down: filters, callers and lines, the call tree, and the flame graph.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, before, test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { launchBrowser, openPage } from './lib/browser.mjs';
import { http } from './lib/daemon.mjs';
import { profdPath, sandbox, workload } from './lib/index.mjs';
import { assertNear, workloadSource } from './lib/sampling.mjs';
import { buildShop } from './lib/shop.mjs';
import { openTerminal } from './lib/terminal.mjs';

const box = sandbox();
let browser;
before(async () => {
  await box.profd(['record', '--no-serve', '--', await buildShop(box)]);
  browser = await launchBrowser();
});
after(() => box.close().finally(() => browser?.close()));

const report = (...args) => box.json(['report', 'shop', ...args]);
const find = (list, name) => list.find((entry) => entry.name.startsWith(name));
const lineOf = (comment) =>
  readFileSync(workloadSource('shop.cpp'), 'utf8').split('\n').findIndex((line) => line.includes(comment)) + 1;

test('a thread or a process can be picked, in reports, exports, diffs and links', async () => {
  const clerk = await report('--thread', 'cl*');
  assert.deepEqual(clerk.threads.map(({ name }) => name), ['clerk']);
  assertNear(clerk.functions.cpu_ms, 80, 15, "the clerk's CPU time");
  const { pid } = find((await report()).threads, 'auditor');
  const { functions } = await report('--pid', pid);
  assert.ok(find(functions.by_total, 'shop::audit') && !find(functions.by_total, 'shop::encode'));

  const folded = await box.profd(['export', 'shop', '--thread', 'clerk , auditor', '--format', 'collapsed', '-o', '-']);
  assert.deepEqual(new Set(folded.stdout.match(/^\w+/gm)), new Set(['clerk', 'auditor']));
  const diff = await box.json(['diff', 'shop', 'shop', '--thread', 'clerk']);
  assert.equal(diff.after.cpu_ms, clerk.functions.cpu_ms);
  await box.daemon();
  const link = await box.profd(['url', 'shop', '--focus', 'shop::refund', '--format', 'folded']);
  assert.match(String((await http(link.stdout.trim())).body), /^(clerk;.*shop::refund.*\n)+$/);

  assert.match((await box.profd(['report', 'shop', '--thread', 'clark'], { status: 1 })).stderr, /it has .*clerk/);
  assert.match((await box.profd(['report', 'shop', '--focus', 'check'], { status: 1 })).stderr, /it has .*shop::checksum/);
});

test('a focus gives callers, callees and lines', async () => {
  const { focus } = await report('--focus', 'encode');
  assertNear(focus.cpu_ms, 320, 30, 'the time under encode');
  assertNear(find(focus.callers, 'shop::order').cpu_ms, 240, 25, 'order');
  assertNear(find(focus.callers, 'shop::refund').cpu_ms, 80, 15, 'refund');
  assertNear(find(focus.callees, 'shop::checksum').cpu_ms, 160, 20, 'checksum');
  assertNear(focus.lines.find(({ line }) => line === lineOf('/* sums */')).cpu_ms, 160, 20, 'its line');

  const folded = await report('--focus', 'encode', '--no-inline');
  assert.ok(find(focus.callees, 'work_spin_ns') && !find(folded.focus.callees, 'work_spin_ns'));
  assertNear(find(folded.focus.callees, '[self]').cpu_ms, 80, 25, 'encode itself');
});

test('the tree starts at main, and _start and its kin take no rows', async () => {
  const { tree, functions } = await report('--tree', '--metric', 'cpu', '-n', 'all');
  const top = tree.calls.slice(0, 4).map(({ depth, name }) => `${depth} ${name.split(/[<(]/)[0]}`);
  assert.deepEqual(top, ['0 main', '1 shop::order', '2 shop::encode', '3 shop::checksum']);
  assert.equal(tree.total_ms, functions.cpu_ms);
  const kin = ({ name, self_ms }) => !self_ms && /^(_start|__libc_start|start_thread|clone)/.test(name);
  assert.deepEqual(functions.by_total.filter(kin), []);
});

test('rows fit a terminal by losing arguments first, and are whole in a pipe', async () => {
  const { stdout } = await box.profd(['report', 'shop']);
  assert.ok(stdout.includes(find((await report()).functions.by_total, 'shop::encode').name));
  const terminal = await openTerminal(box, `${profdPath} report shop`, { columns: 72, rows: 200 });
  assert.match(await terminal.shows(/ended with 0/), /% {2}shop::encode +shop$/m);
});

test("a deadlock in C++ shows the blocking call and the program's own frames", async () => {
  const stuck = box.spawn(box.path('shop'), ['stuck']);
  await stuck.waitFor(/ready/);
  await box.profd(['attach', '-d', '300ms', '--name', 'stuck', '--no-serve', stuck.pid]);
  const { stdout } = await box.profd(['report', 'stuck']);
  assert.match(stdout, /pthread_mutex_lock < std::lock_guard::lock_guard < shop::transfer/);
  assert.doesNotMatch(stdout, /0 of 1000 Hz/);
});

test("a name's ending chooses the format, unless --format does", async () => {
  const read = async (name, ...flags) => {
    await box.profd(['export', 'shop', '-o', name, ...flags]);
    return readFileSync(box.path(name));
  };
  for (const name of ['x.pb.gz', 'x.pprof']) assert.match(String(gunzipSync(await read(name))), /^[^{][^]*nanoseconds/);
  assert.match(String(await read('x.folded')), /^clerk;User;.* \d+$/m);
  assert.match(String(await read('X.SVG')), /^<\?xml/);
  assert.match(String(await read('x.profd')), /^.profd\r\n/);
  for (const args of [['x.txt'], ['y.svg', '--format', 'gecko']]) assert.ok(JSON.parse(await read(...args)).meta);
  await box.profd(['record', '--name', 'brief', '-o', 'r.svg', '--', 'true']);
  assert.match(readFileSync(box.path('r.svg'), 'utf8'), /^<\?xml/);
});

test('the flame graph searches and zooms in a browser', async () => {
  await box.profd(['export', 'shop', '--metric', 'cpu', '-o', 'cpu.svg']);
  const page = await openPage(box, browser, `file://${box.path('cpu.svg')}`);
  const boxOf = (name) => page.locator('#boxes > svg', { hasText: name }).first().locator('rect');

  await page.keyboard.press('/');
  await page.keyboard.type('CHECKSUM');
  const [matched] = (await page.locator('#status').textContent()).match(/[\d.]+/);
  assertNear(Number(matched), 38, 6, 'the share that matches');

  assert.ok((await boxOf('shop::order').boundingBox()).width < 900);
  await boxOf('shop::order').click({ force: true });
  assert.ok((await boxOf('shop::order').boundingBox()).width > 1250);
  assert.ok(!(await boxOf('shop::audit').isVisible()));
  await page.keyboard.press('Escape');
  assert.ok(await boxOf('shop::audit').isVisible());
});

test('hostile names stay text in the flame graph', async () => {
  await box.profd(['record', '--name', ']]><script>x', '-o', 'odd.svg', '--', workload('answers'), 'hostile']);
  const page = await openPage(box, browser, `file://${box.path('odd.svg')}`);
  assert.equal(await page.locator('script').count(), 1);
  assert.equal(await page.locator('parsererror, b').count(), 0);
  assert.ok((await page.locator('#boxes text').allTextContents()).includes('</script><b>'));
});
