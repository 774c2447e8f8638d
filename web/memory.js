// Where memory went: the heap by site, and what resident memory grew under.
import { aside, eventButton, line, tableCard } from './cards.js';
import { html } from './dom.js';
import { bytes } from './format.js';

/** @import {HeapFigures, Report} from './api.js' */

const SITES_SHOWN = 6;
const PROCESSES_SHOWN = 4;
const GROWTH_SHOWN_BYTES = 4 << 20;
const PEAK_MARGIN_MS = 250;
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

/** @param {Report} report */
export function residentCard({ memory, processes }) {
  const rows = memory.processes.slice(0, PROCESSES_SHOWN).map((each) => {
    const title = processes.find(({ pid }) => pid === each.pid)?.title ?? each.name;
    const peak = eventButton(bytes(each.peak_bytes), each.peak_at_ms, 0, PEAK_MARGIN_MS);
    return [line(title), bytes(each.start_bytes), peak, bytes(each.end_bytes)];
  });
  const growth = memory.growth
    .filter((site) => site.bytes >= GROWTH_SHOWN_BYTES)
    .slice(0, SITES_SHOWN)
    .map((site) => [line(aside(`Grew by about ${bytes(site.bytes)} in ${site.where}`))]);
  return tableCard('Resident memory', ['Process', 'Start', 'Peak', 'End'], [...rows, ...growth]);
}
