// A flame graph of folded stacks, callers above what they call, coloured by state.
import { STATES } from './api.js';
import { byId, fill, html, onClick } from './dom.js';
import { duration, percent } from './format.js';
import { placeTabStop, watchArrows } from './roving.js';

/** @typedef {{name: string, counts: number[], calls: Map<string, Call>}} Call Counts by state. */

const IDLE = STATES.indexOf('Idle');
const NARROWEST = 0.002; // of the width
const DEEPEST = 200;
const START_UP = /^(_start|__libc_start_(call_)?main\w*|_*clone3?|start_thread)$/;

/** @param {string} name @returns {Call} */
const callNamed = (name) => ({ name, counts: STATES.map(() => 0), calls: new Map() });

/** Each line is "thread;State;root;...;leaf count". @param {string} folded */
export function parseFolded(folded) {
  const root = callNamed('all');
  for (const [, stack, count] of folded.matchAll(/^([^\n]*) (\d+)$/gm)) {
    const [thread, stateName, ...frames] = stack.split(';');
    const state = STATES.indexOf(stateName);
    while (frames.length > 1 && START_UP.test(frames[0])) frames.shift();
    let call = root;
    root.counts[state] += Number(count);
    for (const name of [thread, ...frames.slice(0, DEEPEST)]) {
      const next = call.calls.get(name) ?? callNamed(name);
      call.calls.set(name, next);
      call = next;
      call.counts[state] += Number(count);
    }
  }
  return root;
}

/** Bands from the left, as wide as the states' shares. @param {number[]} counts */
function bandsOf(counts) {
  const total = counts.reduce((a, b) => a + b);
  let sum = 0;
  const stops = counts.flatMap((count, state) =>
    count ? [`var(--pale-${STATES[state].toLowerCase()}) 0 ${percent((sum += count), total)}`] : [],
  );
  return `linear-gradient(90deg,${stops})`;
}

export class FlameGraph {
  /** @type {Call | null} */
  #root = null;
  #withIdle = false;
  #intervalMs = 1;
  /** The names down to the call that fills the width. @type {string[]} */
  #zoom = [];
  /** The path of each box that is drawn. @type {string[][]} */
  #paths = [];
  #area = byId('flame');

  constructor() {
    watchArrows(this.#area);
    onClick(this.#area, 'box', ({ box }) => this.#zoomTo(this.#paths[Number(box)]));
    this.#area.addEventListener('keydown', ({ key }) => key === 'Escape' && this.#zoomTo([]));
  }

  /** @param {Call | null} root @param {boolean} withIdle @param {number} intervalMs */
  show(root, withIdle, intervalMs) {
    if (root === this.#root && withIdle === this.#withIdle) return;
    this.#root = root;
    this.#withIdle = withIdle;
    this.#intervalMs = intervalMs;
    this.#zoomTo(root ? this.#zoom : []);
  }

  /** @param {Call} call */
  #countsOf = ({ counts }) => (this.#withIdle ? counts : counts.slice(0, IDLE));

  /** @param {Call | undefined} call */
  #weigh = (call) => (call ? this.#countsOf(call).reduce((a, b) => a + b) : 0);

  /** @param {string[]} zoom */
  #zoomTo(zoom) {
    const root = this.#root;
    this.#zoom = zoom;
    this.#paths = [];
    const boxes = root && this.#weigh(root) ? this.#boxesOf(root, [], 0, 1) : [];
    const depth = this.#paths.reduce((most, { length }) => Math.max(most, length + 1), 0);
    const none = root && html('p', { class: 'faint' }, 'No thread ran in this window.');
    fill(this.#area, depth ? html('div', { style: `--depth:${depth}` }, ...boxes) : none);
    placeTabStop(this.#area);
  }

  /** Its own box, and then those of its calls, widest first.
   * @param {Call} call @param {string[]} path @param {number} left @param {number} width
   * @returns {HTMLElement[]} */
  #boxesOf(call, path, left, width) {
    const boxes = [this.#boxOf(call, path, left, width)];
    const isOnWay = path.every((name, depth) => name === this.#zoom[depth]);
    const zoomed = isOnWay ? call.calls.get(this.#zoom[path.length]) : undefined;
    if (zoomed && this.#weigh(zoomed))
      return boxes.concat(this.#boxesOf(zoomed, [...path, zoomed.name], left, width));

    for (const next of [...call.calls.values()].sort((a, b) => this.#weigh(b) - this.#weigh(a))) {
      const part = (width * this.#weigh(next)) / this.#weigh(call);
      if (part < NARROWEST) break;
      boxes.push(...this.#boxesOf(next, [...path, next.name], left, part));
      left += part;
    }
    return boxes;
  }

  /** @param {Call} call @param {string[]} path @param {number} left @param {number} width */
  #boxOf(call, path, left, width) {
    const counts = this.#countsOf(call);
    const times = counts.flatMap((count, state) =>
      count ? [`${STATES[state]} ${duration(count * this.#intervalMs)}`] : [],
    );
    const share = percent(this.#weigh(call), this.#weigh(this.#root ?? call));
    const place = `left:${100 * left}%;width:${100 * width}%;--level:${path.length}`;
    const attributes = {
      'data-key': `/${path.join(';')}`,
      'data-box': String(this.#paths.push(path) - 1),
      title: `${call.name}\n${share}: ${times.join(', ')}`,
      style: `${place};background-image:${bandsOf(counts)}`,
    };
    return html('button', attributes, call.name);
  }
}
