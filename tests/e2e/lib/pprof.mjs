// Reads pprof's profile.proto, and holds it to the rules of the servers that scrape it.
import assert from 'node:assert/strict';
import { gunzipSync } from 'node:zlib';

function readVarint(bytes, cursor) {
  let value = 0;
  for (let scale = 1; ; scale *= 128) {
    assert.ok(cursor.at < bytes.length, 'a number runs past the end');
    const byte = bytes[cursor.at++];
    value += (byte & 127) * scale;
    if (byte < 128) return value;
  }
}

/** A function from a field's number to all of its values. */
function readMessage(bytes) {
  const fields = [];
  for (const cursor = { at: 0 }; cursor.at < bytes.length; ) {
    const tag = readVarint(bytes, cursor);
    const value = readVarint(bytes, cursor);
    (fields[tag >> 3] ??= []).push(tag & 7 ? bytes.subarray(cursor.at, (cursor.at += value)) : value);
  }
  return (number) => fields[number] ?? [];
}

function readPacked([bytes = []]) {
  const numbers = [];
  for (const cursor = { at: 0 }; cursor.at < bytes.length; ) numbers.push(readVarint(bytes, cursor));
  return numbers;
}

/** Fails on a string or an id that is not there, and on ids that do not run from 1 in order. */
export function readPprof(gzipped) {
  const bytes = gunzipSync(gzipped);
  const profile = readMessage(bytes);
  const strings = profile(6).map((each) => new TextDecoder('utf-8', { fatal: true }).decode(each));
  const at = (list, index, what) => list[index] ?? assert.fail(`there is no ${what} ${index}`);
  const text = ([index = 0]) => at(strings, index, 'string');
  const table = (field, read) =>
    profile(field).map(readMessage).map((entry, index) => {
      assert.deepEqual(entry(1), [index + 1], `the ids of field ${field} skip`);
      return read(entry);
    });
  const type = (entry) => ({ name: text(entry(1)), unit: text(entry(2)) });

  assert.equal(strings[0], '');
  const mappings = table(3, (entry) => ({ file: text(entry(5)), buildId: text(entry(6)) }));
  const functions = table(5, (entry) => ({ name: text(entry(2)), file: text(entry(4)) }));
  const locations = table(4, (entry) => ({
    mapping: entry(2).map((id) => at(mappings, id - 1, 'mapping'))[0],
    names: entry(4).map((line) => at(functions, readMessage(line)(1)[0] - 1, 'function').name),
  }));
  const samples = profile(2).map(readMessage).map((entry) => ({
    names: readPacked(entry(1)).flatMap((id) => at(locations, id - 1, 'location').names),
    values: readPacked(entry(2)),
    labels: entry(3).map(readMessage).map((label) => [text(label(1)), text(label(2)) || label(3)[0]]),
  }));
  return {
    size: bytes.length,
    types: profile(1).map(readMessage).map(type),
    periodType: profile(11).map(readMessage).map(type)[0],
    startMs: profile(9).map((ns) => ns / 1e6)[0],
    durationMs: profile(10).map((ns) => ns / 1e6)[0],
    comments: profile(13).map((index) => text([index])),
    mappings,
    samples,
  };
}

/** What Parca, and Pyroscope with its default limits, ask beyond that. docs/remote.md lists it. */
export function assertServersAccept({ size, types, periodType, startMs, samples }) {
  assert.ok(size < 2 << 20, `${size} bytes`);
  assert.ok(samples.length <= 16000, `${samples.length} samples`);
  assert.ok(periodType && types.length > 0);
  for (const { name } of types) assert.match(name, /^\w+$/);
  if (startMs) assert.ok(startMs > Date.now() - 3600e3 && startMs < Date.now() + 600e3);
  for (const { values, labels } of samples) {
    assert.equal(values.length, types.length);
    assert.ok(labels.length <= 30 && new Map(labels).size === labels.length);
    for (const [key, value] of labels) assert.ok(/^\w+$/.test(key) && Buffer.byteLength(`${value}`) <= 2048);
  }
}

/** Of the first sample type, by function: {self, total}, each a Map to a share from 0 to 1. */
export function sharesOf({ samples }) {
  const whole = samples.reduce((sum, { values }) => sum + values[0], 0);
  const [self, total] = [new Map(), new Map()];
  const add = (map, name, value) => map.set(name, (map.get(name) ?? 0) + value / whole);
  for (const { names, values } of samples) {
    add(self, names[0], values[0]);
    for (const name of new Set(names)) add(total, name, values[0]);
  }
  return { self, total };
}

/** The greatest difference between two of those Maps. */
export const greatestDifference = (a, b) =>
  Math.max(...[...a.keys(), ...b.keys()].map((name) => Math.abs((a.get(name) ?? 0) - (b.get(name) ?? 0))));
