// The parts that cards and their tables are made of.
import { html } from './dom.js';
import { duration, moment, percent } from './format.js';

/** @import {Timed} from './api.js' */
/** @import {Child} from './dom.js' */

/** @param {string} title @param {Child} content */
export const card = (title, content) =>
  html(
    'section',
    { class: 'card', 'aria-label': title, 'data-key': title },
    html('h2', {}, title),
    content,
  );

/** With no rows it says `whenEmpty`, or is left out. A row of one cell adds to the row above.
 * @param {string} title @param {string[]} heads @param {Child[][]} rows
 * @param {string} [whenEmpty] */
export function tableCard(title, heads, rows, whenEmpty) {
  if (!rows.length) return whenEmpty && card(title, html('p', { class: 'faint' }, whenEmpty));
  const head = html('tr', {}, ...heads.map((text) => html('th', { scope: 'col' }, text)));
  const wide = { class: 'detail', colspan: String(heads.length) };
  const body = rows.map((row) =>
    html('tr', {}, ...row.map((cell) => html('td', row.length > 1 ? {} : wide, cell))),
  );
  return card(title, html('table', {}, html('thead', {}, head), html('tbody', {}, ...body)));
}

/** One line that may be cut, and is whole in its tooltip. @param {Child[]} children */
export function line(...children) {
  const element = html('div', { class: 'clip' }, ...children);
  element.title = element.textContent ?? '';
  return element;
}

/** @param {string | null} text */
export const aside = (text) => text && html('small', {}, ` ${text}`);

/** @param {number} ms */
export const when = (ms) => moment(ms, ms < 3_600_000 ? 100 : 1000);

/** A button that picks a window; the recording's view listens for it.
 * @param {string} text @param {number} from @param {number} to @param {string} title */
export function pickButton(text, from, to, title) {
  const span = { 'data-from': String(from), 'data-to': String(to) };
  return html('button', { class: 'link', title, ...span }, text);
}

/** Picks an event, with as much time again around it.
 * @param {string} text @param {number} at @param {number} length @param {number} [leastMargin] */
export function eventButton(text, at, length, leastMargin = 1) {
  const margin = Math.max(length / 2, leastMargin);
  return pickButton(text, at - margin, at + length + margin, 'Pick this moment');
}

/** @param {Timed} timed */
export const longest = ({ longest_ms: length, longest_at_ms: at }) =>
  eventButton(duration(length), at, length);

/** A line over a bar as long as its share.
 * @param {number} part @param {number} whole @param {Child[]} children */
export function meter(part, whole, ...children) {
  const element = line(...children);
  element.classList.add('meter');
  element.style.setProperty('--share', percent(part, whole));
  return element;
}
