// The time and memory that exports take, beside the time that Node needs just to parse the result.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { http, spawnSynthetic, synthetic, untilEntry } from '../e2e/lib/daemon.mjs';
import { profdPath, sandbox, workload } from '../e2e/lib/index.mjs';

const ROUNDS = 5;
const MILLION = 1_000_000;

const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];
const spread = (values) =>
  `${median(values).toFixed(2)} s (${Math.min(...values).toFixed(2)} to ${Math.max(...values).toFixed(2)})`;

async function timed(job) {
  const start = performance.now();
  const result = await job();
  return { seconds: (performance.now() - start) / 1000, result };
}

/** One `profd export`: {seconds, megabytes, file}. */
async function runExport(box, id, format) {
  const [file, usage] = [box.path(`${format}.gz`), box.path('usage')];
  const args = ['-o', usage, '-f', '%M', profdPath, 'export', id, '--format', format, '-o', file];
  const { seconds } = await timed(() => box.run('time', args));
  return { seconds, megabytes: (Number(readFileSync(usage, 'utf8')) * 1024) / 1e6, file };
}

const rowCount = ({ threads }) =>
  threads.reduce((sum, { samples }) => sum + (samples.data ?? samples.stack).length, 0);

async function fileRow(box, format) {
  const [ours, parsing, megabytes] = [[], [], []];
  for (let round = 0; round < ROUNDS; round++) {
    const run = await runExport(box, 'million', format);
    const parsed = await timed(() => JSON.parse(gunzipSync(readFileSync(run.file))));
    assert.equal(rowCount(parsed.result), MILLION);
    ours.push(run.seconds);
    megabytes.push(run.megabytes);
    parsing.push(parsed.seconds);
  }
  return {
    measure: `Export of a million samples, ${format}, gzipped`,
    ours: `${spread(ours)}, ${Math.max(...megabytes).toFixed(0)} MB`,
    peer: `Node parses it in ${spread(parsing)}`,
    target: 'at most 1 s and 150 MB',
    met: median(ours) <= 1 && Math.max(...megabytes) <= 150,
  };
}

async function reloadRow(url) {
  const [ours, parsing] = [[], []];
  const plain = (await http(url)).body;
  for (let round = 0; round < ROUNDS; round++) {
    const { seconds, result } = await timed(() =>
      http(url, { headers: { 'accept-encoding': 'gzip, zstd' } }),
    );
    assert.equal(result.headers['content-encoding'], 'zstd');
    ours.push(seconds);
    const parsed = await timed(() => JSON.parse(plain));
    assert.equal(rowCount(parsed.result), MILLION);
    parsing.push(parsed.seconds);
  }
  return {
    measure: 'Reloading a live link after a million samples',
    ours: spread(ours),
    peer: `Node parses it in ${spread(parsing)}`,
    target: 'at most 0.5 s',
    met: median(ours) <= 0.5,
  };
}

async function boundedRow(box, id, measure, check) {
  const { seconds, megabytes, file } = await runExport(box, id, 'gecko');
  assert.match(JSON.parse(gunzipSync(readFileSync(file))).meta.profd.thinned, /thinned evenly/);
  check(await box.json(['report', id]));
  return {
    measure,
    ours: `${seconds.toFixed(1)} s, ${megabytes.toFixed(0)} MB`,
    peer: '',
    target: 'at most 400 MB',
    met: megabytes <= 400,
  };
}

export default async function exportRows() {
  const box = sandbox();
  try {
    const daemon = await box.daemon();
    spawnSynthetic(box, { id: 'million', threads: 8, samples: MILLION, hold: true });
    const live = await untilEntry(daemon, 'million', ({ samples }) => samples >= MILLION);
    const rows = [];
    await synthetic(box, { id: 'hour', threads: 64, seconds: 3600, busy: 2 });
    rows.push(await fileRow(box, 'gecko'), await fileRow(box, 'processed'));
    rows.push(await reloadRow(live.profile_url));
    rows.push(
      await boundedRow(box, 'hour', 'Export of an hour of 64 threads at 1 kHz', ({ states }) =>
        assert.ok(Math.abs(states.user / (64 * 72_000) - 1) < 0.01),
      ),
    );
    await box.profd(['record', '--', workload('answers'), 'flood']);
    const [{ id }] = await box.json(['list']);
    rows.push(
      await boundedRow(box, id, 'Export of ten million zones, each with its own message', (report) =>
        assert.ok(10 * MILLION - report.zones[0].count <= report.quality.zones_lost),
      ),
    );
    return rows;
  } finally {
    await box.close();
  }
}
