// What the tests of the daemon's page do to it, and a stand-in for the viewer that it opens.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { openPage } from './browser.mjs';
import { synthetic } from './daemon.mjs';
import { loadProfile, parseViewerLink, sandbox, until } from './index.mjs';

/** The viewer's side of a hand-over, which keeps the profile as `injected`. */
const STAND_IN_VIEWER = `<script>
  addEventListener('message', ({ data, source }) => {
    if (data.name === 'ready:request') source.postMessage({ name: 'ready:response' }, '*');
    if (data.name === 'inject-profile') window.injected = new TextDecoder().decode(data.profile);
  });
</script>`;

export async function listen(box, server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  box.defer(() => void server.close());
  return server.address().port;
}

/** A daemon whose viewer is the stand-in. */
export async function start(t, flags = []) {
  const box = sandbox(t);
  const viewer = createServer((_, response) =>
    response.setHeader('Content-Type', 'text/html').end(STAND_IN_VIEWER),
  );
  const env = { PROFD_VIEWER_URL: `http://127.0.0.1:${await listen(box, viewer)}` };
  return { box, env, daemon: await box.daemon(flags, { env }) };
}

/** The page, showing a finished recording of ten seconds. */
export async function startWithRecording(t, browser, settings = {}) {
  const { box, daemon, env } = await start(t);
  const { id } = await synthetic(box, { seconds: 10, threads: 2, busy: 60, ...settings });
  const page = await openPage(box, browser, daemon.url);
  await page.locator('.thread[title*="User"]').first().waitFor();
  return { box, daemon, env, id, page };
}

export async function drag(page, from, to) {
  const { x, y, width, height } = await page.locator('#brush').boundingBox();
  await page.mouse.move(x + width * from, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + width * to, y + height / 2, { steps: 4 });
  await page.mouse.up();
}

export async function tabOpenedBy(page, action) {
  const [tab] = await Promise.all([page.context().waitForEvent('page'), action()]);
  await tab.waitForURL(/symbolServer/);
  return tab;
}

/** The profile has the two threads' samples from `from` to `to`, in ms, and no others. */
export function assertHoldsJust(profile, from, to) {
  const times = profile.samples.map(({ time }) => time).sort((a, b) => a - b);
  const count = profile.samples.reduce((sum, { weight = 1 }) => sum + weight, 0);
  const held = `it holds ${count} samples from ${times[0]} to ${times.at(-1)}`;
  assert.ok(Math.abs(times[0] - from) < 50 && Math.abs(times.at(-1) - to) < 50, held);
  assert.ok(Math.abs(count / (2 * (to - from)) - 1) < 0.05, held);
}

export const linkedProfile = (tab) => loadProfile(parseViewerLink(tab.url()).profileUrl);

export const region = (page, name) => page.getByRole('region', { name, exact: true });

/** The picked window in ms, as the link to the viewer has it. */
export async function linkedWindow(page) {
  const { profileUrl } = parseViewerLink(await page.locator('#open').getAttribute('href'));
  const { searchParams } = new URL(profileUrl);
  return ['from', 'to'].map((name) => parseFloat(searchParams.get(name)));
}

/** Waits until the text of what the locator finds matches, and gives it. */
export async function untilText(locator, pattern) {
  let text;
  const matches = async () => pattern.test((text = (await locator.allInnerTexts()).join('\n')));
  await until(`${pattern} in ${locator}`, matches).catch((error) => {
    throw new Error(`${error.message}; it reads: ${text}`);
  });
  return text;
}
