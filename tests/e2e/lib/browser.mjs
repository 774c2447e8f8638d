// Headless Chromium and Firefox that can reach nothing but loopback.
import assert from 'node:assert/strict';
import playwright from 'playwright-core';
import { findProgram } from './needs.mjs';

export function launchBrowser() {
  const executablePath = process.env.PROFD_CHROMIUM ?? findProgram('chromium');
  assert.ok(executablePath, 'there is no chromium on PATH; install it, or set PROFD_CHROMIUM');
  const args = [
    '--disable-gpu',
    '--disable-quic',
    '--no-proxy-server',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
  ];
  return playwright.chromium.launch({ executablePath, args });
}

/** A stock Firefox speaks WebDriver BiDi; Playwright's usual driver needs a patched one. */
export function launchFirefox() {
  const executablePath = process.env.PROFD_FIREFOX ?? findProgram('firefox-esr');
  assert.ok(executablePath, 'there is no firefox-esr on PATH; install it, or set PROFD_FIREFOX');
  const firefoxUserPrefs = {
    'network.dns.disabled': true,
    'network.trr.mode': 5,
    'network.proxy.type': 0,
    'network.captive-portal-service.enabled': false,
    'network.connectivity-service.enabled': false,
  };
  return playwright._bidiFirefox.launch({ executablePath, firefoxUserPrefs });
}

/**
 * A page in a context of its own, closed with the sandbox. The test fails if a script throws, or
 * if the page asks anything of another origin than its own.
 */
export async function openPage(box, browser, url, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('request', (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) faults.push(request.url());
  });
  box.defer(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}
