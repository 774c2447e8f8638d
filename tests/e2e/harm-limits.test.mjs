// Hosts with little stack, little memory or few system calls to spare.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as h from './lib/harm.mjs';
import { loadProfile, profdPath, sandbox, workload } from './lib/index.mjs';
import * as s from './lib/sampling.mjs';

const SIGNALLING = ['timer', 'preloaded timer'];
const GUESTED = ['timer', 'locks', ...h.PRELOADED];

/** Where a signal cannot be safe the stacks may be missing, but the time is all there. */
function isAccountedFor({ profile }) {
  assert.ok(h.runningMs(profile) > 0.9 * h.WORK_MS, `${h.runningMs(profile)} ms`);
}

const stacks = (name) => h.host('stacks', name);

h.testHost('runs coroutines on stacks of 512 bytes and up', stacks('coroutines'));
h.testHost('has small alternate stacks, and then none', stacks('alternate'), {
  check: isAccountedFor,
});
h.testHost('nearly fills its alternate stacks', stacks('busy_handlers'), { check: isAccountedFor });
h.testHost('asks for SA_ONSTACK with no alternate stack', stacks('deep_handler'), {
  ways: SIGNALLING,
});
h.testHost('recovers from overflowing the least of stacks', stacks('overflows'), {
  ways: SIGNALLING,
  check: isAccountedFor,
});

const limited = (kib, mib) => ['prlimit', `--as=${kib * 1024}`, ...h.host('limits', 'maps', mib)];

h.testHost('locks all of its memory', h.host('limits', 'mlockall'));
h.testHost('maps 165 MiB under ulimit -v 200000', limited(200_000, 165));
h.testHost('starts a thread under ulimit -v 20000', limited(20_000, 1), {
  ways: GUESTED,
  check(result) {
    assert.doesNotMatch(result.run.stderr, /SIGURG/);
    h.isSampled(result);
  },
});

/** With no guest there is nothing to fear from a filter. A preloaded client may have to leave. */
async function isSampledOrSaysWhy(result, way, box) {
  if (h.PRELOADED.includes(way)) return;
  const sampled = h.runningMs(result.profile, s.below(result.profile.samples, 'host_work'));
  if (way === 'timer' && sampled < h.WORK_MS / 2) await h.assertOffersPause(box, result, h.WORK_MS);
  else h.isSampled(result);
}

const filters = (name) => h.host('filters', name);
const check = isSampledOrSaysWhy;

h.testHost('allows itself three system calls', filters('no_handler'), { check });
h.testHost('puts all its threads under an allow-list', filters('every_thread'), { check });
h.testHost('installs a filter past the wrappers', filters('unseen'), { ways: SIGNALLING });
h.testHost('forbids timers, then starts a thread and a child', filters('spawns'), {
  ways: GUESTED,
  check,
});
h.testHost('enters strict mode', filters('strict'), {
  ways: GUESTED,
  check: ({ profile }) => assert.ok(s.below(profile.samples, 'main').length > 0),
});
h.testHost('changes ids in a way that only its own thread may', filters('ids'), { check });

const killedFor = (call, ...command) => [workload('killing_filter'), call, ...command];
const works = h.host('processes', 'works');

h.testHost('starts under a filter that kills for timers', killedFor('timer_create', ...works), {
  ways: GUESTED,
  check,
});

test('under a filter that kills for perf events, a client takes the timer', async (t) => {
  const preloads = ['env', `LD_PRELOAD=${s.preload.LD_PRELOAD}`, workload('split')];
  for (const command of [preloads, [workload('split_linked')]]) {
    const filtered = killedFor('perf_event_open', ...command, 230);
    const profile = await s.sampleInside(sandbox(t), 'perf', filtered);
    assert.equal(profile.run.stdout, 'done\n');
    s.assertRan(profile, 'seventy', 161);
  }
});

test('under a filter that kills for perf events, record takes the timer and doctor runs', async (t) => {
  const box = sandbox(t);
  const profd = (...args) =>
    box.run(workload('killing_filter'), ['perf_event_open', profdPath, ...args]);
  const { stderr } = await profd('record', '-o', 'out.json', '--', ...works);
  assert.match(stderr, /timer engine.*seccomp/);
  h.isSampled({ profile: await loadProfile(box.path('out.json')) });
  assert.match((await profd('doctor')).stdout, /^limited +perf engine/m);
});
