// The list of recordings, and its search.
import { byId, fill, html, say } from './dom.js';
import { clock, counted, duration } from './format.js';
import { placeTabStop, watchArrows } from './roving.js';

/** @import {Entry} from './api.js' */

const SEARCH_FROM = 8; // recordings; fewer are seen at a glance

const search = /** @type {HTMLInputElement} */ (byId('search'));

/** @param {Entry} entry */
export function badgesOf({ live, trouble, losses, pinned, triggers }) {
  return [
    live && !trouble && html('span', { class: 'badge live' }, 'live'),
    trouble && html('span', { class: 'badge paused' }, 'paused'),
    losses.length > 0 && html('span', { class: 'badge incomplete' }, 'incomplete'),
    pinned && html('span', { class: 'badge' }, 'pinned'),
    triggers.length > 0 && html('span', { class: 'badge' }, counted(triggers.length, 'trigger')),
  ];
}

/** @param {Entry} entry */
export const nameOf = (entry) => entry.name || `pid ${entry.pid}`;

/** Every word must be in its name, ID, pid, badges or triggers. @param {Entry} entry */
function isFound(entry) {
  const words = search.value.toLowerCase().match(/\S+/g);
  if (!words) return true;
  const badges = badgesOf(entry).map((badge) => (badge ? badge.textContent : ''));
  const reasons = entry.triggers.map(({ reason }) => reason);
  const text = [entry.name, entry.id, entry.pid, ...badges, ...reasons].join(' ').toLowerCase();
  return words.every((word) => text.includes(word));
}

/** @param {Entry} entry @param {boolean} isCurrent */
function itemOf(entry, isCurrent) {
  const name = html('b', { class: 'clip', title: nameOf(entry) }, nameOf(entry));
  const facts = `${clock(entry.started_ms)} · ${duration(entry.duration_ms)}`;
  const link = html(
    'a',
    { href: `#${entry.id}`, tabindex: '-1', ...(isCurrent && { 'aria-current': 'page' }) },
    html('div', {}, name, ...badgesOf(entry)),
    html('small', { class: 'clip' }, facts),
  );
  return html('li', { 'data-key': entry.id }, link);
}

/** @param {Entry[]} entries @param {string | undefined} currentId */
export function showList(entries, currentId) {
  const list = byId('recordings');
  const found = entries.filter(isFound);
  const before = list.querySelector('[aria-current]');
  fill(list, ...found.map((entry) => itemOf(entry, entry.id === currentId)));
  placeTabStop(list);
  const current = list.querySelector('[aria-current]');
  if (current !== before) current?.scrollIntoView({ block: 'nearest' });
  search.hidden = entries.length < SEARCH_FROM && !search.value;
  say('no-match', entries.length && !found.length ? 'No recording matches.' : '');
}

/** From the search box, Enter opens the first match and ↓ goes to it. @param {() => void} onSearch */
export function watchList(onSearch) {
  watchArrows(byId('recordings'));
  search.addEventListener('input', onSearch);
  search.addEventListener('keydown', (event) => {
    const first = byId('recordings').querySelector('a');
    if (event.key === 'Enter') first?.click();
    else if (event.key === 'ArrowDown') first?.focus();
    else return;
    event.preventDefault();
  });
}
