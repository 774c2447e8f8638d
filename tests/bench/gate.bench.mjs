// How often `diff --fail-over` is wrong, with one recording a side of a fixed amount of work.
import { profdPath, sandbox, workload } from '../e2e/lib/index.mjs';
import { ENGINES, under } from '../e2e/lib/sampling.mjs';

const PAIRS = 20;
// The timer engine takes a quarter of the samples, and the smallest function needs about 150.
const ROUNDS = { perf: 400, timer: 800 };
const FUNCTIONS = ['hash', 'look_up', 'format', 'sum_up'];

async function measure(box, engine) {
  const save = (file, ...doubled) => {
    const record = [profdPath, 'record', '--no-keep', '-o', file, '--', workload('chores'), ROUNDS[engine], ...doubled];
    const [command, ...args] = under(engine, record);
    return box.run(command, args);
  };
  const gate = (file) => box.profd(['diff', '--fail-over', '20%', 'base.profd', file], { status: null });
  let [passed, named] = [0, 0];
  for (let pair = 0; pair < PAIRS; pair++) {
    const doubled = FUNCTIONS[pair % FUNCTIONS.length];
    await save('base.profd');
    await save('same.profd');
    await save('slow.profd', doubled);
    passed += (await gate('same.profd')).status === 0;
    const { status, stdout } = await gate('slow.profd');
    named += status === 3 && new RegExp(`% +function +${doubled}$`, 'm').test(stdout);
  }
  return {
    measure: `The gate over ${PAIRS} pairs of runs, ${engine} engine`,
    ours: `${passed} equal pairs pass; ${named} doubled functions are named`,
    peer: '',
    target: `${PAIRS} and ${PAIRS}`,
    met: passed === PAIRS && named === PAIRS,
  };
}

export default async function* () {
  const box = sandbox();
  try {
    for (const engine of ENGINES) yield await measure(box, engine);
  } finally {
    await box.close();
  }
}
