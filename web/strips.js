// Draws one strip: the shares of the states over time, with Idle tinted by what it waited for.
import { STATES } from './api.js';
import { svg } from './dom.js';

/** @import {Strip, Strips} from './api.js' */

const HEIGHT = 9; // a strip's digits are ninths
const IDLE = STATES.indexOf('Idle');

/** The other kinds, such as a poll or a condition, are waits for work and stay grey. */
const TONES = [
  { tone: 'on-timer', words: 'timer', kinds: ['timer'] },
  { tone: 'on-io', words: 'I/O', kinds: ['pipe', 'socket', 'file', 'disk'] },
  { tone: 'on-task', words: 'child or join', kinds: ['child', 'join'] },
  { tone: 'stopped', words: 'stopped', kinds: ['stopped'] },
];

/** The CSS class for a kind of wait, if it has one. @param {string} kind */
export const toneOf = (kind) => TONES.find(({ kinds }) => kinds.includes(kind))?.tone;

/** @param {string} letter @param {string[]} kinds */
const kindOf = (letter, kinds) => kinds[letter.charCodeAt(0) - 'a'.charCodeAt(0)];

/** @param {Strips} strips */
export function tonesIn({ threads, programs, wait_kinds }) {
  const letters = new Set([...threads, ...programs].map(({ waits }) => waits).join(''));
  const present = [...letters].map((letter) => toneOf(kindOf(letter, wait_kinds)));
  return TONES.filter(({ tone }) => present.includes(tone));
}

/** Samples are placed only roughly, so a column that is nearly full is drawn full.
 * @param {string} column */
function heightsOf(column) {
  const heights = [...column].map(Number);
  const sum = heights.reduce((a, b) => a + b);
  return sum < HEIGHT - 2 ? heights : heights.map((height) => (height * HEIGHT) / sum);
}

/** One path for each colour, stacked from the bottom. @param {Strip} lane @param {string[]} kinds */
function pathsOf({ strip, waits }, kinds) {
  const columns = strip.match(/\d{5}/g) ?? [];
  /** @type {Map<string, string>} */
  const paths = new Map();
  for (let start = 0, end = 1; start < columns.length; end++) {
    if (columns[end] === columns[start] && waits[end] === waits[start]) continue;
    let floor = HEIGHT;
    heightsOf(columns[start]).forEach((height, state) => {
      if (!height) return;
      const tone = state === IDLE ? toneOf(kindOf(waits[start], kinds)) : undefined;
      const color = tone ?? STATES[state].toLowerCase();
      paths.set(color, `${paths.get(color) ?? ''}M${start} ${floor}H${end}v-${height}H${start}z`);
      floor -= height;
    });
    start = end;
  }
  return [...paths].map(([color, d]) => svg('path', { d, class: color }));
}

/** @param {Strip} lane @param {string[]} kinds The names of its waits. @param {string} label */
export function stripOf(lane, kinds, label) {
  const viewBox = `0 0 ${lane.waits.length} ${HEIGHT}`;
  const picture = { viewBox, preserveAspectRatio: 'none', role: 'img', 'aria-label': label };
  return svg('svg', picture, ...pathsOf(lane, kinds));
}
