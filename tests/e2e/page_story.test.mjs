// What the page says of real programs: a build, a stall, waits and triggers.
import assert from 'node:assert/strict';
import test, { after, before } from 'node:test';
import { launchBrowser, openPage } from './lib/browser.mjs';
import { parseViewerLink } from './lib/index.mjs';
import { linkedWindow, region, start, untilText } from './lib/page.mjs';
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
