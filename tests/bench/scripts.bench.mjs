// What mixed stacks cost a Python, beside py-spy's three modes.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { condaPrefix } from '../e2e/lib/index.mjs';
import { DEBIAN_PYTHON, script } from '../e2e/lib/scripts.mjs';
import * as m from './measure.mjs';

const ROUNDS = 11;

/** The share of its time, in percent, that the target found itself held up. */
async function takenUnder(box, tool) {
  const command = [...tool, ...(tool.length ? ['--'] : []), DEBIAN_PYTHON, script('gaps.py')];
  // py-spy can fail to reap a command that has ended by itself.
  const { stdout } = await m.run(box, command, { status: null });
  return Number(stdout.match(/^held up ([\d.]+)/m)[1]);
}

async function profd(box) {
  const taken = await takenUnder(box, m.profdRecord(1000));
  const { by_self, cpu_ms } = (await box.json(['report'])).script_functions;
  await m.checkAnswer(box, 0.8 * cpu_ms);
  assert.ok(by_self.find(({ name }) => name === 'watch').self_ms > 0.8 * cpu_ms);
  return taken;
}

const pySpy =
  (...flags) =>
  async (box) => {
    const program = join(condaPrefix('bench-scripts'), 'bin/py-spy');
    const tool = [program, 'record', '-r', 1000, '-f', 'raw', '-o', 'spy.txt', ...flags];
    const taken = await takenUnder(box, tool);
    assert.match(readFileSync(box.path('spy.txt'), 'utf8'), /descend/);
    return taken;
  };

export default async function* () {
  const results = await m.interleave(ROUNDS, {
    bare: (box) => takenUnder(box, []),
    profd,
    plain: pySpy(),
    nonblocking: pySpy('--nonblocking'),
    native: pySpy('--native'),
  });
  const free = 100 - m.median(results.bare);
  const slowdown = (way) => results[way].map((taken) => 100 * (free / (100 - taken) - 1));
  const shown = (way) => m.spread(slowdown(way), '%');
  yield {
    measure: 'Slowdown of Python, 30 frames deep, with mixed stacks at 1 kHz',
    ours: shown('profd'),
    peer: `py-spy ${shown('plain')}; --nonblocking ${shown('nonblocking')}; --native ${shown('native')}`,
    target: 'at most 5%',
    met: m.median(slowdown('profd')) <= 5,
  };
}
