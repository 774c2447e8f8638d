// What the page shows, kept in its address so that reloading, Back and a copied link all work.

/** @import {Span} from './api.js' */

/**
 * @typedef {object} Place
 * @property {string} id A recording's ID, or the start of one.
 * @property {string | Span} [show] What the strips hold: 'all', a value of `last`, or a span.
 * @property {Span} [picked] The window that the tables and the links hold.
 * @property {number} [thread] The tid that they are kept to.
 * @property {boolean} [idle] Whether the flame graph has Idle time.
 */

const SHORTEST_MS = 0.01;

/** @param {string | null} text Milliseconds, as in "1500-2250.5". */
function parseSpan(text) {
  const [from, to] = (text?.match(/^([\d.]+)-([\d.]+)$/) ?? []).slice(1).map(Number);
  return to - from >= SHORTEST_MS ? { from, to } : undefined;
}

/** @param {Span} span */
const spanText = ({ from, to }) => `${Number(from.toFixed(3))}-${Number(to.toFixed(3))}`;

/** What cannot be read is left out. @returns {Place} */
export function here() {
  const [id, query] = location.hash.slice(1).split('?');
  const values = new URLSearchParams(query);
  const show = values.get('show');
  return {
    id,
    show: parseSpan(show) ?? show?.match(/^(all|[1-9]\d*[smh])$/)?.[0],
    picked: parseSpan(values.get('window')),
    thread: Number(values.get('thread')?.match(/^\d+$/)) || undefined,
    idle: values.has('idle') ? values.get('idle') === '1' : undefined,
  };
}

/** @param {Place} place */
function addressOf({ id, show, picked, thread, idle }) {
  const values = new URLSearchParams();
  if (show) values.set('show', typeof show === 'string' ? show : spanText(show));
  if (picked) values.set('window', spanText(picked));
  if (thread) values.set('thread', String(thread));
  if (idle !== undefined) values.set('idle', idle ? '1' : '0');
  return id ? `#${id}?${values}`.replace(/\?$/, '') : '';
}

/** Corrects the address, and leaves nothing for Back to return to. @param {Place} place */
export function correct(place) {
  history.replaceState(null, '', addressOf(place) || location.pathname);
}

/** Changes a part of the place. @param {Partial<Place>} change @param {boolean} [isSmallStep] */
export function go(change, isSmallStep = false) {
  const address = addressOf({ ...here(), ...change });
  if (address === location.hash) return;
  history[isSmallStep ? 'replaceState' : 'pushState'](null, '', address);
  dispatchEvent(new Event('hashchange'));
}
