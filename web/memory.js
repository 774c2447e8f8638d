// Where memory went: the heap by site, and what resident memory grew under.
import { aside, line, tableCard } from './cards.js';
import { html } from './dom.js';
import { bytes } from './format.js';

/** @import {HeapFigures, Report} from './api.js' */

const SITES_SHOWN = 6;
const ANSWERS = /** @type {const} */ (['live', 'peak', 'allocated']);

/** @param {HeapFigures} figures */
const cellsOf = (figures) =>
  ANSWERS.map((answer) => {
    const [size, error] = [figures[`${answer}_bytes`], figures[`${answer}_error_bytes`]];
    return html('span', { title: `± ${bytes(error)}, one standard error` }, size ? bytes(size) : '0');
  });

/** The sites that hold the largest part of any of the three totals. @param {Report} report */
export function heapCard({ heap }) {
  if (!heap) return undefined;
  const shareOf = (/** @type {HeapFigures} */ site) =>
    Math.max(...ANSWERS.map((answer) => site[`${answer}_bytes`] / heap[`${answer}_bytes`] || 0));
  const largest = [...heap.sites].sort((a, b) => shareOf(b) - shareOf(a)).slice(0, SITES_SHOWN);
  const rows = heap.sites
    .filter((site) => largest.includes(site))
    .map((site) => [line(html('code', {}, site.where)), ...cellsOf(site)]);
  const method = heap.interval_bytes > 1 && `from a sample in ${bytes(heap.interval_bytes)}`;
  rows.push([line('All', aside(method || null)), ...cellsOf(heap)]);
  return tableCard('Heap', ['Site', 'Live', 'At peak', 'Allocated'], rows);
}
