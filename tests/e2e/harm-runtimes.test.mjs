// Hosts whose runtime has its own use for signals, threads and locks.
import assert from 'node:assert/strict';
import * as h from './lib/harm.mjs';
import * as s from './lib/sampling.mjs';

for (const compiler of ['gcc', 'clang']) {
  for (const sanitizer of ['address', 'thread']) {
    h.testHost(`${compiler} built with -fsanitize=${sanitizer}`, async (box) => {
      const flags = ['-D_GNU_SOURCE', '-O1', '-pthread', `-fsanitize=${sanitizer}`];
      await box.run(compiler, [...flags, '-o', 'host', s.workloadSource('harm_locks.c')]);
      return [box.path('host')];
    });
  }
}

const withCgo = async (box) => [
  await h.buildGo(box, ['tenths.go', 'with_cgo.go'], { cgo: true }),
  400,
];

h.testHost('is written in Go, with cgo,', withCgo, {
  ways: ['timer', 'preloaded timer'],
  check({ profile }) {
    const work = s.below(s.running(profile.samples), 'main.main');
    assert.ok(work.length > 250, `${work.length} ms under main.main`);
    s.assertShare(work, ({ frames }) => frames.includes('main.seventy'), 0.5, 'seventy');
  },
});

h.testHost('handles every signal', h.host('signals', 'handles_all'), {
  ways: ['timer', 'pause', 'preloaded timer'],
});
h.testHost('is sent 2,000 signals', h.host('signals', 'signalled'), { ways: ['timer', 'pause'] });
h.testHost('stops and continues its child', h.host('signals', 'stops_child'), {
  ways: ['timer', 'pause'],
});
