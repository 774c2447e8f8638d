// The two ways into the Firefox Profiler: a link that it fetches, and a hand-over from this page.
import { request, urlOf } from './api.js';

/** @import {Config, Query} from './api.js' */

const PATIENCE_MS = 60_000;

/** Always given: without it the viewer asks Mozilla's server about the recorded binaries.
 * @param {Config} config @param {string} path */
function viewerUrl(config, path) {
  const symbolServer = encodeURIComponent(urlOf('.').replace(/\/$/, ''));
  return `${config.viewer.replace(/\/+$/, '')}/${path}/?symbolServer=${symbolServer}`;
}

/** Processed is the one format that can choose the viewer's first screen.
 * @param {string} id @param {Query} query */
export const fileUrl = (id, query) =>
  urlOf(`recordings/${id}/profile`, { format: 'processed', ...query, download: '1' });

/**
 * The viewer takes a symbol server only if its name is local. Under any other name it gets the
 * profile with its names inside, and has nothing to ask.
 * @param {Config} config @param {string} id @param {Query} query
 */
export function viewerLink(config, id, query) {
  const local = /^(localhost|127\.[\d.]+|\[::1\])$/.test(location.hostname);
  const profile = local ? urlOf(`recordings/${id}/profile`, query) : fileUrl(id, query);
  return viewerUrl(config, `from-url/${encodeURIComponent(profile)}`);
}

/** @param {Window} tab @param {string} origin @returns {Promise<void>} */
function untilReady(tab, origin) {
  const deadline = Date.now() + PATIENCE_MS;
  return new Promise((resolve, reject) => {
    const listening = new AbortController();
    const timer = setInterval(() => {
      if (!tab.closed && Date.now() < deadline) {
        // At first the tab is blank, and not of that origin yet.
        tab.postMessage({ name: 'ready:request' }, '*');
        return;
      }
      listening.abort();
      reject(new Error(`${origin} did not answer. Download the profile, and drop it there.`));
    }, 100);
    listening.signal.addEventListener('abort', () => clearInterval(timer));
    const onMessage = (/** @type {MessageEvent} */ event) => {
      const isViewer = event.source === tab && event.origin === origin;
      if (!isViewer || event.data?.name !== 'ready:response') return;
      listening.abort();
      resolve();
    };
    addEventListener('message', onMessage, { signal: listening.signal });
  });
}

/** Call it straight from a click, or the browser blocks the new tab.
 * @param {Config} config @param {string} id @param {Query} query */
export async function handOver(config, id, query) {
  const { origin } = new URL(config.viewer);
  const tab = open(viewerUrl(config, 'from-post-message'));
  if (!tab) throw new Error('the browser blocked the new tab. Allow pop-ups for this page.');
  const [profile] = await Promise.all([
    request(fileUrl(id, query)).then(
      (response) => response.arrayBuffer(),
      (error) => {
        tab.close();
        throw error;
      },
    ),
    untilReady(tab, origin),
  ]);
  tab.postMessage({ name: 'inject-profile', profile }, origin, [profile]);
}
