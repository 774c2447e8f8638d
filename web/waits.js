// What threads waited for, and on whom: deadlocks, waits, locks and sleeps.
import { aside, eventButton, line, longest, tableCard, when } from './cards.js';
import { html } from './dom.js';
import { count, counted, duration } from './format.js';
import { toneOf } from './strips.js';

/** @import {Activity, Deadlocked, Lock, Report, Wait} from './api.js' */

/** @param {Activity} activity */
export const activityWords = ({ state, kind, where }) =>
  `${state}${kind ? ` (${kind})` : ''} in ${where}`;

/** A pipe's `what` begins with its kind already. @param {string} kind @param {string} what */
const objectWords = (kind, what) => (what.startsWith(`${kind}:`) ? what : `${kind} ${what}`.trim());

/** @param {Deadlocked} member */
function memberItem({ name, tid, kind, lock, holder, holder_name, where }) {
  const object = lock ? [html('b', {}, objectWords(kind, lock)), ', held by'] : ['the end of'];
  return html(
    'li',
    {},
    html('div', {}, `${name} (${tid}) waits for `, ...object, ` ${holder_name} (${holder})`),
    line(html('code', { class: 'faint' }, where)),
  );
}

/** @param {Deadlocked[]} cycle */
export function deadlockNotice(cycle) {
  const [{ at_ms, ms }] = cycle;
  const heading = `A deadlock of ${counted(cycle.length, 'thread')}, for ${duration(ms)} from `;
  return html(
    'section',
    { class: 'notice bad', 'aria-label': 'Deadlock' },
    html('h2', {}, heading, eventButton(when(at_ms), at_ms, Math.min(ms, 1000))),
    html('ul', {}, ...cycle.map(memberItem)),
  );
}

/** @param {string} state @param {string} [kind] */
function swatch(state, kind = '') {
  const tone = toneOf(kind) ?? state.toLowerCase();
  return html('span', { class: `swatch ${tone}`, role: 'img', 'aria-label': state });
}

/** @param {string} verb @param {string} name @param {Activity} [doing] */
const peerLine = (verb, name, doing) =>
  line(aside(`${verb} ${name}${doing ? `, ${activityWords(doing)}` : ''}`));

/** @param {Wait} wait */
function waitRows(wait) {
  const { state, kind, what, name, threads, where, peer, peer_was, total_ms } = wait;
  const who = threads > 1 ? `${name} and ${count(threads - 1)} more` : name;
  const verb = state === 'Lock' ? 'Held by' : 'On';
  const details = html(
    'div',
    {},
    line(aside(`${who} in ${where}`)),
    peer && peerLine(verb, `${peer.name} (${peer.tid ?? peer.pid})`, peer_was[0]),
  );
  const label = line(swatch(state, kind), objectWords(kind, what));
  return [[label, duration(total_ms), longest(wait)], [details]];
}

/** @param {Report} report */
export const waitsCard = ({ waits }) =>
  tableCard('Waits', ['For what', 'Waited', 'Longest'], waits.flatMap(waitRows));

/** @param {Lock} lock */
function lockRows(lock) {
  const [doing] = lock.holder_was;
  const holder = doing ?? lock.holders[0];
  const label = line(html('code', {}, lock.name), aside(lock.address));
  const details = html(
    'div',
    {},
    lock.waiter_where && line(aside(`Waited for in ${lock.waiter_where}`)),
    holder && peerLine('Held by', holder.name || String(holder.tid), doing),
  );
  return [[label, count(lock.waits), duration(lock.total_ms), longest(lock)], [details]];
}

/** @param {Report} report */
export const locksCard = ({ locks }) =>
  tableCard('Locks', ['Lock', 'Waits', 'Waited', 'Longest'], locks.flatMap(lockRows));

/** Only where nothing is known of what they waited for. @param {Report} report */
export function sleepsCard({ sleeps, waits }) {
  if (waits.length) return undefined;
  const rows = sleeps.map((sleep) => {
    const label = line(swatch(sleep.state), html('code', {}, sleep.where));
    return [label, count(sleep.threads), duration(sleep.total_ms), longest(sleep)];
  });
  return tableCard('Top sleeps', ['Stack', 'Threads', 'Asleep', 'Longest'], rows);
}
