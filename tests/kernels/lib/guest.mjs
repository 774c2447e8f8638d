// Boots a kernel in QEMU, runs jobs in it, and judges each as a subtest.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, readdirSync } from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { findProgram, loadProfile, sandbox, skip } from '../../e2e/lib/index.mjs';
import { jobName, makeImage } from './image.mjs';
import { SERIES, kernelPath, processor } from './processors.mjs';

const PATIENCE_MS = 600_000;

/** What a job left in its folder. */
class Results {
  constructor(folder) {
    this.folder = folder;
  }

  text(name) {
    return readFileSync(`${this.folder}/${name}`, 'utf8');
  }

  /** What `keep NAME` kept. It must have exited with `status`; null allows any. */
  run(name, status = 0) {
    const [stdout, stderr] = [this.text(`${name}.stdout`), this.text(`${name}.stderr`)];
    const run = { stdout, stderr, status: Number(this.text(`${name}.status`)) };
    if (status !== null) assert.equal(run.status, status, `${name}: ${JSON.stringify(run)}`);
    return run;
  }

  /** What `capture NAME` or `save NAME` kept: a checked Profile, with `report`. */
  async profile(name, status = 0) {
    if (existsSync(`${this.folder}/${name}.status`)) this.run(name, status);
    const profile = await loadProfile(`${this.folder}/${name}.json`);
    return Object.assign(profile, { report: JSON.parse(this.text(`${name}.report`)) });
  }
}

function boot(box, series, image, { smp, commandLine = [] }) {
  const words = [...processor.commandLine, 'loglevel=1', 'panic=-1', ...commandLine];
  return box.spawn(processor.emulator, [
    // With a thread for each CPU, the guest can crash as its kernel patches its own code.
    ...['-accel', 'tcg,thread=single'],
    ...['-nodefaults', '-nic', 'none', '-display', 'none', '-no-reboot'],
    ...['-m', '1024', '-serial', 'stdio', ...processor.options],
    ...(smp ? ['-smp', smp] : processor.exact),
    ...['-kernel', kernelPath(series), '-initrd', image, '-append', words.join(' ')],
  ]);
}

/** Stops the guest now and then until the job is over, as a busy hypervisor does. */
async function stall(guest, name) {
  while (guest.status === undefined && !guest.stdout.includes(`@files ${name}`)) {
    guest.kill('SIGSTOP');
    await sleep(40);
    guest.kill('SIGCONT');
    await sleep(40);
  }
}

async function awaitResults(box, guest, job, name) {
  await guest.waitFor(new RegExp(`@begin ${name}`), PATIENCE_MS);
  if (job.stalls) await stall(guest, name);
  const [, files] = await guest.waitFor(new RegExp(`@files ${name}([^@]*)@end`), PATIENCE_MS);
  mkdirSync(box.path(name));
  await box.run('tar', ['-xzC', name], { input: Buffer.from(files, 'base64') });
  return new Results(box.path(name));
}

async function judge(t, job, results) {
  try {
    assert.equal(results.text('status'), '0\n', "the job's script failed");
    await job.check(results);
  } catch (error) {
    for (const name of readdirSync(results.folder).filter((each) => /(log|stderr)$/.test(each)))
      if (results.text(name)) t.diagnostic(`${name}: ${results.text(name).trim()}`);
    throw error;
  }
}

/**
 * One boot of each series. With no `machine.smp`, which is QEMU's, there is one CPU and an exact
 * clock. `machine.commandLine` adds to the kernel's. A job has:
 *   name, check(results)  its subtest
 *   script                shell, with the functions of job.sh, run by an ordinary user unless `asRoot`
 *   programs              the workloads, and programs from the PATH, that it needs beside busybox
 *   folders               others that it needs, whole and under the same path
 *   sysctl, prepare       settings below `kernel.`, and shell that root runs first
 *   stalls                true to keep stopping the guest while it runs
 */
export function testGuest(title, jobs, { series = SERIES, ...machine } = {}) {
  for (const each of series) {
    test(`Linux ${each}, ${title}`, async (t) => {
      if (!existsSync(kernelPath(each)) || !findProgram(processor.emulator))
        return skip(t, "it needs QEMU and Debian's kernel, which ./dev kernels fetches");
      const box = sandbox(t);
      const guest = boot(box, each, await makeImage(box, jobs), machine);
      const [, release] = await guest.waitFor(/@release (\S+)\s/, PATIENCE_MS);
      assert.ok(release.startsWith(`${each}.`), release);
      t.diagnostic(release);
      for (const [index, job] of jobs.entries())
        await t.test(job.name, async (t) =>
          judge(t, job, await awaitResults(box, guest, job, jobName(index))),
        );
    });
  }
}
