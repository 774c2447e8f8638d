// The one check of a Gecko profile's shape and indices, which every loaded profile passes through.
import assert from 'node:assert/strict';

/** A table's rows as objects. A row may stop early, and the rest is then null. */
export function rowsOf({ schema, data }) {
  const columns = Object.entries(schema);
  return data.map((row) => {
    const object = {};
    for (const [name, at] of columns) object[name] = row[at] ?? null;
    return object;
  });
}

function checkIndex(index, count, what) {
  if (!(Number.isInteger(index) && index >= 0 && index < count))
    assert.fail(`${what} is ${index}, and there are ${count}`);
}

function checkTables(thread, meta) {
  for (const text of thread.stringTable) assert.equal(typeof text, 'string');
  for (const { location, category } of rowsOf(thread.frameTable)) {
    checkIndex(location, thread.stringTable.length, "a frame's location");
    if (category !== null) checkIndex(category, meta.categories.length, "a frame's category");
  }
  rowsOf(thread.stackTable).forEach(({ prefix, frame }, index) => {
    checkIndex(frame, thread.frameTable.data.length, "a stack's frame");
    if (prefix !== null) checkIndex(prefix, index, "a stack's prefix");
  });
}

function checkSamples(table, thread) {
  let previous = -Infinity;
  for (const { stack, time, threadCPUDelta } of rowsOf(table)) {
    if (stack !== null) checkIndex(stack, thread.stackTable.data.length, "a sample's stack");
    if (!(Number.isFinite(time) && time >= previous))
      assert.fail(`a sample at ${time} follows one at ${previous}`);
    if (threadCPUDelta < 0) assert.fail(`threadCPUDelta is ${threadCPUDelta}`);
    previous = time;
  }
}

function checkMarkers(thread, meta) {
  const types = new Set(meta.markerSchema.map(({ name }) => name));
  for (const { name, startTime, endTime, phase, category, data } of rowsOf(thread.markers)) {
    checkIndex(name, thread.stringTable.length, "a marker's name");
    checkIndex(phase, 4, "a marker's phase");
    checkIndex(category, meta.categories.length, "a marker's category");
    if (phase !== 3) assert.ok(Number.isFinite(startTime), 'a marker has no start');
    if (phase === 1) assert.ok(endTime >= startTime, 'a marker ends before it starts');
    if (data) assert.ok(types.has(data.type), `no marker schema for ${data.type}`);
    if (data?.stack) checkSamples(data.stack.samples, thread);
  }
}

function checkLibraries(libs) {
  libs.forEach((lib, index) => {
    assert.ok(lib.start < lib.end && lib.breakpadId, `bad library ${JSON.stringify(lib)}`);
    assert.ok(!index || libs[index - 1].end <= lib.start, 'libraries overlap, or are not sorted');
  });
}

export function validateGecko(profile) {
  const { meta } = profile;
  assert.ok(meta.version <= 36 && meta.interval > 0, 'bad meta');
  const processes = [profile, ...profile.processes];
  const threadCount = processes.reduce((sum, { threads }) => sum + threads.length, 0);
  assert.ok(threadCount > 0, 'the viewer refuses a profile with no threads');
  for (const process of processes) {
    assert.ok(process === profile || !process.processes.length, 'the viewer drops grandchildren');
    checkLibraries(process.libs);
    for (const thread of process.threads) {
      assert.ok('eventDelay' in thread.samples.schema, 'the viewer needs an eventDelay column');
      assert.ok(!('threadCPUDelta' in thread.samples.schema) || meta.sampleUnits, 'no sampleUnits');
      checkTables(thread, meta);
      checkSamples(thread.samples, thread);
      checkMarkers(thread, meta);
    }
  }
}
