// Zones, instants and counters reach the profile, however the program comes to be recorded.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { library, profdPath, sandbox, until, workload } from './lib/index.mjs';
import { checkTour, named, only, printed, quality } from './zones/helpers.mjs';

const zones = workload('zones');
const misuse = workload('zones_misuse');

async function finished(box) {
  await until('the end of the recording', async () => (await box.json(['list']))[0]?.live === false);
  return box.export();
}

test('zones join the recording, and load in the viewer', async (t) => {
  const box = sandbox(t);
  const profile = await box.record([zones, 'tour']);
  checkTour(profile, profile.run);

  const viewer = await box.viewer(profile.file);
  await viewer.text('thread', 'select', 't-0');
  assert.match(await viewer.text('thread', 'markers', '--search', 'collect', '--list'), /round 2/);
});

test('time inside the hooks goes to their caller, and they are in no stack', async (t) => {
  const profile = await sandbox(t).record([zones, 'busy']);
  const begun = only(profile, 'first use').start;
  const late = profile.samples.filter(({ state, time }) => state === 'User' && time > begun + 250);
  assert.ok(late.filter(({ frames }) => frames.at(-1) === 'busy').length > 5);
  const hooks = late.flatMap(({ frames }) => frames).filter((name) => /^(profd|trace)_/.test(name));
  assert.deepEqual(hooks, []);
});

for (const [how, program, flags, env] of [
  ['the static library', workload('zones_static'), [], {}],
  ['the preload library beside the static one', workload('zones_static'), ['--locks'], {}],
  ['the timer engine', zones, ['--engine', 'timer'], {}],
  ['the monotonic clock', zones, [], { PROFD_ZONE_CLOCK: 'monotonic' }],
])
  test(`zones arrive with ${how}`, async (t) => {
    const profile = await sandbox(t).record([program, 'tour'], flags, { env });
    checkTour(profile, profile.run);
  });

test('a program that calls profd_start under record gets no second sampler', async (t) => {
  const box = sandbox(t);
  const profile = await box.record([zones, 'started']);
  checkTour(profile, profile.run);
  assert.equal(profile.threads.length, 1);
  assert.equal((await box.json(['list'])).length, 1);
});

test('between profd_start and profd_stop, and only then, zones are recorded', async (t) => {
  const box = sandbox(t);
  await box.run(zones, ['started']);
  await box.daemon();
  const child = await box.run(zones, ['started']);
  const profile = await finished(box);
  checkTour(profile, child);
  assert.deepEqual([...named(profile, 'too early'), ...named(profile, 'too late')], []);
});

test("a preloaded sampler gets a linked program's zones", async (t) => {
  const box = sandbox(t);
  await box.daemon();
  const env = { LD_PRELOAD: library('libprofd-preload.so') };
  const child = await box.run(zones, ['tour'], { env });
  checkTour(await finished(box), child);
});

test('a kill loses no zone, and shows the open one as open', async (t) => {
  const profile = await sandbox(t).record([zones, 'crash'], [], { status: 137 });
  assert.equal(named(profile, 'step').length, 1000);
  const { open, message } = only(profile, 'doomed').data;
  assert.deepEqual([open, message], [true, 'last words']);
});

test('a zone is open in a snapshot, and closed in the next', async (t) => {
  const box = sandbox(t);
  await box.daemon();
  const record = box.spawnProfd(['record', '--', zones, 'open']);
  await record.waitFor(/^open$/m);
  const { data } = await until('the open zone', async () => {
    const [recording] = await box.json(['list']);
    return recording?.samples && named(await box.export(), 'request')[0];
  });
  assert.deepEqual([data.open, data.message], [true, 'still going']);
  record.stdin.end('go\n');
  await record.wait();
  assert.equal(only(await box.export(), 'request').data.open, undefined);
});

test('forked children and the program after an exec have zones of their own', async (t) => {
  const profile = await sandbox(t).record([zones, 'family']);
  const children = profile.threads.filter((thread) => named(thread, 'child').length === 1);
  assert.equal(new Set(children.map(({ pid }) => pid)).size, 3);
  assert.equal(only(profile, 'parent').data.open, true);
  checkTour(profile, profile.run);
});

test('more short threads than there are rings lose no zone', async (t) => {
  const box = sandbox(t);
  await box.record([zones, 'short-threads']);
  const { zones: found } = await box.json(['report']);
  assert.equal(found[0].count, 3000);
});

test('attach gets the zones of a running program, twice, and it goes quiet between', async (t) => {
  const box = sandbox(t);
  const target = box.spawn(workload('zones_static'), ['visited']);
  await target.waitFor(/skipped/);
  for (const visit of [1, 2]) {
    const attach = box.spawnProfd(['attach', '-o', 'visit.json', target.pid]);
    await target.waitFor(new RegExp(`(sent[^]*){${visit}}`));
    await attach.stop();
    await target.waitFor(new RegExp(`(quiet[^]*){${visit}}`));
    const profile = await box.export();
    assert.equal(named(profile, 'visited').length, 100);
    assert.equal(quality(profile).unmatched_ends, 0);
    assert.deepEqual(
      profile.threads.map(({ tid }) => tid),
      [target.pid],
    );
  }
});

test('a thread that leaves itself out is not in the profile', async (t) => {
  const box = sandbox(t);
  await box.daemon();
  const recorded = await box.record([zones, 'skip']);
  await box.run(zones, ['skip-then-start']);
  for (const { threads } of [recorded, await finished(box)])
    assert.deepEqual(
      threads.map(({ isMain }) => isMain),
      [true],
    );
});

test('with the daemon stopped, a full ring drops whole zones and counts them', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  const record = box.spawnProfd(['record', '--', zones, 'flood']);
  await record.waitFor(/ready/);
  daemon.kill('SIGSTOP');
  record.stdin.write('go\n');
  await record.waitFor(/flooded/);
  daemon.kill('SIGCONT');
  record.stdin.end('go\n');
  await record.wait();
  const report = await box.json(['report']);
  const kept = report.zones.reduce((sum, { count }) => sum + count, 0);
  assert.ok(report.quality.zones_lost > 100_000);
  assert.equal(kept + report.quality.zones_lost, 400_001);
  assert.equal(report.quality.unmatched_ends, 0);
});

test('a long zone and a call are triggers, and a flood of calls is held back', async (t) => {
  const box = sandbox(t);
  await box.daemon(['--trigger-zone', '500ms']);
  await box.profd(['record', '--', zones, 'triggers']);
  const reasons = named(await box.export(), 'Trigger').map(({ data }) => data.reason);
  assert.match(reasons[0], /^zone "stall" reached \d+\.\d ms$/);
  assert.equal(reasons[1], 'queue overflow');
  assert.ok(reasons.length <= 12, `${reasons.length} triggers`);
  assert.ok((await box.json(['list']))[0].triggers.length > 0);
});

test('bad values harm neither the host nor the profile', async (t) => {
  const box = sandbox(t);
  await box.run(misuse, ['values']);
  const profile = await box.record([misuse, 'values']);
  assert.equal(only(profile, 'huge').data.message, 'é'.repeat(511));
  only(profile, 'bad \ufffd\ufffd "<b>\x1b[2J');
  assert.equal(only(profile, 'level').data.level, 7);
  assert.equal(only(profile, 'never ended').data.open, true);
  assert.equal(named(profile, 'deep').length, 255);
  assert.deepEqual([quality(profile).zones_lost, quality(profile).unmatched_ends], [45, 1]);
  await box.viewer(profile.file);
});

test('each zone in a signal handler is recorded or counted as lost', async (t) => {
  const profile = await sandbox(t).record([misuse, 'handlers']);
  const { loops, handled } = printed(profile.run);
  assert.equal(named(profile, 'loop').length, loops);
  assert.equal(named(profile, 'handler').length + quality(profile).zones_lost, handled);
});

test("after a thread's first use, the hooks make no system call", async (t) => {
  const profile = await sandbox(t).record([misuse, 'no-system-calls']);
  assert.equal(named(profile, 'sealed').length, 5000);
});

test('a hook is no cancellation point', async (t) => {
  only(await sandbox(t).record([misuse, 'cancel']), 'not cancelled');
});

test('tight limits on file size and address space do not harm the host', async (t) => {
  const box = sandbox(t);
  const limited = (limit) => ['sh', '-c', `ulimit ${limit}; exec "$0" tour`, zones];
  const profile = await box.record(limited('-v 500000'));
  checkTour(profile, profile.run);
  await box.run(profdPath, ['record', '-o', 'small.json', '--', ...limited('-f 100')]);
});

test('zones go on after the daemon has been killed and started again', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  const record = box.spawnProfd(['record', '--', zones, 'visited']);
  await record.waitFor(/sent/);
  await daemon.stop('SIGKILL');
  const before = named(await box.export(), 'waiting').length;
  await box.daemon();
  await until('more zones', async () => named(await box.export(), 'waiting').length > before);
});

test('Python loads the library late, and makes zones through its plain functions', async (t) => {
  const script = `
import ctypes, sys
profd = ctypes.CDLL(sys.argv[1])
profd.profd_zone_begin(b"script", b"python", 0)
profd.profd_zone_text(b"through ctypes")
profd.profd_zone_end()`;
  const profile = await sandbox(t).record(['python3', '-c', script, library('libprofd.so')]);
  assert.equal(only(profile, 'script').data.message, 'through ctypes');
});
