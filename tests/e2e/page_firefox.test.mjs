// The page's main path in Firefox.
import assert from 'node:assert/strict';
import test, { after, before } from 'node:test';
import { launchFirefox } from './lib/browser.mjs';
import { until } from './lib/index.mjs';
import { assertHoldsJust, drag, linkedProfile, linkedWindow, region } from './lib/page.mjs';
import { startWithRecording, tabOpenedBy, untilText } from './lib/page.mjs';
import { readProcessed } from './lib/processed.mjs';

let browser;
before(async () => (browser = await launchFirefox()));
after(() => browser?.close());

test('in Firefox a window is picked, kept, drawn, opened and handed over', async (t) => {
  const { page } = await startWithRecording(t, browser);
  await untilText(region(page, 'Top functions'), /hot.*\s(69|70)\.\d%/s);
  await drag(page, 0.2, 0.5);
  await untilText(page.locator('#legend'), /User 3\.[56]\d s/);
  const picked = await linkedWindow(page);
  await page.reload();
  await page.locator('#flame').getByRole('button', { name: 'hot' }).first().waitFor();
  assert.deepEqual(await linkedWindow(page), picked);

  const linked = await tabOpenedBy(page, () => page.locator('#open').click());
  assertHoldsJust(await linkedProfile(linked), 2000, 5000);
  await linked.close();

  await page.getByText('shows an error in place of the profile').click();
  const handed = await tabOpenedBy(page, () => page.locator('#hand-over').click());
  const profile = readProcessed(await until('the profile', () => handed.evaluate('window.injected')));
  assertHoldsJust(profile, 2000, 5000);
  assert.ok(profile.samples.some(({ frames }) => frames.includes('hot')));
});
