// Draws each thread's states over time, below a ruler and the rows of triggers and gaps.
import { STATES } from './api.js';
import { byId, fill, html, say, svg } from './dom.js';
import { counted, duration, moment } from './format.js';

/** @import {Note, Report, Span, Strips, Thread, Trigger} from './api.js' */

const HEIGHT = 9; // a strip's digits are ninths

/** A CSS position for a part of the view. @param {Span} view @param {Span} part */
export function placeIn(view, part) {
  const at = (/** @type {number} */ ms) =>
    Math.min(100, Math.max(0, (100 * (ms - view.from)) / (view.to - view.from)));
  return `left:${at(part.from)}%;width:${at(part.to) - at(part.from)}%`;
}

/** Samples are placed only roughly, so a column that is nearly full is drawn full.
 * @param {string} column */
function heightsOf(column) {
  const heights = [...column].map(Number);
  const sum = heights.reduce((a, b) => a + b);
  return sum < HEIGHT - 2 ? heights : heights.map((height) => (height * HEIGHT) / sum);
}

/** One path for each state, stacked from the bottom. @param {string} strip */
function pathsOf(strip) {
  const columns = strip.match(/\d{5}/g) ?? [];
  const paths = STATES.map(() => '');
  for (let start = 0, end = 1; start < columns.length; end++) {
    if (columns[end] === columns[start]) continue;
    let floor = HEIGHT;
    heightsOf(columns[start]).forEach((height, state) => {
      if (height) paths[state] += `M${start} ${floor}H${end}v-${height}H${start}z`;
      floor -= height;
    });
    start = end;
  }
  return paths.map((d, state) => svg('path', { d, class: STATES[state].toLowerCase() }));
}

/** @param {string} label @param {Element[]} marks @param {string} [end] */
const markRow = (label, marks, end = '') =>
  html(
    'div',
    { class: 'row' },
    html('div', {}, html('small', {}, label)),
    html('div', { class: 'track' }, ...marks),
    html('small', {}, end),
  );

/** @param {Span} view */
function ruler(view) {
  const rough = (view.to - view.from) / 10;
  const unit = rough > 1_800_000 ? 3_600_000 : rough > 30_000 ? 60_000 : 1;
  const decade = unit * 10 ** Math.max(unit > 1 ? 0 : -3, Math.floor(Math.log10(rough / unit)));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= rough) ?? 10);
  const ticks = [];
  for (let at = Math.ceil(view.from / step) * step; at < view.to - step / 2; at += step) {
    const style = placeIn(view, { from: at, to: at + step });
    ticks.push(html('span', { class: 'tick', style }, moment(at, step)));
  }
  return markRow('Thread', ticks, 'CPU time');
}

/** @param {Span} view @param {string} kind @param {number} from @param {number} to */
function markIn(view, kind, from, to) {
  if (to < view.from || from > view.to) return [];
  return [html('span', { class: kind, style: placeIn(view, { from, to }) })];
}

/** @param {Span} view @param {Trigger[]} triggers @param {Note[]} notes */
function eventRows(view, triggers, notes) {
  const pins = triggers.flatMap(({ from_ms, to_ms, time_ms, duration_ms }) => [
    ...markIn(view, 'pinned-range', from_ms, to_ms),
    ...markIn(view, 'trigger', time_ms, time_ms + duration_ms),
  ]);
  const gaps = notes
    .filter(({ duration_ms }) => duration_ms)
    .flatMap(({ at_ms, duration_ms }) => markIn(view, 'gap', at_ms, at_ms + duration_ms));
  return [
    pins.length > 0 && markRow('Triggers, and what they pin', pins),
    gaps.length > 0 && markRow('Not recorded', gaps),
  ];
}

/** @param {Thread & {strip: string}} thread @param {number} columns @param {Report} report */
function threadRow({ name, tid, strip }, columns, report) {
  const states = report.threads.find((each) => each.tid === tid)?.states;
  const times = STATES.map((state) => `${state} ${duration(states?.[state.toLowerCase()] ?? 0)}`);
  const title = `${name}: ${times.join(', ')}`;
  const viewBox = `0 0 ${columns} ${HEIGHT}`;
  const picture = { viewBox, preserveAspectRatio: 'none', role: 'img', 'aria-label': title };
  return html(
    'div',
    { class: 'row thread', title },
    html('div', {}, html('span', { class: 'clip' }, name), html('small', {}, String(tid))),
    svg('svg', picture, ...pathsOf(strip)),
    html('span', {}, duration(states ? states.user + states.kernel : 0)),
  );
}

/**
 * The report is of the window that is picked, and gives the figures beside the strips.
 * @param {Strips} strips @param {Report} report @param {Trigger[]} triggers @param {Note[]} notes
 */
export function showStrips(strips, report, triggers, notes) {
  const view = { from: strips.from_ms, to: strips.to_ms };
  const threads = [...strips.threads].sort((a, b) => a.pid - b.pid || a.tid - b.tid);
  const several = threads.some(({ pid }) => pid !== threads[0].pid);
  const rows = threads.flatMap((thread, at) => [
    several &&
      thread.pid !== threads[at - 1]?.pid &&
      html('div', { class: 'process clip' }, `${thread.process} · pid ${thread.pid}`),
    threadRow(thread, strips.columns, report),
  ]);
  fill(byId('rows'), ruler(view), ...eventRows(view, triggers, notes), ...rows);

  const hidden = strips.thread_count - threads.length;
  say('more-threads', hidden ? `The profile has ${counted(hidden, 'quieter thread')} more.` : '');
  const legend = STATES.map((state) => {
    const key = state.toLowerCase();
    const time = html('span', { class: 'faint' }, duration(report.states[key]));
    return html('li', {}, html('span', { class: `swatch ${key}` }), `${state} `, time);
  });
  fill(byId('legend'), ...legend);
}

export function clearStrips() {
  for (const id of ['rows', 'legend']) fill(byId(id));
  say('more-threads');
}
