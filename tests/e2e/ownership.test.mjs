// profd deletes and overwrites only what it made.
import assert from 'node:assert/strict';
import {
  copyFileSync, existsSync, mkdirSync, readFileSync, readdirSync, rmSync, symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { synthetic } from './lib/daemon.mjs';
import { sandbox, until, workload } from './lib/index.mjs';

const namesIn = (...path) => readdirSync(join(...path)).sort();

/** Files that look more and more like kept binaries, given the name of a real one. */
function plantBinaries(folder, kept) {
  const names = ['app', 'build.sh', 'cafe', 'deadbeef'.repeat(5), 'face.origin', `${kept}.txt`];
  for (const name of names) writeFileSync(join(folder, name), 'mine', { mode: 0o600 });
  const copies = [`${kept}.backup`, '0123456789abcdef'.repeat(2)];
  for (const name of copies) copyFileSync(join(folder, kept), join(folder, name));
  symlinkSync('app', join(folder, 'bead.origin'));
  mkdirSync(join(folder, 'abcd'));
  return [...names, ...copies, 'bead.origin', 'abcd'].sort();
}

for (const by of ['rm', 'retention'])
  test(`${by} deletes a recording and its binaries, and no file beside them`, async (t) => {
    const box = sandbox(t);
    const daemon = await box.daemon();
    await synthetic(box, { id: 'old', age: 7200 });
    await daemon.stop();
    const [binaries, recordings] = ['binaries', 'recordings'].map((name) => join(box.data, name));
    const [kept] = namesIn(binaries);
    const foreign = plantBinaries(binaries, kept);
    rmSync(join(binaries, `${kept}.origin`));
    writeFileSync(join(binaries, `${kept}.profd-draft-a1B2c3`), 'half', { mode: 0o600 });
    mkdirSync(join(recordings, 'notes'));
    const notes = ['old/meta.json.backup', 'old/why.log', 'notes/meta.json'];
    for (const name of notes) writeFileSync(join(recordings, name), '{}');

    const before = namesIn(binaries);
    await box.profd(['rm', 'notes'], { status: 1 });
    assert.deepEqual(namesIn(binaries), before);
    if (by === 'rm') await box.profd(['rm', 'old']);
    else {
      const limited = await box.daemon(['--retain', '1h']);
      await until('the binaries to go', () => !existsSync(join(binaries, kept)));
      await limited.stop();
    }
    assert.deepEqual(namesIn(binaries), foreign);
    assert.deepEqual(namesIn(recordings, 'old'), ['meta.json.backup', 'why.log']);
    assert.deepEqual(namesIn(recordings, 'notes'), ['meta.json']);
    assert.deepEqual(await box.json(['list']), []);
  });

test("a `token` or a `port` in the data folder that is not profd's stays as it is", async (t) => {
  const box = sandbox(t);
  mkdirSync(box.data);
  for (const name of ['token', 'port']) writeFileSync(join(box.data, name), '1 of mine');
  await box.daemon();
  for (const name of ['token', 'port'])
    assert.equal(readFileSync(join(box.data, name), 'utf8'), '1 of mine');
});

test('-o overwrites neither the command nor a program, and takes no option for a name', async (t) => {
  const box = sandbox(t);
  copyFileSync(workload('split'), box.path('split'));
  symlinkSync('split', box.path('alias'));
  writeFileSync(box.path('job.sh'), 'touch started');
  const before = namesIn(box.dir);
  for (const [args, expected] of [
    [['record', '-o', 'split', './split', '1'], /part of the command/],
    [['record', '-o', 'alias', './split', '1'], /part of the command/],
    [['record', '-o', 'job.sh', 'sh', './job.sh'], /part of the command/],
    [['record', '-o', 'split', 'sh', '-c', './split 1'], /the program split/],
    [['export', '-o', 'split'], /the program split/],
    [['record', '-o', '--locks', '--', 'true'], /--locks looks like an option/],
    [['record', '-o', '--', 'true'], /-- looks like an option/],
    [['export', '--output', '--sources'], /write \.\/--sources/],
  ])
    assert.match((await box.profd(args, { status: 2 })).stderr, expected);
  assert.deepEqual(namesIn(box.dir), before);
  assert.ok(readFileSync(box.path('split')).equals(readFileSync(workload('split'))));

  for (let i = 0; i < 2; i++) await box.profd(['record', '--output=-x', 'true']);
  assert.ok(existsSync(box.path('-x')));
});
