// Picks a window of time on the strips, by pointer or by keyboard.
import { byId } from './dom.js';
import { moment } from './format.js';
import { placeIn } from './marks.js';

/** @import {Span} from './api.js' */

const DRAG_PIXELS = 4; // less is a click
const KEY_STEPS = 50;

export class Brush {
  /** The time that the strips show. @type {Span | null} */
  #view = null;
  /** @type {Span | null} */
  #picked = null;
  /** Where a drag began. @type {{x: number, ms: number} | null} */
  #anchor = null;
  #area = byId('brush');

  /** @param {(span: Span | null, isSmallStep?: boolean) => void} onPick
   * @param {() => void} onEnter */
  constructor(onPick, onEnter) {
    const area = this.#area;
    area.addEventListener('pointerdown', (event) => {
      if (event.button !== 0 || !this.#view) return;
      this.#anchor = { x: event.clientX, ms: this.#timeAt(event, this.#view) };
      area.setPointerCapture(event.pointerId);
    });
    area.addEventListener('pointermove', (event) => this.#follow(event));
    area.addEventListener('pointerleave', () => (byId('cursor').hidden = true));
    area.addEventListener('pointerup', (event) => {
      if (!this.#anchor) return;
      const span = this.#dragged(event);
      this.#anchor = null;
      onPick(span);
    });
    area.addEventListener('pointercancel', () => {
      this.#anchor = null;
      this.#draw(this.#picked);
    });
    area.addEventListener('keydown', (event) => {
      if (!this.#view || event.ctrlKey || event.altKey || event.metaKey) return;
      if (event.key === 'Enter') onEnter();
      else if (event.key === 'Escape') onPick(null);
      else if (/^Arrow(Left|Right)$/.test(event.key))
        onPick(this.#stepped(event, this.#view), this.#picked !== null);
      else return;
      event.preventDefault();
    });
  }

  get dragging() {
    return this.#anchor !== null;
  }

  /** @param {Span | null} view @param {Span | null} picked */
  show(view, picked) {
    this.#view = view;
    this.#picked = picked;
    if (!this.dragging) this.#draw(picked);
  }

  /** @param {Span | null} span */
  #draw(span) {
    byId('selection').hidden = !(span && this.#view);
    if (span && this.#view) byId('selection').setAttribute('style', placeIn(this.#view, span));
  }

  /** @param {PointerEvent} event @param {Span} view */
  #timeAt(event, { from, to }) {
    const { left, width } = this.#area.getBoundingClientRect();
    return from + (to - from) * Math.min(1, Math.max(0, (event.clientX - left) / width));
  }

  /** @param {PointerEvent} event */
  #dragged(event) {
    const anchor = this.#anchor;
    if (!anchor || !this.#view || Math.abs(event.clientX - anchor.x) < DRAG_PIXELS) return null;
    const ms = this.#timeAt(event, this.#view);
    return { from: Math.min(ms, anchor.ms), to: Math.max(ms, anchor.ms) };
  }

  /** @param {PointerEvent} event */
  #follow(event) {
    const view = this.#view;
    if (!view) return;
    const ms = this.#timeAt(event, view);
    const cursor = byId('cursor');
    cursor.hidden = false;
    cursor.setAttribute('style', placeIn(view, { from: ms, to: ms }));
    cursor.dataset.time = moment(ms, (view.to - view.from) / 200);
    cursor.classList.toggle('late', ms > (view.from + view.to) / 2);
    if (this.dragging) this.#draw(this.#dragged(event));
  }

  /** The first press picks a tenth, at the end that it points away from.
   * @param {KeyboardEvent} event @param {Span} view */
  #stepped({ key, shiftKey }, view) {
    const step = (view.to - view.from) / KEY_STEPS;
    const move = key === 'ArrowLeft' ? -step : step;
    if (!this.#picked) {
      const from = move > 0 ? view.from : view.to - 5 * step;
      return { from, to: from + 5 * step };
    }
    const { from, to } = this.#picked;
    if (shiftKey) return { from, to: Math.max(from + step, Math.min(view.to, to + move)) };
    const shift = Math.max(view.from - from, Math.min(view.to - to, move));
    return { from: from + shift, to: to + shift };
  }
}
