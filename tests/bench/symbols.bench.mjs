// The first profile of a binary with 100,000 symbols and DWARF, beside `perf script` on the same.
import assert from 'node:assert/strict';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadProfile, profdPath, sandbox, share } from '../e2e/lib/index.mjs';

const [UNITS, FUNCTIONS, RUNS] = [100, 1000, 5];
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Every function is run, and has an inlined call, so the samples reach all of the DWARF. */
function unitSource(unit) {
  const name = (index) => `work_${unit}_${index}`;
  return `extern volatile long sink;
static inline __attribute__((always_inline)) void stir(long n) { while (n--) sink += n; }
${times(FUNCTIONS, (index) => `void ${name(index)}(void) { stir(3000); }`).join('\n')}
void unit_${unit}(void) { ${times(FUNCTIONS, (index) => `${name(index)}();`).join(' ')} }`;
}

async function buildLarge(box) {
  const calls = times(UNITS, (unit) => `void unit_${unit}(void); unit_${unit}();`).join('\n');
  const sources = [`volatile long sink; int main(void) { ${calls} }`, ...times(UNITS, unitSource)];
  const files = sources.map((_, index) => `${index}.c`);
  sources.forEach((text, index) => writeFileSync(box.path(files[index]), text));
  await box.run('gcc', ['-g', ...files, '-o', 'large'], { timeoutMs: 900_000 });
}

async function timed(box, command) {
  const { stderr } = await box.run('time', ['-f', '%e %M', ...command], {
    stdio: ['ignore', 'ignore', 'pipe'],
    timeoutMs: 900_000,
  });
  const [seconds, kib] = stderr.trim().split('\n').at(-1).split(' ').map(Number);
  return { seconds, megabytes: (kib * 1024) / 1e6 };
}

function summarize(runs) {
  const seconds = runs.map((run) => run.seconds).sort((a, b) => a - b);
  const [median, megabytes] = [seconds[RUNS >> 1], Math.max(...runs.map((run) => run.megabytes))];
  const text = `${median} s (${seconds[0]} to ${seconds.at(-1)}), ${megabytes.toFixed(0)} MB`;
  return { median, megabytes, text };
}

export default async function () {
  const box = sandbox();
  try {
    await buildLarge(box);
    await box.record(['./large'], ['-r', '10000']);
    // With these the export would not have to read the binary.
    for (const file of readdirSync(box.data, { recursive: true }))
      if (file.endsWith('.names')) rmSync(join(box.data, file));
    const flags = ['-F', '10000', '-e', 'cpu-clock:u', '--user-callchains', '--call-graph', 'dwarf'];
    await box.run('perf', ['record', '-N', ...flags, './large']);

    const [ourRuns, peerRuns] = [[], []];
    for (let run = 0; run < RUNS; run++) {
      ourRuns.push(await timed(box, [profdPath, 'export', '-o', 'large.json']));
      peerRuns.push(await timed(box, ['perf', 'script', '--no-inline']));
    }
    const { samples } = await loadProfile(box.path('large.json'));
    const stacks = samples.filter(({ state }) => state === 'User').map((s) => s.frames.join(';'));
    assert.ok(share(stacks, (stack) => /;main;unit_(\d+);work_\1_\d+;stir$/.test(stack)) > 0.9);

    const [ours, peer] = [summarize(ourRuns), summarize(peerRuns)];
    return [
      {
        measure: 'First profile of a binary with 100,000 symbols and DWARF',
        ours: ours.text,
        peer: `perf script, without inlines: ${peer.text}`,
        target: 'at most 2 s and 300 MB',
        met: ours.median <= 2 && ours.megabytes <= 300,
      },
    ];
  } finally {
    await box.close();
  }
}
