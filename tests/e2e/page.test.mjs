// The daemon's own page, in Chromium.
import assert from 'node:assert/strict';
import { readFileSync, symlinkSync, truncateSync } from 'node:fs';
import { connect, createServer as createTcpServer } from 'node:net';
import test, { after, before } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { launchBrowser, openPage } from './lib/browser.mjs';
import { entryOf, spawnSynthetic, synthetic } from './lib/daemon.mjs';
import { findProgram, parseViewerLink, until } from './lib/index.mjs';
import { assertHoldsJust, drag, linkedProfile, listen, start } from './lib/page.mjs';
import { startWithRecording, tabOpenedBy } from './lib/page.mjs';
import { readProcessed } from './lib/processed.mjs';

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser?.close());

test('an empty page says how to attach, and a recording appears, grows and ends by itself', async (t) => {
  const { box, daemon } = await start(t);
  const page = await openPage(box, browser, daemon.url);
  await page.getByText('profd attach PID').waitFor();
  assert.equal(await page.locator('#socket').textContent(), box.socket);

  const client = spawnSynthetic(box, { name: 'service', realtime: true, seconds: 600 });
  await page.getByRole('heading', { name: /service\s*.*live/ }).waitFor();
  await page.getByRole('region', { name: 'Top functions' }).getByText('hot').first().waitFor();
  assert.ok(await page.getByRole('button', { name: 'Delete' }).isDisabled());
  const legend = await page.locator('#legend').textContent();
  await until(
    'the strips to grow',
    async () => (await page.locator('#legend').textContent()) !== legend,
  );

  await client.stop('SIGKILL');
  await page.locator('.badge.live').first().waitFor({ state: 'detached' });
});

test('the strips and tables show the known answer, in light and in dark', async (t) => {
  const { page } = await startWithRecording(t, browser);
  assert.equal(await page.locator('.thread').count(), 2);
  const label = await page.locator('.thread svg').first().getAttribute('aria-label');
  assert.match(label, /User 6\.00 s, .* Idle [34]\.\d\d s/);
  const top = page.getByRole('region', { name: 'Top functions' }).locator('tbody tr').first();
  assert.match(await top.innerText(), /^hot.*\s(69|70)\.\d%/s);
  const quality = await page.getByRole('region', { name: 'Quality' }).innerText();
  assert.match(quality, /CPU time explained\s+100\.0%\s+Waiting explained\s+100\.0%.*Samples lost\s+0/s);

  const background = () =>
    page.locator('body').evaluate((body) => globalThis.getComputedStyle(body).backgroundColor);
  const brightness = async () => Number((await background()).match(/\d+/)[0]);
  assert.ok((await brightness()) > 200);
  await page.emulateMedia({ colorScheme: 'dark' });
  assert.ok((await brightness()) < 50);
});

test('a dragged window opens just that window, also after zooming', async (t) => {
  const { box, page } = await startWithRecording(t, browser);
  await drag(page, 0.5, 0.2);
  const open = () => page.getByRole('link', { name: /^Open [\d.]+ m?s in Firefox/ }).click();
  const tab = await tabOpenedBy(page, open);
  assertHoldsJust(await linkedProfile(tab), 2000, 5000);
  const viewer = await box.viewer(tab.url());
  await viewer.text('thread', 'select', 't-0');
  const { functions } = await viewer.json('thread', 'functions');
  assert.ok(functions.some(({ name }) => name === 'hot'));

  await page.getByRole('button', { name: 'Zoom in' }).click();
  await page.locator('.tick', { hasText: '2.5 s' }).waitFor();
  await drag(page, 0, 0.5);
  assertHoldsJust(await linkedProfile(await tabOpenedBy(page, open)), 2000, 3500);
});

test('a window is picked, opened and cleared by keyboard alone', async (t) => {
  const { page } = await startWithRecording(t, browser);
  for (let presses = 0; !(await page.locator('#brush:focus').count()); presses++) {
    assert.ok(presses < 20, 'Tab never reaches the strips');
    await page.keyboard.press('Tab');
  }
  for (const key of ['ArrowRight', 'ArrowRight', 'ArrowRight', 'Shift+ArrowRight'])
    await page.keyboard.press(key);
  const tab = await tabOpenedBy(page, () => page.keyboard.press('Enter'));
  assertHoldsJust(await linkedProfile(tab), 400, 1600);
  await page.keyboard.press('Escape');
  await page.getByRole('link', { name: 'Open in Firefox Profiler' }).waitFor();
});

test('a window is handed to the viewer by postMessage, with its names', async (t) => {
  const { page } = await startWithRecording(t, browser);
  await drag(page, 0.6, 0.8);
  await page.getByText('shows an error in place of the profile').click();
  await page.getByText('reach your local network').waitFor();
  const tab = await tabOpenedBy(page, () =>
    page.getByRole('button', { name: 'Hand it over' }).click(),
  );
  assert.match(tab.url(), /\/from-post-message\//);
  const text = await until('the profile', () => tab.evaluate('window.injected'));
  const profile = readProcessed(text);
  assertHoldsJust(profile, 6000, 8000);
  assert.ok(profile.samples.some(({ frames }) => frames.includes('hot')));
});

test('every format downloads', async (t) => {
  const { page } = await startWithRecording(t, browser, { seconds: 1 });
  const openings = {
    Gecko: /"stackTable"/,
    Processed: /preprocessedProfileVersion/,
    Folded: /;hot \d+/,
  };
  for (const name of [...Object.keys(openings), 'pprof']) {
    await page.getByText('Download', { exact: true }).click();
    const link = page.getByRole('link', { name: new RegExp(`^${name}`) });
    const [download] = await Promise.all([page.waitForEvent('download'), link.click()]);
    const bytes = readFileSync(await download.path());
    assert.match(
      (bytes[0] === 0x1f ? gunzipSync(bytes) : bytes).toString(),
      openings[name] ?? /hot/,
    );
  }
});

test('through a forwarded port of another number, it links, pins and deletes', async (t) => {
  const { box, daemon } = await start(t);
  const forwarder = createTcpServer((near) => {
    const far = connect(daemon.port, '127.0.0.1').on('error', () => near.destroy());
    near
      .on('error', () => far.destroy())
      .pipe(far)
      .pipe(near);
  });
  const url = new URL(daemon.url);
  url.host = `localhost:${await listen(box, forwarder)}`;
  const { id } = await synthetic(box);
  const page = await openPage(box, browser, url.href);

  const link = parseViewerLink(
    await page.getByRole('link', { name: /^Open/ }).getAttribute('href'),
  );
  assert.equal(`${link.symbolServer}/`, url.href);
  assert.equal(link.profileUrl, `${url}recordings/${id}/profile`);

  await page.getByRole('button', { name: 'Pin', exact: true }).click();
  await page.getByRole('navigation').getByText('pinned').waitFor();
  await page.getByRole('button', { name: 'Delete' }).click();
  await page.keyboard.press('Escape');
  await page.getByRole('button', { name: 'Unpin' }).click();
  await page.getByRole('navigation').getByText('pinned').waitFor({ state: 'detached' });
  await page.getByRole('button', { name: 'Delete' }).click();
  await page.getByRole('button', { name: 'Delete for good' }).click();
  await page.getByText('No recordings yet').waitFor();
  assert.equal(await entryOf(daemon, id), undefined);
});

test('a trigger is listed, and picks the range that it pins', async (t) => {
  const { daemon, id, page } = await startWithRecording(t, browser, {
    seconds: 60,
    rate: 100,
    'crash-at': 30,
  });
  await page.getByRole('navigation').getByText('1 trigger').waitFor();
  const triggers = page.getByRole('region', { name: 'Triggers' });
  assert.match(await triggers.innerText(), /SIGSEGV/);
  assert.equal(await page.locator('.pinned-range').count(), 1);

  await triggers.getByTitle('Pick the pinned range').click();
  const link = parseViewerLink(await page.locator('#open').getAttribute('href'));
  const asked = new URL(link.profileUrl).searchParams;
  const [trigger] = (await entryOf(daemon, id)).triggers;
  assert.ok(Math.abs(parseFloat(asked.get('from')) - trigger.from_ms) < 0.01);
  assert.ok(Math.abs(parseFloat(asked.get('to')) - trigger.to_ms) < 0.01);
});

test('a name that looks like markup stays text', async (t) => {
  const name = '<img src=x><b>';
  const { box, daemon } = await start(t);
  symlinkSync(findProgram('sleep'), box.path(name));
  await box.profd(['record', '--name', name, '--', box.path(name), '0.2']);
  const page = await openPage(box, browser, daemon.url);
  assert.equal(await page.locator('.thread .clip').textContent(), name);
  assert.equal(await page.locator('#name').textContent(), name);
  assert.equal(await page.locator('nav b').textContent(), name);
  assert.equal(await page.locator('main img, nav img').count(), 0);
});

test('a log that was cut short is marked in the list, and named at the top', async (t) => {
  const { box, daemon } = await start(t);
  const { id } = await synthetic(box, { seconds: 40, rate: 100 });
  truncateSync(`${box.data}/recordings/${id}/00000002.log`, 20);
  const page = await openPage(box, browser, daemon.url);
  await page.locator('nav .badge', { hasText: 'incomplete' }).waitFor();
  await page.locator('.thread').first().waitFor();
  await page.locator('#warnings .notice', { hasText: '00000002.log' }).waitFor();
});

test('it says when the daemon is away, and goes on when it is back', async (t) => {
  const { box, daemon, env } = await start(t);
  const page = await openPage(box, browser, daemon.url);
  await page.getByText('No recordings yet').waitFor();
  await daemon.stop();
  await page.getByText('The daemon does not answer').waitFor();

  await box.daemon(['--port', daemon.port], { env });
  await synthetic(box, { name: 'afterwards' });
  await page.getByRole('heading', { name: 'afterwards' }).waitFor();
  assert.ok(await page.getByText('The daemon does not answer').isHidden());
});
