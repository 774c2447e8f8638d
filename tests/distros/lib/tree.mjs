// Clean Debian systems in folders, made by debootstrap, in which a newcomer runs commands. Needs root.
import assert from 'node:assert/strict';
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findProgram, root } from '../../e2e/lib/index.mjs';

export const patiently = { timeoutMs: 2 * 3600_000 };
export const NO_TREES = 'making a Debian tree needs root and debootstrap';
export const canMakeTrees = process.getuid() === 0 && Boolean(findProgram('debootstrap'));

const CACHE = '/var/cache/profd-dev/trees';

/** Of the last commit. */
export async function clone(box, folder) {
  writeFileSync(box.path('.gitconfig'), '[safe]\ndirectory = *\n');
  await box.run('git', ['clone', '-q', `file://${root}`, folder]);
}

/** A minimal system, with only sudo and certificates added. It is made once. */
async function pristine(box, suite) {
  const tree = join(CACHE, suite);
  if (existsSync(tree)) return tree;
  mkdirSync(dirname(tree), { recursive: true });
  const draft = mkdtempSync(`${tree}-`);
  const mirror = process.env.DEBIAN_MIRROR ? [process.env.DEBIAN_MIRROR] : [];
  await box.run('unshare', ['--mount', 'debootstrap', '--variant=minbase', '--include=sudo,ca-certificates', suite, draft, ...mirror], patiently);
  renameSync(draft, tree);
  return tree;
}

class Tree {
  constructor(box, folder) {
    this.box = box;
    this.folder = folder;
  }

  /** A path below the newcomer's home. */
  path(...names) {
    return join(this.folder, 'home/newcomer', ...names);
  }

  async clone() {
    await clone(this.box, this.path('profd'));
    await this.box.run('chroot', [this.folder, 'chown', '-R', 'newcomer:', '/home/newcomer']);
  }

  /** Its mounts and processes are its own, and end with it. pivot_root leaves user namespaces usable. */
  spawn(script) {
    const enter = `mount --bind "$0" "$0" && cd "$0" && mount -t proc proc proc &&
      mount --rbind /dev dev && mount --rbind /sys sys && pivot_root . mnt && cd /home/newcomer &&
      exec setpriv --reuid=newcomer --regid=newcomer --clear-groups --reset-env \
        env NODE_EXTRA_CA_CERTS=/etc/host.crt bash -ec "$1"`;
    return this.box.spawn('unshare', ['--mount', '--pid', '--kill-child', 'sh', '-c', enter, this.folder, script]);
  }

  async run(script) {
    const child = await this.spawn(script).wait(patiently.timeoutMs);
    assert.equal(child.status, 0, `${child}`);
    return child;
  }
}

/** A fresh copy, which has what any installation has: a user with sudo, and the network. */
export async function makeTree(box, suite) {
  const folder = mkdtempSync('/var/tmp/profd-debian-');
  box.defer(() => box.run('rm', ['-rf', '--one-file-system', folder], patiently));
  await box.run('cp', ['-aT', await pristine(box, suite), folder], patiently);
  await box.run('chmod', ['755', folder]);
  await box.run('chroot', [folder, 'useradd', '--create-home', 'newcomer']);
  writeFileSync(join(folder, 'etc/sudoers.d/newcomer'), 'newcomer ALL=(ALL) NOPASSWD: ALL\n');
  writeFileSync(join(folder, 'usr/sbin/policy-rc.d'), '#!/bin/sh\nexit 101\n', { mode: 0o755 });
  for (const file of ['/etc/hosts', '/etc/resolv.conf', '/etc/ssl/certs/ca-certificates.crt'])
    if (existsSync(file)) copyFileSync(file, join(folder, file.endsWith('.crt') ? 'etc/host.crt' : file));
  return new Tree(box, folder);
}
