// What must hold for a runtime that generates code, under --runtime-names.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import * as s from './sampling.mjs';

export function assertNamedSplit({ samples, threads }) {
  const user = s.inState(samples, 'User').filter(({ frames }) => frames[0] !== '[not sampled]');
  s.assertShare(user, ({ frames }) => frames.at(-1) !== '[unknown]', 0.95, 'named');
  const under = (name) => user.filter(({ frames }) => frames.some((each) => each.includes(name)));
  const [sixty, forty] = [under('sixty').length, under('forty').length];
  assert.ok(sixty + forty > 400, `${sixty} and ${forty} of ${user.length}`);
  s.assertNear(sixty / (sixty + forty), 0.6, 0.12, 'the share of sixty');
  for (const { pid } of threads) assert.ok(!existsSync(`/tmp/perf-${pid}.map`), 'a map is left');
}
