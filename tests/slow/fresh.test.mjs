// A newcomer's first steps: from a clone, and on a clean Debian 12 tree that debootstrap makes.
// The second needs root and the package registries: sudo node --test tests/slow/fresh.test.mjs
import assert from 'node:assert/strict';
import { copyFileSync, existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { findProgram, loadProfile, parseViewerLink, root, sandbox, skip } from '../e2e/lib/index.mjs';

const patiently = { timeoutMs: 2 * 3600_000 };

async function clone(box, folder) {
  writeFileSync(box.path('.gitconfig'), '[safe]\ndirectory = *\n');
  await box.run('git', ['clone', '-q', `file://${root}`, folder]);
}

function assertSqlite({ samples }) {
  assert.ok(samples.some(({ frames }) => frames.includes('sqlite3_step')));
}

const query = 'with recursive n(i) as (select 1 union all select i + 1 from n limit 2000000) select sum(i) from n';

test('a clone builds with plain CMake, installs, and records with the clone gone', async (t) => {
  const box = sandbox(t);
  await clone(box, 'clone');
  await box.run('cmake', ['-S', 'clone', '-B', 'clone/build', '-DBUILD_TESTING=OFF']);
  await box.run('cmake', ['--build', 'clone/build', '-j', '2'], patiently);
  await box.run('cmake', ['--install', 'clone/build', '--prefix', 'prefix']);
  rmSync(box.path('clone'), { recursive: true });

  await box.run('prefix/bin/profd', ['record', '-o', 'out.json', '--', 'sqlite3', ':memory:', query]);
  assertSqlite(await loadProfile(box.path('out.json')));
});

/** A minimal system that has what any installation has: a user with sudo, and the network. */
async function bootstrap(box) {
  const tree = mkdtempSync('/var/tmp/profd-debian-');
  box.defer(() => box.run('rm', ['-rf', '--one-file-system', tree], patiently));
  const mirror = process.env.DEBIAN_MIRROR ? [process.env.DEBIAN_MIRROR] : [];
  await box.run('unshare', ['--mount', 'debootstrap', '--variant=minbase', '--include=sudo,ca-certificates', 'bookworm', tree, ...mirror], patiently);
  await box.run('chmod', ['755', tree]);
  await box.run('chroot', [tree, 'useradd', '--create-home', 'newcomer']);
  writeFileSync(join(tree, 'etc/sudoers.d/newcomer'), 'newcomer ALL=(ALL) NOPASSWD: ALL\n');
  writeFileSync(join(tree, 'usr/sbin/policy-rc.d'), '#!/bin/sh\nexit 101\n', { mode: 0o755 });
  for (const file of ['/etc/hosts', '/etc/resolv.conf', '/etc/ssl/certs/ca-certificates.crt'])
    if (existsSync(file)) copyFileSync(file, join(tree, file.endsWith('.crt') ? 'etc/host.crt' : file));
  return tree;
}

/** Its mounts and processes are its own, and end with it. pivot_root leaves user namespaces usable. */
function spawnInside(box, tree, script) {
  const enter = `mount --bind "$0" "$0" && cd "$0" && mount -t proc proc proc &&
    mount --rbind /dev dev && mount --rbind /sys sys && pivot_root . mnt && cd /home/newcomer &&
    exec setpriv --reuid=newcomer --regid=newcomer --clear-groups --reset-env \
      env NODE_EXTRA_CA_CERTS=/etc/host.crt bash -ec "$1"`;
  return box.spawn('unshare', ['--mount', '--pid', '--kill-child', 'sh', '-c', enter, tree, script]);
}

async function runInside(box, tree, script) {
  const child = await spawnInside(box, tree, script).wait(patiently.timeoutMs);
  assert.equal(child.status, 0, `${child}`);
  return child;
}

test('the two commands, and the package, work on a clean Debian 12', async (t) => {
  if (process.getuid() !== 0 || !findProgram('debootstrap'))
    return skip(t, 'making a Debian tree needs root and debootstrap');
  const box = sandbox(t);
  const tree = await bootstrap(box);
  const bare = `${tree}-bare`;
  box.defer(() => box.run('rm', ['-rf', '--one-file-system', bare], patiently));
  await box.run('cp', ['-a', tree, bare], patiently);
  await clone(box, join(tree, 'home/newcomer/profd'));
  await box.run('chroot', [tree, 'chown', '-R', 'newcomer:', '/home/newcomer']);

  await t.test('./dev demo gives a link that loads', async () => {
    const demo = spawnInside(box, tree, 'cd profd; ./dev demo');
    box.defer(() => demo.destroy());
    const [link] = await demo.waitFor(/\S+\/from-url\/\S+(?=\s)/, patiently.timeoutMs);
    assert.ok((await loadProfile(parseViewerLink(link).profileUrl)).samples.length > 100);
    await demo.destroy();
  });

  await t.test('the package installs with apt where nothing else is, and records', async () => {
    await runInside(box, tree, 'cd profd/build-demo; sudo apt-get install -qy file; cmake --build .; cpack; mv profd_*.deb ~/profd.deb');
    copyFileSync(join(tree, 'home/newcomer/profd.deb'), join(bare, 'srv/profd.deb'));
    await runInside(box, bare, `sudo apt-get update; sudo apt-get install -qy /srv/profd.deb sqlite3
      profd record -o out.json -- sqlite3 :memory: '${query}'`);
    assertSqlite(await loadProfile(join(bare, 'home/newcomer/out.json')));
  });

  await t.test('./dev test passes', async () => {
    assert.match((await runInside(box, tree, 'cd profd; ./dev test')).stdout, / passed, 0 failed/);
  });
});
