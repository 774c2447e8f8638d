// What passes between the processors: recordings, and the package of a cross build.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { http } from '../../e2e/lib/daemon.mjs';
import { build, parseViewerLink, profdPath, sandbox, workload } from '../../e2e/lib/index.mjs';
import { buildIdOf } from '../../e2e/lib/names.mjs';
import { testGuest } from '../lib/guest.mjs';
import { processor, sysroot } from '../lib/processors.mjs';

const native = (path) => join(process.env.PROFD_NATIVE_BUILD, path);
const emulated = (box, args) => box.run(processor.userEmulator, ['-L', sysroot, profdPath, ...args]);
const figuresOf = ({ states, functions }) => ({ states, functions });

async function checkOnThisMachine(results) {
  const box = sandbox();
  try {
    const file = `${results.folder}/split.profd`;
    const here = JSON.parse((await box.run(native('bin/profd'), ['report', '--json', file])).stdout);
    assert.deepEqual(figuresOf(here), figuresOf(JSON.parse(results.text('report'))));
    assert.equal(here.functions.by_self[0].name, 'seventy');

    const viewing = box.spawn(native('bin/profd'), ['open', file]);
    const [link] = await viewing.waitFor(/\S+\/from-url\/\S+(?=\s)/);
    const [, start] = (await box.run('readelf', ['-sW', workload('tenths')])).stdout.match(/: (\w+) .* seventy$/m);
    const body = JSON.stringify({ debugId: await buildIdOf(box, workload('tenths')), startAddress: `0x${start}`, size: '0x40' });
    const listing = await http(`${parseViewerLink(link).symbolServer}/asm/v1`, { method: 'POST', body });
    assert.match(`${listing.body}`, /"subs x\d+, x\d+, #1"/);
  } finally {
    await box.close();
  }
}

testGuest('on aarch64', [{
  name: 'a recording opens on this machine, with its figures and its assembly',
  programs: ['tenths'],
  script: `profd record --binaries -o split.profd -- tenths 500
    profd report --json split.profd >report`,
  check: checkOnThisMachine,
}], { series: ['6.1'] });

test("this machine's recording opens on aarch64", async (t) => {
  const box = sandbox(t);
  await box.run(native('bin/profd'), ['record', '-o', 'split.profd', '--', native('tests/tenths'), '300']);
  const here = JSON.parse((await box.run(native('bin/profd'), ['report', '--json', 'split.profd'])).stdout);
  box.env.PROFD_DATA_DIR = box.path('other');
  const there = JSON.parse((await emulated(box, ['report', '--json', 'split.profd'])).stdout);
  assert.deepEqual(figuresOf(there), figuresOf(here));
  assert.equal(there.functions.by_self[0].name, 'seventy');
});

test('a cross build makes a package for arm64, with its man pages and dependencies', async (t) => {
  const box = sandbox(t);
  await box.run('cpack', ['--config', join(build, 'CPackConfig.cmake'), '-B', 'out'], { timeoutMs: 300_000 });
  const file = box.path('out', readdirSync(box.path('out')).find((name) => name.endsWith('_arm64.deb')));
  const fields = (await box.run('dpkg-deb', ['--field', file])).stdout;
  assert.match(fields, /^Architecture: arm64$/m);
  assert.match(fields, /^Depends: .*libc6 \(>= .*libuv1/m);
  await box.run('dpkg-deb', ['--extract', file, 'tree']);
  assert.match((await box.run('zcat', ['tree/usr/share/man/man1/profd-record.1.gz'])).stdout, /^\.TH /m);
  assert.equal(readFileSync(box.path('tree/usr/bin/profd')).readUInt16LE(18), 183, 'EM_AARCH64');
});
