// The rows of strips: one for each thread, or where those are too many, one for each program.
import { STATES } from './api.js';
import { byId, fill, html } from './dom.js';
import { counted, duration } from './format.js';
import { placeTabStop } from './roving.js';
import { stripOf } from './strips.js';

/** @import {Lane, Program, Report, States, Strip, Strips} from './api.js' */

/**
 * @typedef {object} Scene
 * @property {Strips} strips
 * @property {Report['threads']} times Of the picked window. A thread that is not here has none.
 * @property {Set<string>} opened The programs whose threads are all shown.
 * @property {number} [thread] The tid that the figures are kept to.
 */

const CROWD = 16; // with more threads than this, they are grouped by program
const PREVIEW = 8; // the busiest threads of a process, which show without asking

/** @param {Report['threads']} threads @returns {States | undefined} */
function sumOf(threads) {
  const keys = STATES.map((state) => state.toLowerCase());
  const sum = (/** @type {string} */ key) => threads.reduce((ms, t) => ms + t.states[key], 0);
  return threads.length ? Object.fromEntries(keys.map((key) => [key, sum(key)])) : undefined;
}

/** @param {Scene} scene @param {Record<string, string>} attributes @param {Element} label
 * @param {Strip & {name: string}} lane @param {States | undefined} states */
function row(scene, attributes, label, lane, states) {
  const times = STATES.map((state) => `${state} ${duration(states?.[state.toLowerCase()] ?? 0)}`);
  const title = states ? `${lane.name}: ${times.join(', ')}` : lane.name;
  const cpu = html('span', {}, states && duration(states.user + states.kernel));
  const strip = stripOf(lane, scene.strips.wait_kinds, title);
  return html('div', { ...attributes, title }, label, strip, cpu);
}

/** @param {Scene} scene @param {Lane} lane @param {string} [kind] */
function threadRow(scene, lane, kind = '') {
  const { times, thread } = scene;
  const { name, process, title, pid, tid } = lane;
  const shown = name === process && tid === pid ? title : name;
  const label = html(
    'button',
    { 'data-thread': String(tid), 'aria-pressed': String(tid === thread) },
    html('span', { class: 'clip' }, shown),
    html('small', {}, String(tid)),
  );
  const classes = `row thread ${kind} ${thread && tid !== thread ? 'left-out' : ''}`;
  const states = times.find((each) => each.tid === tid)?.states;
  const attributes = { class: classes, 'data-key': `thread ${tid}` };
  return row(scene, attributes, label, { ...lane, name: shown }, states);
}

/** @param {Lane} a @param {Lane} b */
const byStart = (a, b) => a.pid - b.pid || a.tid - b.tid;

/** A process with several threads has a heading. @param {Scene} scene */
function plainRows(scene) {
  const lanes = [...scene.strips.threads].sort(byStart);
  const isLoneProcess = lanes.every(({ pid }) => pid === lanes[0].pid);
  return lanes.flatMap((lane, at) => {
    const isFirst = lane.pid !== lanes[at - 1]?.pid;
    const isGrouped = !isLoneProcess && !(isFirst && lane.pid !== lanes[at + 1]?.pid);
    const heading = html('div', { class: 'process clip' }, `${lane.title} · pid ${lane.pid}`);
    return [isGrouped && isFirst && heading, threadRow(scene, lane, isGrouped ? 'member' : '')];
  });
}

/** @param {Scene} scene @param {Program} program */
function programRows(scene, program) {
  const { name, process_count, thread_count } = program;
  const lanes = scene.strips.threads.filter(({ process }) => process === name);
  if (thread_count === 1 && lanes.length) return [threadRow(scene, lanes[0])];

  const isOpen = scene.opened.has(name);
  const [number, noun] = process_count > 1 ? [process_count, 'run'] : [thread_count, 'thread'];
  const toggle = { 'data-program': name, 'aria-expanded': String(isOpen) };
  const label = html(
    'button',
    toggle,
    html('span', { class: 'clip' }, name),
    html('small', {}, counted(number, noun)),
  );
  const states = sumOf(scene.thread ? [] : scene.times.filter(({ process }) => process === name));
  const previewed = process_count === 1 ? PREVIEW : 0;
  const shown = lanes.filter(({ tid }, rank) => isOpen || rank < previewed || tid === scene.thread);
  const hidden = thread_count - shown.length;
  const more = isOpen
    ? html('p', { class: 'more' }, `The profile has ${counted(hidden, 'quieter thread')} more.`)
    : html('button', { class: 'link more', ...toggle }, `Show ${counted(hidden, 'thread')} more`);
  return [
    row(scene, { class: 'row program', 'data-key': `program ${name}` }, label, program, states),
    ...shown.sort(byStart).map((lane) => threadRow(scene, lane, 'member')),
    hidden > 0 && (isOpen || previewed > 0) && more,
  ];
}

/** @param {Scene} scene */
function groupedRows(scene) {
  const { programs, program_count } = scene.strips;
  const hidden = program_count - programs.length;
  const more = `The profile has ${counted(hidden, 'quieter program')} more.`;
  return [
    ...programs.flatMap((program) => programRows(scene, program)),
    hidden > 0 && html('p', { class: 'more' }, more),
  ];
}

/** @param {Scene | null} scene */
export function showLanes(scene) {
  const rowsOf = scene && scene.strips.thread_count > CROWD ? groupedRows : plainRows;
  fill(byId('lanes'), ...(scene ? rowsOf(scene) : []));
  placeTabStop(byId('lanes'));
}
