// The daemon's routes (schema/http.md). Paths are relative, so any forwarded port works.

/**
 * @typedef {{from: number, to: number}} Span Milliseconds from the recording's start.
 * @typedef {Record<string, string>} Query
 * @typedef {{version: string, viewer: string, socket: string, preload: string | null,
 *   retain_ms: number, max_disk_bytes: number}} Config
 * @typedef {{reason: string, time_ms: number, duration_ms: number, from_ms: number,
 *   to_ms: number}} Trigger
 * @typedef {{id: string, name: string, pid: number, live: boolean, started_ms: number,
 *   duration_ms: number, kept_from_ms: number, samples: number, lost: number, bytes: number,
 *   rate: number, keep: boolean, pinned: boolean, triggers: Trigger[], losses: string[],
 *   trouble?: string}} Entry
 * @typedef {{pid: number, tid: number, name: string, process: string}} Thread
 * @typedef {{strip: string, waits: string}} Strip
 * @typedef {Thread & Strip & {title: string}} Lane
 * @typedef {Strip & {name: string, process_count: number, thread_count: number}} Program
 * @typedef {{from_ms: number, to_ms: number, columns: number, thread_count: number,
 *   threads: Lane[], program_count: number, programs: Program[], wait_kinds: string[]}} Strips
 * @typedef {Record<string, number>} States Milliseconds by a state's name in lower case.
 * @typedef {{name: string, library: string | null, self_ms: number, total_ms: number}} Cost
 * @typedef {{total_ms: number, longest_ms: number, longest_at_ms: number}} Timed
 * @typedef {{tid: number, name: string, state: string, kind: string | null, ms: number,
 *   where: string}} Activity
 * @typedef {Timed & {state: string, threads: number, where: string}} Sleep
 * @typedef {Sleep & {kind: string, what: string, name: string, peer_was: Activity[],
 *   peer: {pid: number, tid: number | null, name: string} | null}} Wait
 * @typedef {{tid: number, name: string, kind: string, lock: string, holder: number,
 *   holder_name: string, at_ms: number, ms: number, where: string}} Deadlocked
 * @typedef {{pid: number, tid: number, name: string, command: string, at_ms: number, ms: number,
 *   did: Activity[]}} Link
 * @typedef {Timed & {name: string, address: string, waits: number, waiter_where: string,
 *   holders: {tid: number, name: string}[], holder_was: Activity[]}} Lock
 * @typedef {{engine: string, rate_asked_hz: number, rate_reached_hz: number, samples: number,
 *   samples_lost: number, stacks_cut: number, sampled_cpu_ms: number, true_cpu_ms: number,
 *   own_cpu_ms: number, zones_lost: number, gap_ms: number, cpu_explained: number,
 *   wait_explained: number}} Quality
 * @typedef {{at_ms: number, duration_ms: number, text: string}} Note
 * @typedef {{pid: number, name: string, title: string, command: string, ending: string | null,
 *   start_ms: number, wall_ms: number, cpu_ms: number}} Process
 * @typedef {Record<`${'live' | 'peak' | 'allocated'}_${'' | 'error_'}bytes`, number>} HeapFigures
 * @typedef {HeapFigures & {interval_bytes: number, sites: (HeapFigures & {where: string})[]}} Heap
 * @typedef {{pid: number, name: string, start_bytes: number, peak_bytes: number,
 *   peak_at_ms: number, end_bytes: number}} Resident
 * @typedef {{name: string, file: string, hottest_line: number, self_ms: number,
 *   total_ms: number}} ScriptCost
 * @typedef {{duration_ms: number, states: States, threads: (Thread & {states: States})[],
 *   processes: Process[], deadlocks: Deadlocked[][], critical_path: Link[],
 *   functions: {cpu_ms: number, by_self: Cost[]}, locks: Lock[], heap: Heap | null,
 *   memory: {processes: Resident[], growth: {bytes: number, where: string}[]},
 *   script_functions: {cpu_ms: number, by_self: ScriptCost[]},
 *   sleeps: Sleep[], waits: Wait[],
 *   zones: (Timed & {name: string, category: string, count: number})[],
 *   notes: Note[], quality: Quality, warnings: string[], thinned: string | null}} Report
 */

export const STATES = ['User', 'Kernel', 'Preempted', 'Lock', 'Idle'];

/** @param {string} path @param {Query} [query] */
export function urlOf(path, query = {}) {
  const url = new URL(path, location.href);
  url.search = new URLSearchParams(query).toString();
  return url.href;
}

/** @param {Span} span @returns {Query} */
export const spanQuery = ({ from, to }) => ({
  from: `${from.toFixed(3)}ms`,
  to: `${to.toFixed(3)}ms`,
});

/** The daemon is away, as against refusing. */
export class Unreachable extends Error {}

/**
 * A reply that succeeded. Otherwise it throws the daemon's own sentence, or Unreachable.
 * @param {string} url @param {RequestInit} [options]
 */
export async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Unreachable('the daemon does not answer');
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  throw new Error(body?.error ?? `the daemon answered with status ${response.status}`);
}

/** @param {string} path */
export async function getJson(path) {
  return (await request(urlOf(path), { cache: 'no-cache' })).json();
}
