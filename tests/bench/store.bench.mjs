// What the log costs: bytes for each sample of real programs, and time to append and to replay.
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { sandbox, workload } from '../e2e/lib/index.mjs';

const SECONDS = '5';

const SQL = `
  create table t (a integer primary key, b text);
  with recursive c(x) as (select 1 union all select x + 1 from c where x < 300000)
    insert into t select x, hex(randomblob(12)) from c;
  create index by_b on t (b);
  with recursive c(x) as (select 1 union all select x + 1 from c)
    select max((select count(*) from t where b between hex(x) and hex(x + 1) or a = x)) from c;`;

const PYTHON = `
import json, re
data = [{"id": i, "name": "item %d" % i, "tags": list(range(i % 9))} for i in range(2000)]
while True:
    text = json.dumps(data)
    sorted(json.loads(text), key=lambda item: item["name"])
    sum(len(word) for word in re.findall(r"[a-z]+", text))`;

/** Each starts a program that stays busy, and gives the process to record. */
const PROGRAMS = {
  sqlite3: (box) => box.spawn('sqlite3', [':memory:', SQL]),
  python3: (box) => box.spawn('/usr/bin/python3', ['-c', PYTHON]),
  async redis(box) {
    const socket = box.path('redis');
    const server = box.spawn('redis-server', ['--port', 0, '--unixsocket', socket, '--save', '']);
    await server.waitFor(/ready to accept/i);
    box.spawn('redis-benchmark', ['-s', socket, '-l', '-q', '-P', 16, '-r', 1e5, '-t', 'set,get']);
    return server;
  },
};

async function inSandbox(measure) {
  const box = sandbox();
  return measure(box).finally(() => box.close());
}

async function bytesRow(box, name) {
  const { pid } = await PROGRAMS[name](box);
  await box.profd(['attach', '-d', `${SECONDS}s`, '-o', box.path('profile.json'), pid]);
  const [{ id, samples, lost }] = await box.json(['list']);
  assert.ok(samples > 100 && lost === 0, `${name}: ${samples} samples, ${lost} lost`);
  const folder = join(box.data, 'recordings', id);
  const bytes = readdirSync(folder).reduce(
    (sum, file) => sum + statSync(join(folder, file)).size,
    0,
  );
  return {
    measure: `Stored bytes a sample, ${SECONDS} s of ${name} at 1 kHz`,
    ours: (bytes / samples).toFixed(1),
    peer: '',
    target: 'at most 16',
    met: bytes / samples <= 16,
  };
}

async function speedRows(box) {
  mkdirSync(box.data);
  const figures = JSON.parse((await box.run(workload('store_bench'), [box.data])).stdout);
  assert.equal(figures.replayed, figures.count);
  return [
    ['Appending a 30-frame sample to the log', figures.append_ns, 1000],
    ['Appending a zone to the log', figures.zone_ns, 1000],
    ['Replaying a sample from the log', figures.replay_ns, 150],
  ].map(([measure, ns, limit]) => ({
    measure,
    ours: `${ns.toFixed(0)} ns`,
    peer: '',
    target: `at most ${limit} ns`,
    met: ns <= limit,
  }));
}

export default async function () {
  const rows = [];
  for (const name of Object.keys(PROGRAMS))
    rows.push(await inSandbox((box) => bytesRow(box, name)));
  return [...rows, ...(await inSandbox(speedRows))];
}
