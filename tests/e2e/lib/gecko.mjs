// Reads a Gecko profile into plain threads, samples and markers. Times are in milliseconds.
import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { gunzipSync } from 'node:zlib';
import { rowsOf, validateGecko } from './validate.mjs';

/** 'f (in lib)' and 'f (file:12)' are both 'f'. */
const functionName = (location) => location.replace(/( \(in .*\)| \([^()]*:\d+\))+$/s, '');

/** For each stack: its state, and its frames' names and whole strings, root first. */
function readStacks(thread, categories) {
  const frames = rowsOf(thread.frameTable).map(({ location, category }) => ({
    location: thread.stringTable[location],
    name: functionName(thread.stringTable[location]),
    state: categories[category]?.name,
  }));
  const rows = rowsOf(thread.stackTable);
  const known = new Map([[null, { state: undefined, frames: [], locations: [] }]]);
  return (index) => {
    if (!known.has(index)) {
      const path = [];
      for (let at = index; at !== null; at = rows[at].prefix) path.push(frames[rows[at].frame]);
      path.reverse();
      known.set(index, {
        state: path.at(-1).state,
        frames: path.map(({ name }) => name),
        locations: path.map(({ location }) => location),
      });
    }
    return known.get(index);
  };
}

function readThread(json, categories, offset) {
  const stackAt = readStacks(json, categories);
  const samples = rowsOf(json.samples).map(({ stack, time, threadCPUDelta }) => ({
    time: time + offset,
    cpuDelta: threadCPUDelta,
    ...stackAt(stack),
  }));
  const markers = rowsOf(json.markers).map(({ name, startTime, endTime, phase, ...rest }) => ({
    name: json.stringTable[name],
    start: startTime + offset,
    end: phase === 1 ? endTime + offset : null,
    duration: phase === 1 ? endTime - startTime : null,
    phase,
    category: categories[rest.category].name,
    data: rest.data,
    frames: stackAt(rest.data?.stack ? rowsOf(rest.data.stack.samples)[0].stack : null).frames,
  }));
  const isMain = json.name === 'GeckoMain';
  const name = isMain ? json.processName : json.name;
  const { processName } = json;
  return { name, isMain, processName, pid: +json.pid, tid: +json.tid, samples, markers, json };
}

/**
 * threads: [{name, isMain, processName, pid, tid, samples, markers, json}], of all processes. A main
 *   thread has its process's name.
 * samples: [{time, state, frames, locations, cpuDelta}], with frames as function names, root first.
 * markers: [{name, start, end, duration, phase, category, data, frames}].
 */
export class Profile {
  constructor(json) {
    validateGecko(json);
    this.json = json;
    this.meta = json.meta;
    this.interval = json.meta.interval;
    const processes = [json, ...json.processes];
    this.counters = processes.flatMap(({ counters }) => counters ?? []);
    this.threads = processes.flatMap(({ meta, threads }) =>
      threads.map((each) =>
        readThread(each, json.meta.categories, meta.startTime - json.meta.startTime),
      ),
    );
    this.samples = this.threads.flatMap(({ samples }) => samples);
    this.markers = this.threads.flatMap(({ markers }) => markers);
  }

  /** The one thread with this name, or this tid. */
  thread(key) {
    const found = this.threads.filter(({ name, tid }) => name === key || tid === key);
    const all = this.threads.map(({ name, tid }) => `${name} (${tid})`);
    assert.equal(found.length, 1, `${found.length} threads are ${key}, of ${all.join(', ')}`);
    return found[0];
  }
}

async function download(url) {
  const response = await fetch(url);
  const bytes = Buffer.from(await response.arrayBuffer());
  if (!response.ok) assert.fail(`${url}: ${response.status} ${bytes}`);
  return bytes;
}

/** A checked Profile from a file or a URL, gzipped or not. */
export async function loadProfile(source) {
  const bytes = await (source.startsWith('http://') ? download(source) : readFile(source));
  const plain = bytes[0] === 0x1f ? gunzipSync(bytes) : bytes;
  return new Profile(JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(plain)));
}

/** The part of the items, from 0 to 1, for which `test` holds. There must be some items. */
export function share(items, test) {
  assert.ok(items.length > 0, 'there is nothing to take a share of');
  return items.filter(test).length / items.length;
}
