// Runs every NAME.bench.mjs, or those named, and prints one table. `--chart FILE` draws it too.
import { readdirSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, release } from 'node:os';
import { parseArgs } from 'node:util';
import { drawChart } from './chart.mjs';

const { values, positionals } = parseArgs({
  options: { chart: { type: 'string' } },
  allowPositionals: true,
});
const all = readdirSync(new URL('.', import.meta.url)).flatMap(
  (file) => file.match(/^(.+)\.bench\.mjs$/)?.[1] ?? [],
);
const unknown = positionals.find((name) => !all.includes(name));
if (unknown) {
  console.error(`there is no benchmark '${unknown}'; choose from ${all.join(', ')}`);
  process.exit(2);
}

const rows = [];
console.log(`${availableParallelism()} CPUs, ${cpus()[0].model}, Linux ${release()}\n`);
console.log('| Measure | profd | Beside it |\n|---|---|---|');
for (const name of positionals.length ? positionals : all) {
  try {
    const { default: run } = await import(`./${name}.bench.mjs`);
    for await (const row of await run()) {
      console.log(`| ${[row.measure, row.ours, row.peer].join(' | ')} |`);
      rows.push(row);
    }
  } catch (error) {
    console.error(`the ${name} benchmark got a wrong answer, or could not run:`, error);
    process.exitCode = 1;
  }
}
for (const { measure, target } of rows.filter(({ target, met }) => target && !met))
  console.error(`short of its target: ${measure} (${target})`);
if (values.chart) writeFileSync(values.chart, drawChart(rows.flatMap(({ chart }) => chart ?? [])));
