// Follows the daemon's list of recordings, and shows the one that the address names.
import { getJson } from './api.js';
import { byId, fill, say } from './dom.js';
import { bytes, duration } from './format.js';
import { nameOf, showList } from './list.js';
import { RecordingView } from './recording.js';

/** @import {Config, Entry} from './api.js' */

const POLL_MS = 1000;

/** @type {RecordingView | undefined} */
let view;
/** @type {Entry[]} */
let entries = [];

function show() {
  if (!location.hash && entries.length) history.replaceState(null, '', `#${entries[0].id}`);
  const entry = entries.find(({ id }) => `#${id}` === location.hash);
  if (!entries.length && location.hash) history.replaceState(null, '', location.pathname);
  showList(entries, entry?.id);
  byId('empty').hidden = entries.length > 0;
  byId('missing').hidden = !entries.length || Boolean(entry);
  byId('recording').hidden = !entry;
  document.title = entry ? `${nameOf(entry)} · profd` : 'profd';
  if (entry) view?.update(entry);
}

/** @param {Config} config */
function start(config) {
  const limits = [
    config.retain_ms > 0 && duration(config.retain_ms),
    config.max_disk_bytes > 0 && bytes(config.max_disk_bytes),
  ].filter(Boolean);
  const rule = `Keeps up to ${limits.join(' and ')}, and all that is pinned or made on purpose.`;
  say('retention', limits.length ? rule : '');
  fill(byId('version'), config.version);
  fill(byId('socket'), config.socket);
  addEventListener('hashchange', show);
  return new RecordingView(config, refresh);
}

async function refresh() {
  try {
    view ??= start(await getJson('config'));
    entries = await getJson('recordings');
  } catch (error) {
    const reason = /** @type {Error} */ (error).message;
    say('offline', `The daemon does not answer (${reason}). This page goes on when it is back.`);
    return;
  }
  say('offline');
  show();
}

for (;;) {
  if (!view || !document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
