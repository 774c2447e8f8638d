// fetch-kernels.mjs [SERIES...]: puts Debian's kernels and busybox in PROFD_KERNELS, unless they
// are there. The packages come from apt's own sources, and are unpacked but not installed.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SERIES, architecture, busyboxPath, kernelPath, processor } from '../tests/kernels/lib/processors.mjs';

const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, encoding: 'utf8', env: { ...process.env, LC_ALL: 'C' }, stdio: 'pipe' });

function newestKernel(series) {
  const name = processor.kernels[series];
  const found = run('.', 'apt-cache', 'depends', name).match(/Depends: (linux-image-[^\s:]+)/);
  if (!found) throw new Error(`apt does not know ${name}, which is in Debian 12`);
  return found[1];
}

/** Keeps the one file of a package whose path matches. */
function fetchFile(name, pattern, destination) {
  console.error(`dev: fetching ${name}`);
  mkdirSync(dirname(destination), { recursive: true });
  const folder = mkdtempSync(`${destination}-`);
  try {
    run(folder, 'apt-get', 'download', '-qq', `${name}:${architecture}`);
    const paths = run(folder, 'dpkg-deb', '--vextract', readdirSync(folder)[0], '.').split('\n');
    const path = paths.find((each) => pattern.test(each));
    if (!path) throw new Error(`${name} has no file like ${pattern}`);
    chmodSync(join(folder, path), 0o755);
    renameSync(join(folder, path), destination);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

try {
  if (!existsSync(busyboxPath)) fetchFile('busybox-static', /bin\/busybox$/, busyboxPath);
  for (const series of process.argv.length > 2 ? process.argv.slice(2) : SERIES) {
    if (!existsSync(kernelPath(series)))
      fetchFile(newestKernel(series), /boot\/vmlinuz-/, kernelPath(series));
  }
} catch (error) {
  console.error(`dev: ${error.message.trim()}`);
  process.exitCode = 1;
}
