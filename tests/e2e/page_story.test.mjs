// What the page says of real programs: a build, a stall, waits and triggers.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import test, { after, before } from 'node:test';
import { launchBrowser, openPage } from './lib/browser.mjs';
import { parseViewerLink, until, workload } from './lib/index.mjs';
import { linkedWindow, region, start, untilText } from './lib/page.mjs';
import { PYTHON, attachWith } from './lib/sampling.mjs';
import { BUILD_FILES, scene, writeBuild } from './lib/scenes.mjs';

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser?.close());

/** Records a command, and opens the page on it. */
async function show(t, command, flags = [], daemonFlags = []) {
  const { box, daemon } = await start(t, daemonFlags);
  const words = typeof command === 'function' ? command(box) : command;
  await box.profd(['record', ...flags, '--', ...words]);
  const page = await openPage(box, browser, daemon.url);
  await region(page, 'Quality').waitFor();
  return { box, page };
}

const rowOf = (page, card, text) => region(page, card).getByRole('row').filter({ hasText: text });

async function assertOnFirstScreen(locator) {
  const { y } = await locator.boundingBox();
  assert.ok(y < locator.page().viewportSize().height - 50, `${locator} is ${y} px down`);
}

test('a build opens on its commands by time, with its processes grouped', async (t) => {
  const { page } = await show(t, writeBuild);
  const first = region(page, 'Top commands').locator('tbody tr').first();
  assert.match(await first.innerText(), /^cc1 unit7\.c/);
  await assertOnFirstScreen(first);
  assert.ok((await page.locator('#lanes .row').count()) < 8);

  await page.getByRole('button', { name: new RegExp(`cc1\\s*${BUILD_FILES} runs`) }).click();
  await page.locator('.thread.member').nth(BUILD_FILES - 1).waitFor();
  await page.locator('#lanes').getByRole('button', { name: /^cc1 unit7\.c/ }).click();
  await untilText(page.locator('#flame button').nth(1), /^cc1$/);
  await untilText(page.locator('#command'), /^make -s -j4/);
});

test('a picked stall shows its caller, and a click on a thread filters everything', async (t) => {
  const { page } = await show(t, scene('stall'));
  await rowOf(page, 'Zones', 'stall').getByRole('button').click();
  await untilText(page.locator('#flame'), /snapshot_cache/);
  await untilText(page.locator('#flame'), /helper/);

  await page.locator('#lanes').getByRole('button', { name: /^helper/ }).click();
  for (const part of [page.locator('#flame'), region(page, 'Top functions')])
    await untilText(part, /^(?!.*(snapshot_cache|mem(cpy|move))).*work_spin_ns/s);
  assert.equal(await region(page, 'Zones').count(), 0);
  const link = page.getByRole('link', { name: /^Open .* of helper/ });
  assert.match(parseViewerLink(await link.getAttribute('href')).profileUrl, /thread=\d+/);

  await page.getByRole('button', { name: /^Only helper/ }).click();
  await untilText(page.locator('#flame'), /snapshot_cache/);
});

test("a sleep in redis has another colour than its poll, and jumps to its moment", async (t) => {
  const { box, daemon } = await start(t);
  const socket = box.path('redis.sock');
  const flags = ['--port', '0', '--unixsocket', socket, '--enable-debug-command', 'yes'];
  const redis = box.spawn('redis-server', flags);
  await redis.waitFor(/ready to accept/i);
  const attach = await attachWith(box, 'perf', redis.pid);
  await until('a second of polls', async () => (await box.json(['list']))[0].duration_ms > 1000);
  await box.run('redis-cli', ['-s', socket, 'DEBUG', 'SLEEP', '0.3']);
  await box.run('redis-cli', ['-s', socket, 'SHUTDOWN', 'NOSAVE']);
  await attach.finish();

  const page = await openPage(box, browser, daemon.url);
  const lane = page.locator('.thread').first();
  const colorOf = (path) => lane.locator(path).evaluate((each) => globalThis.getComputedStyle(each).fill);
  assert.notEqual(await colorOf('path.on-timer'), await colorOf('path.idle'));
  await untilText(page.locator('#legend'), /timer/);
  await untilText(region(page, 'Waits'), /^poll /m);

  await rowOf(page, 'Waits', /^timer/).getByRole('button', { name: /^[3-9]\d\d ms/ }).click();
  const [sleep, picked] = [lane.locator('path.on-timer'), page.locator('#selection')];
  await untilText(page.locator('#flame'), /debugCommand/);
  const [inner, outer] = [await sleep.boundingBox(), await picked.boundingBox()];
  assert.ok(outer.x < inner.x && outer.width < 3 * inner.width);
  assert.ok(outer.x + outer.width > inner.x + inner.width - 3);
});

test('a deadlock comes first, with its locks and holders, and jumps to its moment', async (t) => {
  const { box, page } = await show(t, scene('hang', '1000', '1000'));
  const notice = page.locator('#warnings > *').first();
  const text = await notice.innerText();
  assert.match(text, /^A deadlock of 2 threads/);
  assert.match(text, /teller-1 .* waits for lock checking, held by teller-2.*\n.*transfer/);
  assert.match(text, /teller-2 .* waits for lock savings, held by teller-1/);
  await assertOnFirstScreen(notice);
  await untilText(region(page, 'Waits'), /^lock savings.*\n.*\nHeld by teller-1/ms);

  await notice.getByRole('button').click();
  const [[{ at_ms }]] = (await box.json(['report'])).deadlocks;
  const [from, to] = await linkedWindow(page);
  assert.ok(from > 400 && from < at_ms && to > at_ms, `${at_ms} is not in ${from} to ${to}`);
});

test('the critical path of a build names the commands that it waited for', async (t) => {
  const { page } = await show(t, (box) => {
    writeFileSync(box.path('Makefile'), 'all: b c\na:;sleep 0.5\nb: a;sleep 0.6\nc:;sleep 0.1\n');
    return ['make', '-s', '-j2'];
  });
  const text = await region(page, 'Critical path').innerText();
  assert.match(text, /sleep 0\.5.*Idle \(timer\).*sleep 0\.6/s);
  assert.doesNotMatch(text, /sleep 0\.1/);
  await assertOnFirstScreen(region(page, 'Critical path'));
});

test('the heap comes first, with what leaked apart from what was only held', async (t) => {
  const { page } = await show(t, [workload('heap'), 'three'], ['--heap']);
  const cellsOf = (site) => rowOf(page, 'Heap', site).getByRole('cell').allInnerTexts();
  assert.match((await cellsOf(/^leak_small/))[1], /^(1[5-9]|2[0-5])\d MiB$/);
  assert.match((await cellsOf(/^hold/)).join('|'), /\|0\|[23]\d\d MiB\|/);
  await assertOnFirstScreen(region(page, 'Heap'));
  await untilText(region(page, 'Resident memory'), /\s[1-9]\d\d MiB\s.*Grew by about/s);
});

test("a script's functions have a table of their own", async (t) => {
  const { page } = await show(t, PYTHON);
  await untilText(region(page, 'Top script functions'), /^fib <string>:2\s/m);
});

test('a trigger keeps its length behind a long name, and jumps to its moment', async (t) => {
  const { box, page } = await show(t, scene('dawdle', 'x'.repeat(600)), [], ['--trigger-zone', '100ms']);
  const row = rowOf(page, 'Triggers', 'xxx');
  assert.match(await row.innerText(), /reached \d+\.\d ms/);
  await row.getByTitle('Pick this moment').click();
  const [{ triggers }] = await box.json(['list']);
  const [from, to] = await linkedWindow(page);
  assert.ok(from <= triggers[0].time_ms && to > triggers[0].time_ms + 100);
});

test('a window without lock waits gives no advice to record them', async (t) => {
  const { page } = await show(t, scene('hold'), ['--locks']);
  await untilText(region(page, 'Locks'), /auditor/);
  await page.goto(`${page.url()}?window=0-100`);
  await region(page, 'Locks').waitFor({ state: 'detached' });
  assert.doesNotMatch(await page.locator('main').innerText(), /--locks/);
});
