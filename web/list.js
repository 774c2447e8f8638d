// The list of recordings.
import { byId, fill, html } from './dom.js';
import { clock, counted, duration } from './format.js';

/** @param {import('./api.js').Entry} entry */
export function badgesOf({ live, trouble, losses, pinned, triggers }) {
  return [
    live && !trouble && html('span', { class: 'badge live' }, 'live'),
    trouble && html('span', { class: 'badge paused' }, 'paused'),
    losses.length > 0 && html('span', { class: 'badge incomplete' }, 'incomplete'),
    pinned && html('span', { class: 'badge' }, 'pinned'),
    triggers.length > 0 && html('span', { class: 'badge' }, counted(triggers.length, 'trigger')),
  ];
}

/** @param {import('./api.js').Entry} entry */
export const nameOf = (entry) => entry.name || `pid ${entry.pid}`;

/** @param {import('./api.js').Entry[]} entries @param {string | undefined} currentId */
export function showList(entries, currentId) {
  const items = entries.map((entry) => {
    const name = html('b', { class: 'clip', title: nameOf(entry) }, nameOf(entry));
    const facts = `${clock(entry.started_ms)} · ${duration(entry.duration_ms)}`;
    const link = html(
      'a',
      { href: `#${entry.id}`, 'data-key': entry.id },
      html('div', {}, name, ...badgesOf(entry)),
      html('small', { class: 'clip' }, facts),
    );
    if (entry.id === currentId) link.setAttribute('aria-current', 'page');
    return html('li', {}, link);
  });
  fill(byId('recordings'), ...items);
}
