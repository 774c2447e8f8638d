// Draws one strip: the shares of the states over time.
import { STATES } from './api.js';
import { svg } from './dom.js';

const HEIGHT = 9; // a strip's digits are ninths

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

/** @param {string} strip @param {string} label */
export function stripOf(strip, label) {
  const viewBox = `0 0 ${strip.length / STATES.length} ${HEIGHT}`;
  const picture = { viewBox, preserveAspectRatio: 'none', role: 'img', 'aria-label': label };
  return svg('svg', picture, ...pathsOf(strip));
}
