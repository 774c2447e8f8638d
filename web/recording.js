// One recording's view: loads what the address asks for, and draws it.
import { go, here } from './address.js';
import { Unreachable, spanQuery, urlOf } from './api.js';
import { Brush } from './brush.js';
import { byId, fill, html, onClick, say } from './dom.js';
import { showCommand, showFindings } from './findings.js';
import { FlameGraph, parseFolded } from './flame.js';
import { capitalized, duration, spanName } from './format.js';
import { showHeader, showLinks, watchMenu } from './header.js';
import { showLanes } from './lanes.js';
import { Loader } from './loader.js';
import { showLegend, showMarks } from './marks.js';
import { showPanels } from './panels.js';
import { watchArrows } from './roving.js';
import { tonesIn } from './strips.js';

/** @import {Place} from './address.js' */
/** @import {Config, Entry, Query, Report, Span, Strips} from './api.js' */

const RANGES = new Map([
  ['all', 'the whole recording'],
  ['1h', 'the last hour'],
  ['5m', 'the last 5 minutes'],
  ['1m', 'the last minute'],
  ['10s', 'the last 10 seconds'],
]);
const LONG_MS = 600_000; // a longer recording opens on its last 5 minutes
const TOP = '10';
const ALL_THREADS = '1000'; // as many as the daemon gives

/** @param {string | Span} range @returns {Query} */
function rangeQuery(range) {
  if (typeof range !== 'string') return spanQuery(range);
  return range === 'all' ? {} : { last: range };
}

/** @param {string | Span} range */
function showRange(range) {
  const names = new Map(RANGES);
  const value = typeof range === 'string' ? range : '';
  if (!names.has(value))
    names.set(value, typeof range === 'string' ? `the last ${range}` : spanName(range));
  const select = /** @type {HTMLSelectElement} */ (byId('range'));
  fill(select, ...[...names].map(([value, text]) => html('option', { value }, text)));
  if (select.value !== value) select.value = value;
}

/** Idle time would bury the work, unless there is hardly any. @param {Report} report */
const isMostlyIdle = ({ states: { user, kernel, preempted, lock }, duration_ms }) =>
  user + kernel + preempted + lock < duration_ms / 20;

export class RecordingView {
  /** @type {Entry | null} */
  #entry = null;
  /** As it was when the strips were asked for. @type {Entry | null} */
  #entryDrawn = null;
  #defaultRange = 'all';
  #columns = '';
  /** @type {Set<string>} */
  #opened = new Set();
  #update = () => this.#entry && this.#load(this.#entry, here());
  /** @type {Loader<Strips>} */
  #strips = new Loader((response) => response.json(), this.#update);
  /** Of all that the strips show. @type {Loader<Report>} */
  #overview = new Loader((response) => response.json(), this.#update);
  /** Of the picked window and thread, if there is either. @type {Loader<Report>} */
  #detail = new Loader((response) => response.json(), this.#update);
  #stacks = new Loader(async (response) => parseFolded(await response.text()), this.#update);
  #loaders = [this.#strips, this.#overview, this.#detail, this.#stacks];
  #flame = new FlameGraph();
  #brush = new Brush(
    (span, isSmallStep) => go({ picked: span ?? undefined }, isSmallStep),
    () => byId('open').click(),
  );
  #config;
  #onChange;

  /** @param {Config} config @param {() => void} onChange After a pin or a delete. */
  constructor(config, onChange) {
    this.#config = config;
    this.#onChange = onChange;
    watchMenu();
    watchArrows(byId('lanes'));
    const range = /** @type {HTMLSelectElement} */ (byId('range'));
    range.onchange = () => go({ show: range.value, picked: undefined });
    const idle = /** @type {HTMLInputElement} */ (byId('idle'));
    idle.onchange = () => go({ idle: idle.checked }, true);
    byId('zoom').onclick = () => this.#goFromStrips({ show: here().picked, picked: undefined });
    byId('clear').onclick = () => this.#goFromStrips({ picked: undefined });
    byId('all-threads').onclick = () => this.#goFromStrips({ thread: undefined });

    const article = byId('recording');
    onClick(article, 'from', ({ from, to }) =>
      this.#goFromStrips(this.#revealing({ from: Number(from), to: Number(to) })),
    );
    onClick(article, 'thread', ({ thread }) =>
      go({ thread: Number(thread) === here().thread ? undefined : Number(thread) }),
    );
    onClick(article, 'program', ({ program = '' }) => {
      if (!this.#opened.delete(program)) this.#opened.add(program);
      this.#update();
    });
  }

  /** Call it with each new listing, and each new address. @param {Entry} entry */
  show(entry) {
    if (entry.id !== this.#entry?.id) {
      for (const loader of this.#loaders) loader.forget();
      this.#opened.clear();
      this.#entryDrawn = entry;
      this.#defaultRange = entry.duration_ms - entry.kept_from_ms > LONG_MS ? '5m' : 'all';
      this.#columns = String(Math.max(50, Math.min(1000, byId('brush').clientWidth >> 1)));
      say('failure');
    }
    this.#entry = entry;
    showHeader(entry, this.#onChange);
    this.#update();
  }

  /** Call it whenever the daemon has answered. The strips hold still while a window is picked. */
  keepUp() {
    for (const loader of this.#loaders) loader.retry();
    const { picked, show } = here();
    const [now, before] = [this.#entry, this.#entryDrawn];
    const grew = now?.duration_ms !== before?.duration_ms || now?.live !== before?.live;
    const isStill = picked || typeof show === 'object' || this.#brush.dragging;
    if (!grew || isStill || !this.#loaders.every(({ isRested }) => isRested)) return;
    this.#entryDrawn = now;
    this.#strips.reload();
  }

  /** @param {Partial<Place>} change */
  #goFromStrips(change) {
    go(change);
    byId('brush').focus();
  }

  get #view() {
    const strips = this.#strips.latest;
    return strips && { from: strips.from_ms, to: strips.to_ms };
  }

  /** Picks a span, and zooms to it if it is outside the strips or too small to see.
   * @param {Span} span @returns {Partial<Place>} */
  #revealing(span) {
    const within = (/** @type {number} */ margin) => ({
      from: Math.max(0, span.from - margin),
      to: Math.min(this.#entry?.duration_ms ?? 0, span.to + margin),
    });
    const picked = within(0);
    const { from, to } = picked;
    const view = this.#view;
    const fits = view && from >= view.from && to <= view.to;
    return fits && to - from > (view.to - view.from) / 100
      ? { picked }
      : { picked, show: within(to - from) };
  }

  /** @param {Entry} entry @param {Place} place */
  #load(entry, place) {
    if (place.id !== entry.id) return;
    const { picked, thread, show: range = this.#defaultRange } = place;
    const url = (/** @type {string} */ route, /** @type {Query | null} */ query) =>
      query ? urlOf(`recordings/${entry.id}/${route}`, query) : '';
    const threads = this.#opened.size > 0 && { threads: ALL_THREADS };
    this.#strips.want(url('strips', { ...rangeQuery(range), columns: this.#columns, ...threads }));

    const view = this.#strips.value && this.#view;
    // "The last minute" has moved on since this address was made.
    if (view && picked && typeof range === 'string' && picked.to <= view.from)
      return go(this.#revealing(picked), true);
    // The figures of a growing recording must be of just the time that the strips show.
    const shown = this.#entryDrawn?.live ? view && spanQuery(view) : rangeQuery(range);
    const span = picked ? spanQuery(picked) : shown;
    const filter = thread && { thread: String(thread) };
    const kept = span && { ...span, ...filter };
    this.#overview.want(url('report', shown && { ...shown, top: TOP }));
    this.#detail.want(url('report', kept && (picked || thread) ? { ...kept, top: TOP } : null));
    this.#stacks.want(url('profile', kept && { ...kept, format: 'folded' }));

    this.#drawControls(entry, place, range);
    this.#drawFigures(entry, place);
  }

  /** @param {Entry} entry @param {Place} place @param {string | Span} range */
  #drawControls(entry, { picked, thread }, range) {
    const span = picked ?? range;
    const last = span === 'all' ? '' : `the last ${span}`;
    const what = typeof span === 'string' ? last : duration(span.to - span.from);
    const name = this.#overview.latest?.threads.find(({ tid }) => tid === thread)?.name ?? thread;
    const query = { ...rangeQuery(span), ...(thread && { thread: String(thread) }) };
    showLinks(this.#config, entry.id, query, [what, name].filter(Boolean).join(' of '));
    showRange(range);
    say('all-threads', thread ? `Only ${name} ✕` : '');
    fill(byId('window'), picked && spanName(picked));
    for (const id of ['zoom', 'clear']) byId(id).toggleAttribute('disabled', !picked);
    this.#brush.show(this.#view, picked ?? null);
  }

  /** Those of the window before stay, dimmed, only while the new ones are on their way.
   * @param {Entry} entry @param {Place} place */
  #drawFigures(entry, { picked, thread, idle }) {
    const error = this.#loaders.find((loader) => loader.error)?.error;
    const isExpected = error instanceof Unreachable || (entry.live && !entry.samples);
    say('problem', error && !isExpected ? capitalized(error.message) : '');

    const overview = this.#overview.latest;
    const source = picked || thread ? this.#detail : this.#overview;
    const report = source.error ? null : (source.latest ?? overview);
    const isBusy = !error && !(source.value && this.#stacks.value);
    byId('recording').setAttribute('aria-busy', String(isBusy && (!entry.live || !!picked)));

    const strips = this.#strips.latest;
    const times = (picked ? report : overview)?.threads ?? [];
    showCommand(entry, overview);
    showLegend(report?.states, strips ? tonesIn(strips) : []);
    showMarks(this.#view, entry.triggers, overview?.notes ?? []);
    showLanes(strips && { strips, times, thread, opened: this.#opened });
    showFindings(entry, overview, report);
    showPanels(entry, report);

    const withIdle = idle ?? (report !== null && isMostlyIdle(report));
    /** @type {HTMLInputElement} */ (byId('idle')).checked = withIdle;
    byId('flame-card').hidden = !report;
    this.#flame.show(this.#stacks.latest, withIdle, 1000 / entry.rate);
  }
}
