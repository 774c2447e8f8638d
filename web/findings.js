// What the first screen says: the command, what went wrong, and what took longest.
import { aside, eventButton, line, meter, tableCard } from './cards.js';
import { byId, fill, html, say } from './dom.js';
import { capitalized, duration, percent } from './format.js';
import { heapCard } from './memory.js';
import { activityWords, deadlockNotice } from './waits.js';

/** @import {Deadlocked, Entry, Process, Report} from './api.js' */
/** @import {Child} from './dom.js' */

const COMMANDS_SHOWN = 6;
const LINKS_SHOWN = 4;
const DEADLOCKS_SHOWN = 3;
const NOTABLE_SHARE = 0.01; // of the critical path
const OTHERS_SHARE = 0.1;

/** @param {Entry} entry @param {Report | null} report @param {Process} [main] */
function warningsOf(entry, report, main) {
  const isUsual = /^(exited with status 0|ended)\b/.test(main?.ending ?? 'ended');
  const sentences = [entry.trouble, ...entry.losses, report?.thinned, ...(report?.warnings ?? [])];
  return [
    !isUsual && `${main?.name} ${main?.ending}.`,
    ...[...new Set(sentences)].map((text) => text && capitalized(text)),
  ].map((text) => text && html('p', { class: 'notice' }, text));
}

/** Those that only wait for their children, as `make` and `sh` do, use no CPU and rank low.
 * @param {Report} report */
function commandsCard({ processes }) {
  if (processes.length < 3) return undefined;
  const ranked = processes.filter(({ pid }) => pid).sort((a, b) => b.cpu_ms - a.cpu_ms);
  const rows = ranked
    .slice(0, COMMANDS_SHOWN)
    .map(({ title, command, cpu_ms, start_ms, wall_ms }) => [
      meter(cpu_ms, ranked[0].cpu_ms, title, aside(command)),
      duration(cpu_ms),
      eventButton(duration(wall_ms), start_ms, wall_ms),
    ]);
  return tableCard('Top commands', ['Command', 'CPU time', 'Length'], rows);
}

/** @param {{ms: number}[]} links */
const sumOf = (links) => links.reduce((sum, { ms }) => sum + ms, 0);

/** Its longest links, in order of time. One thread that has nearly all of it says nothing.
 * @param {Report} report */
function criticalPathCard({ critical_path: links, processes }) {
  const whole = sumOf(links);
  const notable = links.filter(({ tid, ms }) => tid && ms > whole * NOTABLE_SHARE);
  const shown = notable.sort((a, b) => b.ms - a.ms).slice(0, LINKS_SHOWN);
  const others = notable.filter(({ tid }) => tid !== shown[0].tid);
  if (sumOf(others) <= whole * OTHERS_SHARE) return undefined;
  /** @type {Child[][]} */
  const rows = links
    .filter((link) => shown.includes(link))
    .flatMap(({ tid, name, at_ms, ms, did: [mostly] }) => {
      const title = processes.find(({ pid }) => pid === tid)?.title ?? name;
      const row = [meter(ms, whole, title), percent(ms, whole), eventButton(duration(ms), at_ms, ms)];
      return [row, [mostly && line(aside(`Mostly ${activityWords(mostly)}`))]];
    });
  const rest = whole - sumOf(shown);
  if (rest > whole * NOTABLE_SHARE)
    rows.push([aside('Shorter links'), percent(rest, whole), duration(rest)]);
  return tableCard('Critical path', ['Command or thread', 'Share', 'Time'], rows);
}

/** @param {Deadlocked[][]} cycles */
function deadlocksOf(cycles) {
  const more = cycles.length - DEADLOCKS_SHOWN;
  return [
    ...cycles.slice(0, DEADLOCKS_SHOWN).map(deadlockNotice),
    more > 0 && html('p', { class: 'notice bad' }, `profd report lists ${more} more.`),
  ];
}

/** Notices are of all that the strips show, so that a pick does not move the strips.
 * @param {Entry} entry @param {Report | null} overview @param {Report | null} report */
export function showFindings(entry, overview, report) {
  const main = overview?.processes.find(({ pid }) => pid === entry.pid);
  const deadlocks = deadlocksOf(overview?.deadlocks ?? []);
  fill(byId('warnings'), ...deadlocks, ...warningsOf(entry, overview, main));
  const cards = [heapCard, commandsCard, criticalPathCard];
  fill(byId('leading'), ...cards.map((make) => report && make(report)));
}

/** @param {Entry} entry @param {Report | null} report Of all that the strips show. */
export function showCommand(entry, report) {
  const command = report?.processes.find(({ pid }) => pid === entry.pid)?.command;
  say('command', command);
  byId('command').title = command ?? '';
}
