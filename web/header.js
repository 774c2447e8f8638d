// The top of a recording's view: its name and facts, and what can be done with it.
import { correct } from './address.js';
import { Unreachable, request, urlOf } from './api.js';
import { byId, fill, html, say } from './dom.js';
import { bytes, clock, counted, duration, moment } from './format.js';
import { badgesOf, nameOf } from './list.js';
import { fileUrl, handOver, viewerLink } from './viewer.js';

/** @import {Config, Entry, Query} from './api.js' */

const FORMATS = [
  ['processed', 'Processed JSON', 'For the Firefox Profiler'],
  ['gecko', 'Gecko JSON', 'The plainer format, for other tools too'],
  ['svg', 'Flame graph', 'An SVG file that zooms and searches'],
  ['pprof', 'pprof', 'For go tool pprof, Pyroscope, Parca'],
  ['folded', 'Folded stacks', 'For flame graph scripts'],
  ['profd', 'Whole recording', 'One file for profd on any machine'],
];

const BLOB_LIFE_MS = 60_000; // by then the browser has begun to save it

/** What was asked for while the daemon was away. @type {(() => void) | null} */
let waiting = null;

/**
 * Shows why an action failed. One that may wait is done when the daemon is back.
 * @param {string} what @param {() => Promise<unknown>} action @param {boolean} [mayWait]
 */
async function attempt(what, action, mayWait = false) {
  waiting = null;
  say('failure');
  try {
    await action();
  } catch (error) {
    if (mayWait && error instanceof Unreachable) waiting = () => attempt(what, action, mayWait);
    const reason = /** @type {Error} */ (error).message;
    say('failure', waiting ? `${what} waits for the daemon.` : `${what} failed: ${reason}`);
  }
}

export const resumeAction = () => waiting?.();

/** The browser's own download would hide the daemon's reason for a refusal. @param {string} url */
async function download(url) {
  const response = await request(url);
  const name = response.headers.get('Content-Disposition')?.match(/filename="(.*)"/)?.[1] ?? '';
  const file = new Blob([await response.blob()], { type: 'application/octet-stream' });
  const href = URL.createObjectURL(file);
  html('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), BLOB_LIFE_MS);
}

/** @param {Entry} entry @returns {Promise<boolean>} */
function confirmDelete(entry) {
  const dialog = /** @type {HTMLDialogElement} */ (byId('confirm'));
  fill(byId('confirm-name'), nameOf(entry));
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue !== '')));
}

/** @param {Entry} entry @param {() => void} onChange */
function offerChanges(entry, onChange) {
  const url = urlOf(`recordings/${entry.id}`);
  fill(byId('pin'), entry.pinned ? 'Unpin' : 'Pin');
  const method = entry.pinned ? 'DELETE' : 'PUT';
  const pin = () => request(`${url}/pin`, { method }).then(onChange);
  byId('pin').onclick = () => attempt(entry.pinned ? 'Unpinning' : 'Pinning', pin, true);

  const remove = async () => {
    await request(url, { method: 'DELETE' });
    correct({ id: '' });
    onChange();
  };
  byId('delete').toggleAttribute('disabled', entry.live);
  byId('delete').title = entry.live ? 'Stop the recording first' : '';
  byId('delete').onclick = async () => (await confirmDelete(entry)) && attempt('Deleting', remove);
}

/** @param {Entry} entry @param {() => void} onChange */
export function showHeader(entry, onChange) {
  const facts = [
    entry.id,
    `pid ${entry.pid}`,
    clock(entry.started_ms),
    duration(entry.duration_ms),
    entry.kept_from_ms > 0 && `kept from ${moment(entry.kept_from_ms, 1000)}`,
    counted(entry.samples, 'sample'),
    bytes(entry.bytes),
  ];
  fill(byId('name'), nameOf(entry));
  fill(byId('badges'), ...badgesOf(entry));
  fill(byId('facts'), facts.filter(Boolean).join(' · '));
  offerChanges(entry, onChange);
}

/** Points the links at a window, which `what` names; '' is the whole recording.
 * @param {Config} config @param {string} id @param {Query} query @param {string} what */
export function showLinks(config, id, query, what) {
  fill(byId('open'), `Open ${what && `${what} `}in Firefox Profiler`);
  byId('open').setAttribute('href', viewerLink(config, id, query));
  byId('hand-over').onclick = () => attempt('The hand-over', () => handOver(config, id, query));
  const links = FORMATS.map(([format, name, use]) => {
    const href = fileUrl(id, format === 'profd' ? { format } : { ...query, format });
    const link = { href, download: '', 'data-key': format };
    return html('li', {}, html('a', link, name, html('small', {}, use)));
  });
  fill(byId('formats'), ...links);
}

/** The menu saves files. It closes at Escape, and at any click but the one that toggles it. */
export function watchMenu() {
  byId('formats').addEventListener('click', (event) => {
    const link = event.target instanceof Element && event.target.closest('a');
    if (!link) return;
    event.preventDefault();
    attempt('The download', () => download(link.href));
  });
  const menu = /** @type {HTMLDetailsElement} */ (byId('download'));
  const toggle = /** @type {HTMLElement} */ (menu.firstElementChild);
  addEventListener('click', ({ target }) => target !== toggle && (menu.open = false));
  menu.addEventListener('keydown', ({ key }) => {
    if (key !== 'Escape') return;
    menu.open = false;
    toggle.focus();
  });
}
