// The tables below the flame graph: functions, waits, zones, memory, events and quality.
import { aside, card, eventButton, line, longest, meter } from './cards.js';
import { pickButton, tableCard, when } from './cards.js';
import { byId, fill, html } from './dom.js';
import { count, duration, percent } from './format.js';
import { residentCard } from './memory.js';
import { locksCard, sleepsCard, waitsCard } from './waits.js';

/** @import {Entry, Report} from './api.js' */
/** @import {Child} from './dom.js' */

const TRIGGER_MARGIN_MS = 100;

/** @param {Report} report */
function functionsCard({ functions: { cpu_ms, by_self } }) {
  const rows = by_self.map(({ name, library, self_ms, total_ms }) => {
    const label = meter(self_ms, cpu_ms, html('code', {}, name), aside(library));
    return [label, duration(self_ms), percent(self_ms, cpu_ms), percent(total_ms, cpu_ms)];
  });
  const heads = ['Function', 'Self', 'Share', 'With calls'];
  return tableCard('Top functions', heads, rows, 'No thread ran in this window.');
}

/** @param {Report} report */
function scriptsCard({ script_functions: { cpu_ms, by_self } }) {
  const rows = by_self.map(({ name, file, hottest_line, self_ms, total_ms }) => {
    const place = `${file.split('/').at(-1)}${hottest_line ? `:${hottest_line}` : ''}`;
    const label = meter(self_ms, cpu_ms, html('code', {}, name), aside(place));
    return [label, duration(self_ms), percent(self_ms, cpu_ms), percent(total_ms, cpu_ms)];
  });
  return tableCard('Top script functions', ['Function', 'Self', 'Share', 'With calls'], rows);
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
function triggersCard({ triggers, duration_ms: end }) {
  const rows = triggers.map(({ reason, time_ms, duration_ms, from_ms, to_ms }) => {
    const to = Math.min(to_ms, end);
    const range = pickButton(duration(to - from_ms), from_ms, to, 'Pick the pinned range');
    return [reason, eventButton(when(time_ms), time_ms, duration_ms, TRIGGER_MARGIN_MS), range];
  });
  rows.reverse();
  return tableCard('Triggers', ['Reason', 'At', 'Pinned'], rows);
}

/** @param {Report} report */
function notesCard({ notes }) {
  const rows = notes.map((note) => [note.text, when(note.at_ms)]);
  return tableCard('Notes', ['Note', 'At'], rows);
}

/** @param {Report} report */
function qualityCard({ quality }) {
  const figures = [
    ['CPU time explained', percent(quality.cpu_explained, 1)],
    ['Waiting explained', percent(quality.wait_explained, 1)],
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
  const cardsOf = (/** @type {((report: Report) => Child)[]} */ ...makers) =>
    report ? makers.map((make) => make(report)) : [];
  fill(
    byId('panels'),
    ...cardsOf(scriptsCard, functionsCard, waitsCard, sleepsCard, locksCard),
    triggersCard(entry),
    ...cardsOf(zonesCard, residentCard, notesCard, qualityCard),
  );
}
