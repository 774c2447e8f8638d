// Reads the viewer's processed format into plain threads, samples and markers, as gecko.mjs does.
import assert from 'node:assert/strict';
import { http } from './daemon.mjs';
import { parseViewerLink } from './viewer.mjs';

/** A stack's frames as {name, state}, root first. */
function framesOf({ meta, shared }, stack) {
  const { stackTable, frameTable, funcTable, stringArray } = shared;
  const frames = [];
  for (let at = stack; at !== null; ) {
    const frame = stackTable.frame[at];
    const name = stringArray[funcTable.name[frameTable.func[frame]]];
    frames.unshift({ name, state: meta.categories[frameTable.category[frame]].name });
    at = stackTable.prefixOffset[at] ? at - stackTable.prefixOffset[at] : null;
  }
  return frames;
}

function readThread(json, { name, tid, samples, markers }, index) {
  let time = 0;
  return {
    name,
    tid: Number(tid),
    isVisible: json.meta.initialVisibleThreads.includes(index),
    isSelected: json.meta.initialSelectedThreads.includes(index),
    samples: samples.stack.map((stack, row) => {
      const frames = framesOf(json, stack);
      return {
        time: (time += samples.timeDeltas[row]),
        weight: samples.weight[row],
        cpuDelta: samples.threadCPUDelta?.[row],
        state: frames.at(-1)?.state,
        frames: frames.map(({ name }) => name),
        colors: frames.map(({ state }) => state),
      };
    }),
    markers: markers.name.map((text, row) => ({
      name: json.shared.stringArray[text],
      start: markers.startTime[row],
      end: markers.endTime[row],
      data: markers.data[row],
    })),
  };
}

/** {json, threads, samples}. A sample's `colors` are the states of its frames. */
export function readProcessed(text) {
  const json = JSON.parse(text);
  assert.ok(json.meta.preprocessedProfileVersion, 'it is not in the processed format');
  const threads = json.threads.map((thread, index) => readThread(json, thread, index));
  return { json, threads, samples: threads.flatMap(({ samples }) => samples) };
}

/** What the viewer's own page gets when it follows this link. */
export async function followLink(link) {
  const headers = { Origin: new URL(link).origin };
  return readProcessed((await http(parseViewerLink(link).profileUrl, { headers })).body);
}
