// Draws what lies above the strips: the legend, a ruler, and the rows of triggers and gaps.
import { STATES } from './api.js';
import { byId, fill, html } from './dom.js';
import { duration, moment } from './format.js';

/** @import {Note, Span, States, Trigger} from './api.js' */

/** A CSS position for a part of the view. @param {Span} view @param {Span} part */
export function placeIn(view, part) {
  const at = (/** @type {number} */ ms) =>
    Math.min(100, Math.max(0, (100 * (ms - view.from)) / (view.to - view.from)));
  return `left:${at(part.from)}%;width:${at(part.to) - at(part.from)}%`;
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

/** @param {Span | null} view @param {Trigger[]} triggers @param {Note[]} notes */
export function showMarks(view, triggers, notes) {
  fill(byId('marks'), ...(view ? [ruler(view), ...eventRows(view, triggers, notes)] : []));
}

/** @param {States | undefined} states @param {{tone: string, words: string}[]} tones Of Idle. */
export function showLegend(states, tones) {
  const legend = STATES.map((state) => {
    const key = state.toLowerCase();
    const time = states && html('span', { class: 'faint' }, duration(states[key]));
    return html('li', {}, html('span', { class: `swatch ${key}` }), `${state} `, time);
  });
  const kinds = tones.map(({ tone, words }) =>
    html('li', { class: 'faint' }, html('span', { class: `swatch ${tone}` }), words),
  );
  fill(byId('legend'), ...legend, ...kinds);
}
