// One recording's view: which time it shows, which window is picked, and loading both.
import { getJson, spanQuery } from './api.js';
import { Brush } from './brush.js';
import { byId, fill, html, say } from './dom.js';
import { duration, moment } from './format.js';
import { showHeader, showLinks, watchMenu } from './header.js';
import { showPanels } from './panels.js';
import { clearStrips, showStrips } from './strips.js';

/** @import {Config, Entry, Query, Report, Span, Strips} from './api.js' */

/** By the value of `last`. */
const RANGES = {
  '': 'the whole recording',
  '1h': 'the last hour',
  '5m': 'the last 5 minutes',
  '1m': 'the last minute',
  '10s': 'the last 10 seconds',
};
const LONG_MS = 600_000; // a longer recording opens on its last 5 minutes
const SHORTEST_MS = 0.01;
const REST = 10; // after a reload, a live view rests this many times as long, to spare the daemon
const TOP = '10';

export class RecordingView {
  /** @type {Entry | null} */
  #entry = null;
  /** What the strips show: a key of RANGES, or a span that was zoomed to. @type {string | Span} */
  #range = '';
  /** @type {Span | null} */
  #picked = null;
  /** Of the range. @type {{strips: Strips, report: Report, entry: Entry} | null} */
  #shown = null;
  /** Of the picked window. @type {Report | null} */
  #report = null;
  /** @type {AbortController | null} */
  #loading = null;
  #restUntil = 0;
  #brush = new Brush(
    (span) => this.#pick(span),
    () => byId('open').click(),
  );
  #config;
  #onChange;

  /** @param {Config} config @param {() => void} onChange After a pin or a delete. */
  constructor(config, onChange) {
    this.#config = config;
    this.#onChange = onChange;
    watchMenu();
    const range = /** @type {HTMLSelectElement} */ (byId('range'));
    range.onchange = () => this.#setRange(range.value, null);
    byId('zoom').onclick = () => {
      if (this.#picked) this.#setRange(this.#picked, null);
      byId('brush').focus();
    };
    byId('clear').onclick = () => {
      this.#pick(null);
      byId('brush').focus();
    };
    byId('panels').onclick = ({ target }) => {
      const { from, to } = /** @type {HTMLElement} */ (target).dataset;
      if (from && to) this.#reveal({ from: Number(from), to: Number(to) });
    };
  }

  /** Call it with each new listing. @param {Entry} entry */
  update(entry) {
    const isOther = entry.id !== this.#entry?.id;
    this.#entry = entry;
    showHeader(entry, this.#onChange);
    if (isOther) {
      clearStrips();
      showPanels(entry, null);
      this.#setRange(entry.duration_ms - entry.kept_from_ms > LONG_MS ? '5m' : '', null);
    } else if (this.#isDue(entry)) {
      this.#load(true);
    } else {
      this.#draw();
    }
  }

  /** The strips hold still while a window is picked on them. @param {Entry} entry */
  #isDue(entry) {
    if (this.#loading || this.#brush.dragging || Date.now() < this.#restUntil) return false;
    const before = this.#shown?.entry;
    if (!before) return true;
    const grew = entry.duration_ms !== before.duration_ms || entry.live !== before.live;
    return grew && !this.#picked && typeof this.#range === 'string';
  }

  /** @param {string | Span} range @param {Span | null} picked */
  #setRange(range, picked) {
    this.#range = range;
    this.#shown = null;
    const options = Object.entries(RANGES).map(([value, text]) => html('option', { value }, text));
    if (typeof range !== 'string') options.push(html('option', { disabled: '' }, nameSpan(range)));
    const at = typeof range === 'string' ? Object.keys(RANGES).indexOf(range) : options.length - 1;
    options[at].setAttribute('selected', '');
    byId('range').replaceChildren(...options);
    this.#pick(picked);
  }

  /** Picks a span, and zooms to it if it is outside the strips or too small to see.
   * @param {Span} span */
  #reveal(span) {
    if (!this.#entry) return;
    const { duration_ms: end } = this.#entry;
    const within = (/** @type {number} */ margin) => ({
      from: Math.max(0, span.from - margin),
      to: Math.min(end, span.to + margin),
    });
    const { from, to } = within(0);
    const view = this.#view;
    if (view && from >= view.from && to <= view.to && to - from > (view.to - view.from) / 100)
      this.#pick({ from, to });
    else this.#setRange(within(to - from), { from, to });
    byId('brush').focus();
  }

  /** @param {Span | null} span */
  #pick(span) {
    this.#picked = span && span.to - span.from >= SHORTEST_MS ? span : null;
    this.#report = null;
    byId('panels').setAttribute('aria-busy', 'true');
    this.#draw();
    this.#load(!this.#shown);
  }

  get #view() {
    return this.#shown && { from: this.#shown.strips.from_ms, to: this.#shown.strips.to_ms };
  }

  /** @returns {Query} */
  get #rangeQuery() {
    if (typeof this.#range !== 'string') return spanQuery(this.#range);
    return this.#range ? { last: this.#range } : {};
  }

  /** @param {boolean} withRange */
  async #load(withRange) {
    const entry = this.#entry;
    if (!entry) return;
    this.#loading?.abort();
    const { signal } = (this.#loading = new AbortController());
    const began = Date.now();
    const get = (/** @type {string} */ route, /** @type {Query} */ query) =>
      getJson(`recordings/${entry.id}/${route}`, query, signal);
    try {
      if (withRange) {
        const columns = String(Math.max(50, Math.min(1000, byId('brush').clientWidth >> 1)));
        const strips = await get('strips', { ...this.#rangeQuery, columns });
        const span = spanQuery({ from: strips.from_ms, to: strips.to_ms });
        const whole = this.#range === '' && !entry.live;
        const report = await get('report', { ...(whole ? {} : span), top: TOP });
        this.#shown = { strips, report, entry };
      }
      if (this.#picked)
        this.#report = await get('report', { ...spanQuery(this.#picked), top: TOP });
      say('problem');
    } catch (error) {
      if (signal.aborted) return;
      const isStarting = entry.live && !entry.samples;
      say('problem', isStarting ? '' : /** @type {Error} */ (error).message);
      if (!this.#shown) clearStrips();
      showPanels(entry, null);
    }
    this.#loading = null;
    this.#restUntil = Date.now() + REST * (Date.now() - began);
    byId('panels').removeAttribute('aria-busy');
    this.#draw();
  }

  #draw() {
    const entry = this.#entry;
    if (!entry) return;
    const picked = this.#picked;
    const span = picked ?? (typeof this.#range === 'string' ? null : this.#range);
    const what = span ? duration(span.to - span.from) : this.#range && `the last ${this.#range}`;
    showLinks(this.#config, entry.id, span ? spanQuery(span) : this.#rangeQuery, what);
    fill(byId('window'), picked && nameSpan(picked));
    for (const id of ['zoom', 'clear']) byId(id).toggleAttribute('disabled', !picked);
    this.#brush.show(this.#view, picked);

    const report = picked ? this.#report : this.#shown?.report;
    if (!this.#shown || !report) return;
    showStrips(this.#shown.strips, report, entry.triggers, this.#shown.report.notes);
    showPanels(entry, report);
  }
}

/** @param {Span} span */
function nameSpan({ from, to }) {
  const step = (to - from) / 20;
  return `${moment(from, step)} to ${moment(to, step)}`;
}
