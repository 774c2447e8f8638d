// Follows the daemon's list of recordings, and shows the one that the address names.
import { correct, here } from './address.js';
import { getJson } from './api.js';
import { byId, fill, say } from './dom.js';
import { bytes, counted, duration } from './format.js';
import { resumeAction } from './header.js';
import { nameOf, showList, watchList } from './list.js';
import { RecordingView } from './recording.js';

/** @import {Config, Entry} from './api.js' */

const POLL_MS = 1000;

/** @type {RecordingView | undefined} */
let view;
/** @type {Entry[]} */
let entries = [];

/** @param {string} id @param {number} matches */
function showMissing(id, matches) {
  const [title, why] = matches
    ? ['Which recording?', `The IDs of ${counted(matches, 'recording')} begin with “${id}”.`]
    : ['That recording is gone', 'It was deleted, or it was never here.'];
  fill(byId('missing-title'), title);
  fill(byId('missing-why'), `${why} Choose one from the list.`);
}

function show() {
  const place = here();
  const matches = entries.filter(({ id }) => id.startsWith(place.id.toLowerCase()));
  const entry = matches.length === 1 || !place.id ? matches.at(0) : undefined;
  if (entry && entry.id !== place.id) correct({ ...place, id: entry.id });
  if (!entries.length && place.id) correct({ id: '' });
  showList(entries, entry?.id);
  showMissing(place.id, matches.length);
  byId('empty').hidden = entries.length > 0;
  byId('missing').hidden = !entries.length || Boolean(entry);
  byId('recording').hidden = !entry;
  document.title = entry ? `${nameOf(entry)} · profd` : 'profd';
  if (entry) view?.show(entry);
}

/** LD_PRELOAD is split at spaces, and LD_LIBRARY_PATH is not. @param {string} path */
function preloadSetting(path) {
  const quoted = (/** @type {string} */ word) =>
    /^[\w/.+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  if (!path.includes(' ')) return `LD_PRELOAD=${quoted(path)}`;
  const slash = path.lastIndexOf('/');
  return `LD_LIBRARY_PATH=${quoted(path.slice(0, slash))} LD_PRELOAD=${path.slice(slash + 1)}`;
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
  const library = config.preload ?? '/PATH/TO/libprofd-preload.so';
  fill(byId('preload'), `${preloadSetting(library)} CMD ARGS`);
  watchList(show);
  addEventListener('hashchange', show);
  return new RecordingView(config, refresh);
}

async function refresh() {
  try {
    view ??= start(await getJson('config'));
    entries = await getJson('recordings');
  } catch {
    say('offline', 'The daemon does not answer. This page goes on when it is back.');
    return;
  }
  say('offline');
  resumeAction();
  show();
  view.keepUp();
}

for (;;) {
  if (!view || !document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
