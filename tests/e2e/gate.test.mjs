// profd diff as a gate: it fails on what grew, and on nothing that chance explains.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { profdPath, sandbox, workload } from './lib/index.mjs';
import { ENGINES, under } from './lib/sampling.mjs';
import { buildShop } from './lib/shop.mjs';

// These workloads run by the clock, so the machine's speed could only excuse what they really add.
function save(box, file, command, engine = 'perf', flags = ['--no-calibrate']) {
  const [program, ...args] = under(engine, [profdPath, 'record', ...flags, '-o', file, '--', ...command]);
  return box.run(program, args);
}

const gate = (box, status, ...args) => box.profd(['diff', '--fail-over', '20%', ...args], { status });

for (const engine of ENGINES)
  test(`the gate passes equal runs, and names a doubled function (${engine})`, async (t) => {
    const box = sandbox(t);
    const shop = await buildShop(box);
    const scales = { a: 3, b: 3, c: 3, slow: 6, slow2: 6 };
    for (const [name, scale] of Object.entries(scales)) await save(box, `${name}.profd`, [shop, scale], engine);

    const same = await gate(box, 0, 'a.profd', 'b.profd');
    assert.match(same.stderr, /no regression of 20%/);
    await gate(box, 0, 'slow.profd', 'a.profd');
    await gate(box, 0, 'a.profd', 'b.profd', 'vs', 'c.profd');
    const { functions_total } = await box.json(['diff', 'a.profd', 'b.profd']);
    assert.ok(functions_total.filter(({ name }) => /^shop::/.test(name)).every(({ noise }) => noise));

    const slower = await gate(box, 3, 'a.profd', 'slow.profd');
    assert.match(slower.stderr, /^profd: regression: function shop::checksum \(\+\d+%\)/);
    const several = await gate(box, 3, '--json', 'a.profd', 'b.profd', 'c.profd', 'vs', 'slow.profd', 'slow2.profd');
    const { before, regressions } = JSON.parse(several.stdout);
    assert.equal(before.ids.length, 3);
    assert.equal(regressions[0].name, 'shop::checksum()');
    assert.ok(Math.abs(regressions[0].growth - 1) < 0.2, `${regressions[0].growth}`);
    assert.ok(!regressions.some(({ name }) => /escape|audit/.test(name)));
    await box.profd(['diff', '--fail-over', '150', 'a.profd', 'slow.profd']);
  });

for (const engine of ENGINES)
  test(`a command's .profd holds the speed of the CPU that it ran on (${engine})`, async (t) => {
    const box = sandbox(t);
    await save(box, 'a.profd', [workload('chores'), 100], engine, []);
    const { speed, functions, zones, quality } = await box.json(['report', 'a.profd']);
    const { self_speed, total_speed, own } = functions.by_self.find(({ name }) => name === 'hash');
    for (const each of [self_speed, total_speed, zones[0].speed])
      assert.ok(each > speed / 3 && each < speed * 3, `${each} beside ${speed}`);
    assert.ok(own);
    assert.ok(quality.switches >= 8, `it borrowed that CPU ${quality.switches} times`);
    const { stdout } = await gate(box, 0, 'a.profd', 'a.profd');
    assert.match(stdout, /the machine ran at 1\.00 times its speed before/);

    await save(box, 'b.profd', [workload('chores'), 100], engine);
    assert.equal((await box.json(['report', 'b.profd'])).speed, null);
    assert.doesNotMatch((await box.profd(['diff', 'a.profd', 'b.profd'])).stdout, /the machine ran/);
  });

test('another output measures the speed only when asked', async (t) => {
  const box = sandbox(t);
  await save(box, 'a.json', [workload('chores'), 50], 'perf', []);
  assert.equal((await box.json(['report'])).speed, null);
  await save(box, 'a.json', [workload('chores'), 50], 'perf', ['--calibrate']);
  assert.ok((await box.json(['report'])).speed > 0);
  const both = await box.profd(['record', '--calibrate', '--no-calibrate', '--', 'true'], { status: 2 });
  assert.match(both.stderr, /opposites/);
});

test('the gate names a zone, and does not pass on a damaged file', async (t) => {
  const box = sandbox(t);
  await save(box, 'a.profd', [workload('answers'), 'phases']);
  await save(box, 'b.profd', [workload('answers_slower'), 'phases']);
  assert.match((await gate(box, 3, 'a.profd', 'b.profd')).stdout, /^Regressions\n[^]* zone +parsing$/m);

  writeFileSync(box.path('cut.profd'), readFileSync(box.path('a.profd')).subarray(0, -60));
  assert.match((await gate(box, 1, 'a.profd', 'cut.profd')).stderr, /the gate cannot pass/);
});

test('a threshold or a list of sides that could be misread is refused', async (t) => {
  const box = sandbox(t);
  for (const [args, pattern] of [
    [['--fail-over', '0.2', 'a', 'b'], /percentage or a ratio/],
    [['--fail-over', '2x', 'a', 'b'], /not a percentage/],
    [['--fail-over', '-5%', 'a', 'b'], /not a percentage/],
    [['a', 'b', 'c', 'd'], /'vs'/],
    [['a', 'b', 'vs'], /'vs'/],
  ])
    assert.match((await box.profd(['diff', ...args], { status: 2 })).stderr, pattern);
});
