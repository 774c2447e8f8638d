// The tables below the strips: functions, locks, sleeps, zones, events and quality.
import { byId, fill, html } from './dom.js';
import { count, duration, moment, percent } from './format.js';

/** @import {Entry, Lock, Quality, Report, Timed} from './api.js' */
/** @import {Child} from './dom.js' */

/** @param {string} title @param {Child} content */
const card = (title, content) =>
  html('section', { class: 'card', 'aria-label': title }, html('h2', {}, title), content);

/** With no rows it says `whenEmpty`, or is left out. A row of one cell adds to the row above.
 * @param {string} title @param {string[]} heads @param {Child[][]} rows
 * @param {string} [whenEmpty] */
function tableCard(title, heads, rows, whenEmpty) {
  if (!rows.length) return whenEmpty && card(title, html('p', { class: 'faint' }, whenEmpty));
  const head = html('tr', {}, ...heads.map((text) => html('th', { scope: 'col' }, text)));
  const wide = { class: 'detail', colspan: String(heads.length) };
  const body = rows.map((row) =>
    html('tr', {}, ...row.map((cell) => html('td', row.length > 1 ? {} : wide, cell))),
  );
  return card(title, html('table', {}, html('thead', {}, head), html('tbody', {}, ...body)));
}

/** One line that may be cut, and is whole in its tooltip. @param {Child[]} children */
function line(...children) {
  const element = html('div', { class: 'clip' }, ...children);
  element.title = element.textContent ?? '';
  return element;
}

/** @param {string | null} text */
const aside = (text) => text && html('small', {}, ` ${text}`);

/** @param {number} ms */
const when = (ms) => moment(ms, ms < 3_600_000 ? 100 : 1000);

/** A button that picks a window; the recording's view listens for it.
 * @param {string} text @param {number} from @param {number} to @param {string} title */
function pickButton(text, from, to, title) {
  const span = { 'data-from': String(from), 'data-to': String(to) };
  return html('button', { class: 'link', 'data-key': `${title}${from}`, title, ...span }, text);
}

/** The longest one, with as much time again around it. @param {Timed} timed */
function longest({ longest_ms: length, longest_at_ms: at }) {
  const margin = Math.max(length / 2, 1);
  return pickButton(duration(length), at - margin, at + length + margin, 'Pick this moment');
}

/** @param {Report} report */
function functionsCard({ functions: { cpu_ms, by_self } }) {
  const rows = by_self.map(({ name, library, self_ms, total_ms }) => {
    const label = line(html('code', {}, name), aside(library));
    label.classList.add('meter');
    label.style.setProperty('--share', percent(self_ms, cpu_ms));
    return [label, duration(self_ms), percent(self_ms, cpu_ms), percent(total_ms, cpu_ms)];
  });
  const heads = ['Function', 'Self', 'Share', 'With calls'];
  return tableCard('Top functions', heads, rows, 'No thread ran in this window.');
}

/** @param {Lock} lock */
function lockRows(lock) {
  const [holder] = lock.holders;
  const [doing] = lock.holder_was;
  const meanwhile = doing ? `, ${doing.state} in ${doing.where}` : '';
  const label = line(html('code', {}, lock.name), aside(lock.address));
  const details = html(
    'div',
    {},
    lock.waiter_where && line(aside(`Waited for in ${lock.waiter_where}`)),
    holder && line(aside(`Held by ${holder.name || holder.tid}${meanwhile}`)),
  );
  return [[label, count(lock.waits), duration(lock.total_ms), longest(lock)], [details]];
}

/** @param {Report} report */
function locksCard({ locks }) {
  const none = 'No lock waits were recorded. Use --locks to see each lock and its holder.';
  const heads = ['Lock', 'Waits', 'Waited', 'Longest'];
  return tableCard('Locks', heads, locks.flatMap(lockRows), none);
}

/** @param {Report} report */
function sleepsCard({ sleeps }) {
  const rows = sleeps.map(({ state, where, threads, total_ms }) => {
    const swatch = { class: `swatch ${state.toLowerCase()}`, role: 'img', 'aria-label': state };
    const label = line(html('span', swatch), html('code', {}, where));
    return [label, count(threads), duration(total_ms)];
  });
  return tableCard('Top sleeps', ['Stack', 'Threads', 'Asleep'], rows);
}

/** @param {Report} report */
function zonesCard({ zones }) {
  const rows = zones.map((zone) => [
    line(zone.name, aside(zone.category)),
    count(zone.count),
    duration(zone.total_ms),
    longest(zone),
  ]);
  return tableCard('Zones', ['Zone', 'Count', 'Total', 'Longest'], rows);
}

/** @param {Entry} entry */
function triggersCard({ triggers, duration_ms }) {
  const rows = triggers.map(({ reason, time_ms, from_ms, to_ms }) => {
    const to = Math.min(to_ms, duration_ms);
    const range = pickButton(duration(to - from_ms), from_ms, to, 'Pick the pinned range');
    return [line(reason), when(time_ms), range];
  });
  rows.reverse();
  return tableCard('Triggers', ['Reason', 'At', 'Pinned'], rows);
}

/** @param {Report} report */
function notesCard({ notes }) {
  const rows = notes.map((note) => [note.text, when(note.at_ms)]);
  return tableCard('Notes', ['Note', 'At'], rows);
}

/** @param {Quality} quality */
function qualityCard(quality) {
  const figures = [
    ['Engine', quality.engine || 'none'],
    ['Rate reached', `${count(quality.rate_reached_hz)} of ${count(quality.rate_asked_hz)} Hz`],
    ['Samples', count(quality.samples)],
    ['Samples lost', count(quality.samples_lost)],
    ['Stacks cut', count(quality.stacks_cut)],
    ['Zones lost', count(quality.zones_lost)],
    ['CPU time sampled', duration(quality.sampled_cpu_ms)],
    ['True CPU time', duration(quality.true_cpu_ms)],
    ["profd's own CPU", duration(quality.own_cpu_ms)],
  ].map(([name, value]) => html('div', {}, html('dt', {}, name), html('dd', {}, value)));
  return card('Quality', html('dl', { class: 'figures' }, ...figures));
}

/** @param {Entry} entry @param {Report | null} report */
export function showPanels(entry, report) {
  fill(
    byId('panels'),
    ...(report ? [functionsCard(report), locksCard(report)] : []),
    triggersCard(entry),
    ...(report ? [sleepsCard(report), zonesCard(report), notesCard(report)] : []),
    report && qualityCard(report.quality),
  );

  const main = report?.processes.find(({ pid }) => pid === entry.pid);
  const isUsual = /^(exited with status 0|ended)\b/.test(main?.ending ?? 'ended');
  const ending = !isUsual && `${main?.name} ${main?.ending}.`;
  const sentences = [
    ...new Set([entry.trouble, ...entry.losses, report?.thinned, ...(report?.warnings ?? [])]),
  ];
  const warnings = [
    ending,
    ...sentences.map((text) => text?.replace(/^./, (first) => first.toUpperCase())),
  ];
  fill(byId('warnings'), ...warnings.map((text) => text && html('p', { class: 'notice' }, text)));
}
