// Finding one's way on the page, and keeping it: its address, its list, and a daemon that is away.
import assert from 'node:assert/strict';
import test, { after, before } from 'node:test';
import { launchBrowser, openPage } from './lib/browser.mjs';
import { entryOf, spawnSynthetic, synthetic } from './lib/daemon.mjs';
import { until } from './lib/index.mjs';
import { drag, linkedWindow, start, startWithRecording, untilText } from './lib/page.mjs';

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser?.close());

test('the window and the zoom survive a reload, Back, and another browser', async (t) => {
  const { box, page } = await startWithRecording(t, browser);
  const seen = async (each, range, window) => {
    await untilText(each.locator('#range option:checked'), range);
    await untilText(each.locator('#window'), window);
    await each.locator('#selection').waitFor({ state: window.test('') ? 'hidden' : 'visible' });
  };
  await drag(page, 0.2, 0.6);
  await page.getByRole('button', { name: 'Zoom in' }).click();
  await page.locator('.tick', { hasText: '2.5 s' }).waitFor();
  await drag(page, 0.25, 0.5);
  const zoomed = /^2\.0 s to 6\.0 s$/;
  const inner = /^(2\.99|3\.0\d) s to (3\.99|4\.0\d) s$/;
  await seen(page, zoomed, inner);

  await page.reload();
  await seen(page, zoomed, inner);
  const elsewhere = await openPage(box, browser, page.url());
  await seen(elsewhere, zoomed, inner);
  await untilText(elsewhere.locator('#legend'), /User 1\.(19|2\d) s/);

  await page.goBack();
  await seen(page, zoomed, /^$/);
  await page.goBack();
  await seen(page, /whole/, zoomed);
});

test('the start of an ID opens its recording, or says that it is not enough', async (t) => {
  const { box, daemon } = await start(t);
  for (const id of ['abc1', 'abd2', 'xyz3']) await synthetic(box, { id, name: `of ${id}` });
  const page = await openPage(box, browser, `${daemon.url}#ABC`);
  await page.getByRole('heading', { name: 'of abc1' }).waitFor();
  await page.goto(`${daemon.url}#ab`);
  await page.getByText('The IDs of 2 recordings begin with').waitFor();
  await page.goto(`${daemon.url}#q`);
  await page.getByText('That recording is gone').waitFor();
});

test('a long list is searched, is one stop for Tab, and loses no click to a refresh', async (t) => {
  const { box, daemon } = await start(t);
  for (let at = 0; at < 200; at += 10) {
    const names = Array.from({ length: 10 }, (_, each) => `job-${at + each}-`);
    await Promise.all(names.map((name) => synthetic(box, { name, samples: 10 })));
  }
  spawnSynthetic(box, { name: 'service', realtime: true, seconds: 600, rate: 100 });
  const page = await openPage(box, browser, daemon.url);
  const links = page.getByRole('navigation').getByRole('link');
  await links.nth(200).waitFor();
  for (let presses = 0; !(await page.locator('#brush:focus').count()); presses++) {
    assert.ok(presses < 12, 'the strips are too many Tabs away');
    await page.keyboard.press('Tab');
  }

  const live = links.filter({ hasText: 'service' });
  const wanted = await links.nth(3).locator('b').innerText();
  await links.nth(3).hover();
  await page.mouse.down();
  const before = await live.innerText();
  await until('a refresh', async () => (await live.innerText()) !== before);
  await page.mouse.up();
  await page.getByRole('heading', { name: wanted }).waitFor();

  await page.getByRole('searchbox').fill('JOB-137-');
  await until('one match', async () => (await links.count()) === 1);
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 'job-137-' }).waitFor();
});

test('a pick and a pin that are made while the daemon is away take effect when it is back', async (t) => {
  const { box, daemon, env, id, page } = await startWithRecording(t, browser);
  await untilText(page.locator('#legend'), /User 12\.0 s/);
  await daemon.stop();
  await drag(page, 0.2, 0.5);
  await page.getByRole('button', { name: 'Pin', exact: true }).click();
  await page.getByText('Pinning waits for the daemon').waitFor();
  await untilText(page.locator('#legend'), /^\D*$/);
  assert.doesNotMatch(await page.locator('main').innerText(), /Failed to fetch|Top functions/);

  const again = await box.daemon(['--port', daemon.port], { env });
  await untilText(page.locator('#legend'), /User 3\.[56]\d s/);
  await page.getByRole('button', { name: 'Unpin' }).waitFor();
  assert.ok((await entryOf(again, id)).pinned);
  assert.equal(await page.locator('.notice.bad:visible').count(), 0);
});

test('each download has a name of its own with its window, and a failed one says why', async (t) => {
  const { id, page } = await startWithRecording(t, browser);
  const choose = async (format) => {
    await page.getByText('Download', { exact: true }).click();
    await page.getByRole('link', { name: new RegExp(`^${format}`) }).click();
  };
  const nameOf = async (format) =>
    (await Promise.all([page.waitForEvent('download'), choose(format)]))[0].suggestedFilename();
  await page.goto(`${page.url()}?window=1500-2250`);
  assert.deepEqual(await linkedWindow(page), [1500, 2250]);
  assert.equal(await nameOf('Gecko'), `profd-${id}-1500-2250ms.json`);
  assert.equal(await nameOf('Processed'), `profd-${id}-1500-2250ms.processed.json`);
  assert.equal(await nameOf('Flame graph'), `profd-${id}-1500-2250ms.svg`);
  assert.equal(await nameOf('Whole recording'), `profd-${id}.profd`);

  await page.goto(page.url().replace('1500-2250', '20000-30000'));
  await choose('Gecko');
  await untilText(page.locator('#failure'), /^The download failed: the window is empty/);
});

test("the empty page's line for a service works as it stands", async (t) => {
  const { box, daemon } = await start(t);
  const page = await openPage(box, browser, daemon.url);
  const line = await untilText(page.locator('#preload'), /^LD_PRELOAD=\//);
  const { stderr } = await box.run('sh', ['-c', line.replace('CMD ARGS', '/bin/sleep 0.3')]);
  assert.equal(stderr, '');
  await page.getByRole('heading', { name: /^sleep/ }).waitFor();
});
