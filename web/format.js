// Numbers, times and sizes as a person reads them.

/** @param {number} number */
export const count = (number) => Math.round(number).toLocaleString('en-US');

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;

/** @param {number} number */
const threeDigits = (number) => number.toFixed(number < 9.995 ? 2 : number < 99.95 ? 1 : 0);

/** @param {number} ms */
export function duration(ms) {
  if (ms === 0) return '0';
  if (ms < 1) return `${threeDigits(ms * 1000)} µs`;
  if (ms < 999.5) return `${threeDigits(ms)} ms`;
  if (ms < 120_000) return `${threeDigits(ms / 1000)} s`;
  if (ms < 7_200_000) return `${threeDigits(ms / 60_000)} min`;
  return `${threeDigits(ms / 3_600_000)} h`;
}

/**
 * A time in the recording, with the digits that tell it from one `step` away: 1.25 s or 1:02:03.
 * @param {number} ms @param {number} [step]
 */
export function moment(ms, step = 1) {
  const digits = Math.min(6, Math.max(0, Math.ceil(-Math.log10(step / 1000) - 1e-9)));
  const seconds = Number((ms / 1000).toFixed(digits));
  if (seconds < 60) return `${seconds.toFixed(digits)} s`;
  const rest = (seconds % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, '0');
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, '0')}:${rest}`;
}

/** @param {{from: number, to: number}} span */
export function spanName({ from, to }) {
  const step = (to - from) / 20;
  return `${moment(from, step)} to ${moment(to, step)}`;
}

/** @param {string} text */
export const capitalized = (text) => text.replace(/^./, (first) => first.toUpperCase());

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log2(size || 1) / 10));
  return `${Number(threeDigits(size / 1024 ** power))} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

/** @param {number} part @param {number} whole */
export const percent = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;

/** The time of day, after the date unless that is today. @param {number} ms */
export function clock(ms) {
  const date = new Date(ms);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { dateStyle: today ? undefined : 'medium', timeStyle: 'medium' });
}
