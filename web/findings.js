// What the first screen says: the command, what went wrong, and the commands that took longest.
import { aside, eventButton, meter, tableCard } from './cards.js';
import { byId, fill, html, say } from './dom.js';
import { capitalized, duration } from './format.js';

/** @import {Entry, Process, Report} from './api.js' */

const COMMANDS_SHOWN = 6;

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

/** @param {Entry} entry @param {Report | null} report */
export function showFindings(entry, report) {
  const main = report?.processes.find(({ pid }) => pid === entry.pid);
  fill(byId('warnings'), ...warningsOf(entry, report, main));
  fill(byId('leading'), report && commandsCard(report));
}

/** @param {Entry} entry @param {Report | null} report Of all that the strips show. */
export function showCommand(entry, report) {
  const command = report?.processes.find(({ pid }) => pid === entry.pid)?.command;
  say('command', command);
  byId('command').title = command ?? '';
}
