// Drives tests/workloads/host_service.c, a busy program that links the client.
import { workload } from './build.mjs';
import { until } from './child.mjs';
import { under } from './sampling.mjs';

/** A Child with `ask()`, for its figures, and `work(ms)`, which waits for so much CPU time. */
export async function startHost(box, env = {}, engine = 'perf') {
  const [command, ...args] = under(engine, [workload('host_service')]);
  const host = box.spawn(command, args, { env });
  await host.waitFor(/ready/);
  const ask = async () => {
    const seen = host.stdout.length;
    host.stdin.write('\n');
    return JSON.parse(await until('its figures', () => host.stdout.slice(seen).match(/.*\n/)?.[0]));
  };
  const work = async (ms) => {
    const { cpu } = await ask();
    await until(`${ms} ms of work`, async () => (await ask()).cpu > cpu + ms);
    return ask();
  };
  return Object.assign(host, { ask, work });
}
