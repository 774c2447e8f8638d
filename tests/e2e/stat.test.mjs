// Counters per zone, and `profd stat`.
import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { test } from 'node:test';
import { sandbox, workload } from './lib/index.mjs';
import { named, only } from './zones/helpers.mjs';

const zones = workload('zones');

async function stat(box, flags, command) {
  const { stdout } = await box.profd(['stat', '--json', ...flags, '--', ...command]);
  const report = JSON.parse(stdout);
  return { ...report, ...Object.fromEntries(report.zones.map((zone) => [zone.name, zone])) };
}

const within = (value, least, most) => assert.ok(value >= least && value <= most, `${value}`);

/** A machine either counts these, or says that it cannot. */
const countedOrUnavailable = (value) => assert.ok(value === 'unavailable' || value > 0, `${value}`);

test('a zone carries the counters that it asked for, and no others', async (t) => {
  const profile = await sandbox(t).record([zones, 'counted']);
  for (const { data } of named(profile, 'burn')) {
    within(data.cpu_time, 10, 20);
    countedOrUnavailable(data.cycles);
    countedOrUnavailable(data.instructions);
  }
  within(only(profile, 'touch').data.faults, 1000, 1020);
  assert.equal(only(profile, 'touch').data.cpu_time, undefined);
  assert.ok(only(profile, 'nap').data.switches >= 15);
  within(only(profile, 'helped').data.cpu_time, 30, 50);
  assert.equal(only(profile, 'helped').data.scope, 'process');
});

test('stat gives the spread of each zone, and leaves no recording behind', async (t) => {
  const box = sandbox(t);
  const report = await stat(box, ['-n', '3'], [zones, 'counted']);
  const { burn, touch, recursive, warnings } = report;
  assert.deepEqual([report.runs, report.counted_runs], [3, 3]);
  assert.deepEqual(burn.count, { min: 2, median: 2, max: 2 });
  within(burn.total_ns.median, burn.total_ns.min, burn.total_ns.max);
  within(burn.longest_ns.min, 10e6, burn.total_ns.min - 9e6);
  within(burn.cpu_time_ns.median, 20e6, 30e6);
  within(burn.share.median, 0.01, 0.9);
  countedOrUnavailable(burn.cycles.median ?? burn.cycles);
  within(touch.page_faults.median, 1000, 1020);
  assert.equal(touch.cpu_time_ns, undefined);
  assert.equal(recursive.count.median, 10);
  assert.deepEqual(recursive.total_ns, recursive.longest_ns);
  assert.match(warnings.join('\n'), /"nap" was on a CPU for \d+% of its wall time/);
  assert.deepEqual(await box.json(['list']), []);
});

test('runs with and without counters take turns, and their output stays off stdout', async (t) => {
  const box = sandbox(t);
  const script = 'echo $PROFD_COUNTERS >> modes; exec "$0" tour';
  const report = await stat(box, ['-n', '2', '--all-counters'], ['sh', '-c', script, zones]);
  assert.equal(await readFile(box.path('modes'), 'utf8'), 'off\nall\noff\nall\n');
  within(report.outer.cpu_time_ns.median, 60e6, 90e6);
});

test('the table warns of unpaired begins and ends, and keeps names from the terminal', async (t) => {
  const command = ['stat', '-n', '1', '--', workload('zones_misuse'), 'values'];
  const { stdout, stderr } = await sandbox(t).profd(command);
  assert.match(stdout, /minimum +median +maximum/);
  assert.match(stdout, /^deep\n +count +255 +255 +255$/m);
  assert.ok(!stdout.includes('\x1b'));
  assert.match(stderr, /2 begins of "never ended" had no end/);
  assert.match(stderr, /2 ends had no begin/);
  assert.match(stderr, /90 events were dropped/);
});

test('stat says why when there is nothing to show', async (t) => {
  const box = sandbox(t);
  const said = async (args, status) => (await box.profd(['stat', ...args], { status })).stderr;
  assert.match(await said(['-n', '0', '--', 'true'], 2), /runs/);
  assert.match(await said(['--', 'sh', '-c', 'exit 3'], 1), /run 1 of 10 .* status 3/);
  assert.match(await said(['--', 'no-such-program'], 1), /no-such-program/);
  assert.match(await said(['-n', '1', '--', 'true'], 0), /no zones.*--itt/);
});

test('with no zones, stat gives states, CPU time, peak memory and top functions', async (t) => {
  const box = sandbox(t);
  const { cpu_time_ns, states, functions, sampled_runs } = await stat(box, ['-n', '2'], [workload('split'), '200']);
  assert.equal(sampled_runs, 2);
  within(cpu_time_ns.median, 195e6, 260e6);
  within(states.user.median + states.kernel.median, 180e6, 260e6);
  within(functions[0].self_ns.median, 110e6, 220e6);
  assert.deepEqual(await box.json(['list']), []);

  const { stdout } = await box.profd(['stat', '-n', '1', '--', '/usr/bin/python3', '-c', 'b"x" * (400 << 20)']);
  assert.match(stdout, /peak memory +4[0-2]\d MiB[^]*Preempted[^]*functions, by CPU time/);
});
