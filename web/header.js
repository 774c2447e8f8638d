// The top of a recording's view: its name and facts, and what can be done with it.
import { request, urlOf } from './api.js';
import { byId, fill, html, say } from './dom.js';
import { bytes, clock, counted, duration, moment } from './format.js';
import { badgesOf, nameOf } from './list.js';
import { fileUrl, handOver, viewerLink } from './viewer.js';

/** @import {Config, Entry, Query} from './api.js' */

const FORMATS = [
  ['gecko', 'Gecko JSON', 'For the Firefox Profiler'],
  ['processed', 'Processed JSON', 'The same, with inlined calls'],
  ['pprof', 'pprof', 'For go tool pprof, Pyroscope, Parca'],
  ['folded', 'Folded stacks', 'For flame graph scripts'],
];

/** Shows why an action failed. @param {Promise<unknown>} action */
function attempt(action) {
  say('problem');
  return action.catch((error) => say('problem', error.message));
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
  byId('pin').onclick = () =>
    attempt(request(`${url}/pin`, { method: entry.pinned ? 'DELETE' : 'PUT' }).then(onChange));

  const remove = async () => {
    await request(url, { method: 'DELETE' });
    history.replaceState(null, '', location.pathname);
    onChange();
  };
  byId('delete').toggleAttribute('disabled', entry.live);
  byId('delete').title = entry.live ? 'Stop the recording first' : '';
  byId('delete').onclick = async () => (await confirmDelete(entry)) && attempt(remove());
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
  byId('hand-over').onclick = () => attempt(handOver(config, id, query));
  const links = FORMATS.map(([format, name, use]) => {
    const link = { href: fileUrl(id, { ...query, format }), download: '', 'data-key': format };
    return html('li', {}, html('a', link, name, html('small', {}, use)));
  });
  fill(byId('formats'), ...links);
}

/** The download menu closes at Escape, and at any click but the one that toggles it. */
export function watchMenu() {
  const menu = /** @type {HTMLDetailsElement} */ (byId('download'));
  const toggle = /** @type {HTMLElement} */ (menu.firstElementChild);
  addEventListener('click', ({ target }) => target !== toggle && (menu.open = false));
  menu.addEventListener('keydown', ({ key }) => {
    if (key !== 'Escape') return;
    menu.open = false;
    toggle.focus();
  });
}
