// Drives tests/workloads/host_service.c, a busy program that links the client.
import { readFileSync } from 'node:fs';
import { workload } from './build.mjs';
import { until } from './child.mjs';
import { sum, under } from './sampling.mjs';

/** The kernel leaves perf rings out of a process's resident size. */
function ringKib(pid) {
  const rings = readFileSync(`/proc/${pid}/maps`, 'utf8').matchAll(/^(\w+)-(\w+) .*perf_event/gm);
  return sum([...rings], ([, start, end]) => (parseInt(end, 16) - parseInt(start, 16)) / 1024);
}

/** A Child with `ask()`, for its figures, and `work(ms)`, which waits for so much CPU time. */
export async function startHost(box, env = {}, engine = 'perf') {
  const [command, ...args] = under(engine, [workload('host_service')]);
  const host = box.spawn(command, args, { env });
  await host.waitFor(/ready/);
  const ask = async () => {
    const seen = host.stdout.length;
    host.stdin.write('\n');
    const line = await until('its figures', () => host.stdout.slice(seen).match(/.*\n/)?.[0]);
    const figures = JSON.parse(line);
    return { ...figures, addedKib: figures.addedKib + ringKib(host.pid) };
  };
  const work = async (ms) => {
    const { cpu } = await ask();
    await until(`${ms} ms of work`, async () => (await ask()).cpu > cpu + ms);
    return ask();
  };
  return Object.assign(host, { ask, work });
}
