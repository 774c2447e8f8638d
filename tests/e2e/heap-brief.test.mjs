// Programs that are gone before the sampler or the daemon has looked still have their heaps named.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { program, reportOf, under } from './heap/helpers.mjs';
import { sandbox, workload } from './lib/index.mjs';

const SCRIPT = `
  echo ready; read line
  for mode in then_exits then_is_killed then_execs then_child_exits loads_then_exits; do "$0" $mode "$1"; done
  echo finished; read line`;

// Under a filter the guest opens no file at the end, so a late library is left to the sampler.
const isFiltered = !/^Seccomp:\t0$/m.test(readFileSync('/proc/self/status', 'utf8'));

for (const engine of ['perf', 'timer']) {
  for (const late of ['nobody', 'the sampler', 'the daemon']) {
    test(`brief programs have whole heap stacks when ${late} is late (${engine})`, async (t) => {
      const box = sandbox(t);
      const daemon = await box.daemon();
      const file = box.path('brief.profd');
      const command = ['sh', '-c', SCRIPT, program, workload('libheap_plugin.so')];
      const run = box.spawnProfd(['record', '--heap=1', '--engine', engine, '-o', file, '--', ...command]);
      const held = { 'the sampler': run, 'the daemon': daemon }[late];
      await run.waitFor(/ready/);
      held?.kill('SIGSTOP');
      run.stdin.write('\n');
      await run.waitFor(/finished/);
      held?.kill('SIGCONT');
      run.stdin.write('\n');
      assert.equal((await run.wait()).status, 0, `${run}`);

      const report = await reportOf(box, file);
      const sites = report.heap.sites.filter(({ stack }) => stack.includes('main'));
      const expected = {
        then_exits: [20, 20],
        then_is_killed: [10, 10],
        then_execs: [10, 0],
        then_child_exits: [10, 10],
        ...(engine === 'timer' && isFiltered ? {} : { plugin_begin: [70000, 70000] }),
      };
      const found = Object.keys(expected).map((name) => [
        name,
        ['allocated', 'live'].map((answer) => under({ heap: { sites } }, name, answer).bytes),
      ]);
      assert.deepEqual(Object.fromEntries(found), expected);
    });
  }
}
