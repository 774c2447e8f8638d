// Makes a guest's root file system: profd, the programs that its jobs need, and the jobs.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build, findProgram, library, profdPath, root, workload } from '../../e2e/lib/index.mjs';
import { busyboxPath, processor, sysroot } from './processors.mjs';

const PRELOAD = library('libprofd-preload.so');

/** Busybox has these too, but its own would start its other commands before any on the PATH. */
const LAUNCHERS = ['env', 'setpriv', 'taskset', 'timeout'];

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** Root's part of a job, which ends by starting the user's. */
function startScript({ sysctl = {}, prepare = '', asRoot }, folder) {
  const variables = {
    HOME: folder,
    PROFD_SOCKET: `${folder}/run/socket`,
    PATH: `${build}/bin:${build}/tests:/usr/bin:/bin:/busybox`,
    PRELOAD,
    WORKLOADS: workload(''),
  };
  const id = asRoot ? 0 : 1000;
  return [
    'set -e',
    ...Object.entries(sysctl).map(([name, value]) => `sysctl -qw kernel.${name}=${value}`),
    prepare,
    ...Object.entries(variables).map(([name, value]) => `export ${name}=${quoted(value)}`),
    `chown -R ${id}:${id} ${folder}`,
    `exec setpriv --reuid=${id} --regid=${id} --clear-groups sh ../script\n`,
  ].join('\n');
}

/** A workload keeps its path, by which it finds the client. Other programs go in /usr/bin. */
function place(name) {
  if (existsSync(workload(name))) return [workload(name), workload(name)];
  const path = sysroot ? [`${sysroot}/usr/bin/${name}`, `${sysroot}/bin/${name}`].find(existsSync) : findProgram(name);
  assert.ok(path, `${name} is neither a workload nor on the PATH`);
  return [`/usr/bin/${name}`, path];
}

/** As ldd prints them. That fails for a static program, and goes on with the rest. */
async function listLibraries(box, programs) {
  if (!sysroot) return (await box.run('ldd', programs, { status: null })).stdout;
  const loader = join(sysroot, 'lib', readdirSync(join(sysroot, 'lib')).find((name) => name.startsWith('ld-linux')));
  const list = (program) => box.run(processor.userEmulator, ['-L', sysroot, loader, '--list', program], { status: null });
  return (await Promise.all(programs.map(list))).map(({ stdout }) => stdout).join('');
}

/** A Map from each path in the guest to its file here. */
async function gatherFiles(box, jobs) {
  const files = new Map([
    [profdPath, profdPath],
    [PRELOAD, PRELOAD],
    ['/bin/sh', `${sysroot}/bin/sh`],
    ...[...LAUNCHERS, ...jobs.flatMap(({ programs }) => programs ?? [])].map(place),
  ]);
  const listed = await listLibraries(box, [...files.values()]);
  for (const [, name, path] of listed.matchAll(/^\t(?:(\S+) => )?(\/.*) \(0x/gm))
    files.set(name?.startsWith('/') ? name : path, existsSync(sysroot + path) ? sysroot + path : path);
  for (const path of jobs.flatMap(({ folders }) => folders ?? [])) files.set(path, sysroot + path);
  return files
    .set('/busybox/busybox', busyboxPath)
    .set('/init', join(root, 'tests/kernels/lib/init.sh'))
    .set('/job.sh', join(root, 'tests/kernels/lib/job.sh'));
}

export const jobName = (index) => String(index).padStart(2, '0');

/** Writes an initramfs in the sandbox, and gives its path. */
export async function makeImage(box, jobs) {
  const inTree = (path) => {
    mkdirSync(dirname(box.path('tree', path)), { recursive: true });
    return box.path('tree', path);
  };
  for (const [path, source] of await gatherFiles(box, jobs)) symlinkSync(source, inTree(path));
  for (const folder of ['/proc', '/sys', '/dev']) mkdirSync(inTree(folder));
  jobs.forEach((job, index) => {
    const folder = `/jobs/${jobName(index)}`;
    writeFileSync(inTree(`${folder}/start`), startScript(job, folder));
    writeFileSync(inTree(`${folder}/script`), `. /job.sh\n${job.script}\n`);
  });
  await box.run('sh', ['-c', 'find -L . | cpio -oL -H newc -R 0:0 >../image'], { cwd: box.path('tree') });
  return box.path('image');
}
