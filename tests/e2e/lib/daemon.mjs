// Ways to feed a daemon and to look at it: synthetic clients, raw connections, HTTP and /proc.
import { once } from 'node:events';
import { lstatSync, readFileSync, readdirSync } from 'node:fs';
import { request } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { workload } from './build.mjs';
import { until } from './child.mjs';

const flagsOf = (settings) =>
  Object.entries(settings).flatMap(([name, value]) =>
    value === true ? [`--${name}`] : [`--${name}`, value],
  );

/** Starts tests/workloads/synthetic.c, with its options as an object. */
export const spawnSynthetic = (box, settings) =>
  box.spawn(workload('synthetic'), flagsOf(settings));

/** The same to its end, when all is stored: {id, samples, sleeps, sent_ms}. */
export async function synthetic(box, settings = {}, options = {}) {
  return JSON.parse((await box.run(workload('synthetic'), flagsOf(settings), options)).stdout);
}

/** An HTTP request with exactly these headers: {status, headers, body, json()}. */
export async function http(url, { body, ...options } = {}) {
  const sent = request(url, { agent: false, ...options });
  sent.end(body);
  const [response] = await once(sent, 'response');
  sent.on('error', () => {});
  const chunks = [];
  for await (const chunk of response) chunks.push(chunk);
  const bytes = Buffer.concat(chunks);
  const { statusCode: status, headers } = response;
  return { status, headers, body: bytes, json: () => JSON.parse(bytes.toString()) };
}

/** A recording's entry in the daemon's list, or undefined. */
export async function entryOf(daemon, id) {
  return (await http(`${daemon.url}recordings`)).json().find((entry) => entry.id === id);
}

/** Waits until the recording is listed and `test` holds for its entry, and gives that. */
export const untilEntry = (daemon, id, test = () => true) =>
  until(`${test} of recording ${id}`, async () => {
    const entry = await entryOf(daemon, id);
    return entry && test(entry) && entry;
  });

/** The header of a wire record. */
export function wireHeader(size, type, tailOffset = 0) {
  const bytes = Buffer.alloc(8);
  bytes.writeUInt32LE(size, 0);
  bytes.writeUInt16LE(type, 4);
  bytes.writeUInt16LE(tailOffset, 6);
  return bytes;
}

/** A struct wire_hello. */
export function wireHello(id, { role = 1, version = 1 } = {}) {
  const bytes = Buffer.alloc(192);
  wireHeader(bytes.length, 1).copy(bytes);
  bytes.write('PRFD', 8);
  bytes.writeUInt16LE(version, 12);
  bytes.writeUInt16LE(role, 14);
  bytes.write(id, 16, 16);
  bytes.writeBigUInt64LE(process.hrtime.bigint(), 32);
  bytes.writeBigUInt64LE(BigInt(Date.now()) * 1_000_000n, 40);
  bytes.writeUInt32LE(process.pid, 48);
  bytes.writeBigUInt64LE(1_000_000n, 56);
  bytes.write('raw', 64);
  return bytes;
}

/** A socket to the sandbox's daemon that has sent these buffers. `hungUp` settles when it closes. */
export async function rawClient(box, ...buffers) {
  const socket = connect(box.socket);
  box.defer(() => socket.destroy());
  await once(socket, 'connect');
  socket.hungUp = new Promise((resolve) => socket.on('close', resolve));
  socket.on('error', () => {}).resume();
  if (buffers.length) socket.write(Buffer.concat(buffers));
  return socket;
}

/** Calls `visit(path, stats)` for the folder and all below it, which may be changing. */
export function walk(path, visit) {
  try {
    const stats = lstatSync(path);
    visit(path, stats);
    if (stats.isDirectory()) for (const name of readdirSync(path)) walk(join(path, name), visit);
  } catch (error) {
    if (error.code !== 'ENOENT') throw error;
  }
}

/** As `du` counts. */
export function diskBytes(folder) {
  let bytes = 0;
  walk(folder, (_, stats) => (bytes += stats.blocks * 512));
  return bytes;
}

/** A figure of /proc/PID/status, such as 'VmRSS' in KiB. */
export function statusOf(pid, name) {
  const text = readFileSync(`/proc/${pid}/status`, 'utf8');
  return Number(text.match(new RegExp(`^${name}:\\s+(\\d+)`, 'm'))[1]);
}

export const descriptorCount = (pid) => readdirSync(`/proc/${pid}/fd`).length;

/** Empty once its process has gone. */
function read(path) {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

export const isRunning = (pid) => /\) [^Z] /.test(read(`/proc/${pid}/stat`));

/** The pids of the processes that answer a daemon's slow requests. */
export function workersOf(pid) {
  return readdirSync(`/proc/${pid}/task`)
    .flatMap((tid) => read(`/proc/${pid}/task/${tid}/children`).match(/\d+/g) ?? [])
    .filter((child) => read(`/proc/${child}/comm`) === 'profd-worker\n')
    .map(Number);
}

/** Summed over its threads: {cpuMs, turns}, where a turn is one time on a core. */
export function scheduling(pid) {
  const sums = { cpuMs: 0, turns: 0 };
  for (const tid of readdirSync(`/proc/${pid}/task`)) {
    const [ns, , turns] = readFileSync(`/proc/${pid}/task/${tid}/schedstat`, 'utf8').split(' ');
    sums.cpuMs += ns / 1e6;
    sums.turns += Number(turns);
  }
  return sums;
}
