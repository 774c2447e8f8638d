// What sampling the heap costs malloc and a compiler, and the daemon's memory over a day of it.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { reportOf, serve } from '../e2e/heap/helpers.mjs';
import { statusOf } from '../e2e/lib/daemon.mjs';
import { library, profdPath, workload } from '../e2e/lib/index.mjs';
import { inSandbox, interleave, median, run, sideBySide, spread, timer } from './measure.mjs';

const recorded = (...flags) => [profdPath, 'record', '--no-serve', ...flags, '--'];
const JEMALLOC = 'LD_PRELOAD=libjemalloc.so.2';
const ratios = (values, bases) => values.map((value, round) => value / bases[round]);

async function checkSamples(box) {
  const { heap } = await reportOf(box);
  assert.ok(heap.samples > 100 && !heap.samples_lost && !heap.frees_lost, JSON.stringify(heap.processes));
}

async function mallocRow() {
  const pair = (words, count = 3e6) => async (box) => {
    const { stdout } = await run(box, [...words, workload('heap_bench'), count]);
    if (words.includes('--heap')) await checkSamples(box);
    return Number(stdout.match(/^[\d.]+$/m)[0]);
  };
  const ns = await interleave(7, {
    bare: pair([]),
    ours: pair(recorded('--heap')),
    heaptrack: pair(['heaptrack', '-o', 'tracked'], 2e5),
    jemalloc: pair(['env', JEMALLOC]),
    profiling: pair(['env', JEMALLOC, 'MALLOC_CONF=prof:true']),
    overJemalloc: pair(['env', JEMALLOC, ...recorded('--heap')]),
  });
  const times = (name, base) => spread(ratios(ns[name], ns[base]), 'x', 2);
  return {
    measure: `A malloc and a free under --heap, over glibc's ${median(ns.bare).toFixed(1)} ns`,
    ours: times('ours', 'bare'),
    peer: `heaptrack ${times('heaptrack', 'bare')}; over jemalloc's ${median(ns.jemalloc).toFixed(1)} ns, its own profiler ${times('profiling', 'jemalloc')} and profd ${times('overJemalloc', 'jemalloc')}`,
    target: 'at most 1.3x',
    met: median(ratios(ns.ours, ns.bare)) <= 1.3,
  };
}

async function compilerRow() {
  const compile = (words) => async (box) => {
    const [timed, times] = timer(box, 'compiler');
    writeFileSync(box.path('match.cpp'), '#include <regex>\nbool f(const char *s) { return std::regex_match(s, std::regex(s)); }\n');
    await run(box, [...words, 'taskset', '-c', '0', ...timed, 'g++', '-O1', '-c', 'match.cpp']);
    if (words.includes('--heap')) await checkSamples(box);
    return times().cpu;
  };
  // All on one CPU, so that they meet the same speed.
  const ms = await sideBySide(7, { bare: compile([]), without: compile(recorded()), ours: compile(recorded('--heap')) });
  const added = (name, base) => ratios(ms[name], ms[base]).map((ratio) => 100 * (ratio - 1));
  return {
    measure: 'CPU time that --heap adds to a recorded g++',
    ours: spread(added('ours', 'without'), '%'),
    peer: `with the sampling of time, over a bare g++: ${spread(added('ours', 'bare'), '%')}`,
    target: 'at most 2%',
    met: median(added('ours', 'without')) <= 2,
  };
}

/** 100 MB a second gives 200 samples a second. Here each allocation is one, with no time between. */
async function dayRow(box) {
  const daemon = await box.daemon(['--retain', '10s']);
  const child = await serve(box, { LD_PRELOAD: library('libprofd-preload.so'), PROFD_HEAP: '1' });
  const mebibytes = [];
  for (let hour = 0; hour < 24; hour++) {
    for (let tenth = 0; tenth < 10; tenth++) await child.order(`w ${200 * 360}`);
    mebibytes.push(statusOf(daemon.pid, 'RssAnon') / 1024);
  }
  const { heap } = await reportOf(box);
  assert.ok(heap.samples > 17e6 && !heap.samples_lost && !heap.frees_lost);
  const [early, late] = [Math.max(...mebibytes.slice(0, 6)), Math.max(...mebibytes.slice(18))];
  return {
    measure: "The daemon's memory after a day's 17 million heap samples, with 10,000 live",
    ours: `${late.toFixed(1)} MiB`,
    peer: `after a quarter of them: ${early.toFixed(1)} MiB`,
    target: 'flat, within a tenth',
    met: late <= 1.1 * early,
  };
}

export default async function* bench() {
  yield await mallocRow();
  yield await compilerRow();
  yield await inSandbox(dayRow);
}
