// A scrape of a host that is busy compiling, whose stacks are deep and hardly ever repeat.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { http } from '../e2e/lib/daemon.mjs';
import { sandbox } from '../e2e/lib/index.mjs';
import { assertServersAccept, greatestDifference, readPprof, sharesOf } from '../e2e/lib/pprof.mjs';

const SECONDS = 15;

test("two cores of g++ pass the servers' rules, within a point of the report", async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  writeFileSync(box.path('heavy.cc'), '#include <regex>\nbool f(const char *s) { return std::regex_match(s, std::regex(s)); }\n');
  const loop = `timeout ${SECONDS} sh -c 'while :; do g++ -O2 -S heavy.cc -o /dev/null; done'`;

  // The scrape starts before the recording and ends after it, so that both hold the same samples.
  const scraping = http(`${daemon.url}debug/pprof/profile?seconds=${SECONDS + 5}`);
  await box.profd(['record', '--', 'sh', '-c', `${loop} & ${loop}; wait`]);
  const profile = readPprof((await scraping).body);
  assertServersAccept(profile);
  t.diagnostic(`${profile.size} bytes; ${profile.comments.find((text) => /^to fit/.test(text))}`);

  const shares = sharesOf(profile);
  const { functions, states } = await box.json(['report', '--top', '100']);
  for (const kind of ['self', 'total']) {
    for (const each of functions[`by_${kind}`]) {
      const [found, wanted] = [shares[kind].get(each.name) ?? 0, each[`${kind}_ms`] / (states.user + states.kernel)];
      assert.ok(Math.abs(found - wanted) < 0.01, `${each.name}: ${kind} is ${found}, not ${wanted}`);
    }
  }
  await box.profd(['export', '--format', 'pprof', '-o', 'whole.pb.gz']);
  const whole = sharesOf(readPprof(readFileSync(box.path('whole.pb.gz'))));
  const worst = Math.max(greatestDifference(shares.self, whole.self), greatestDifference(shares.total, whole.total));
  t.diagnostic(`the greatest difference of any function is ${(100 * worst).toFixed(2)} points`);
  assert.ok(worst < 0.01);
});
