// A private folder, socket and data folder for one test, and the processes that it starts there.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { profdPath } from './build.mjs';
import { Child } from './child.mjs';
import { loadProfile } from './gecko.mjs';
import { Viewer } from './viewer.mjs';

const SANITIZER_REPORT = /(ERROR|WARNING): \w+Sanitizer|: runtime error: /;
const LEFT_OUT = /^(PROFD_|XDG_|DEBUGINFOD_|NODE_TEST_)|^((WAYLAND_)?DISPLAY|BROWSER)$|_proxy$/i;

/** With a test's context it is closed when the test ends; without one, call close(). */
export function sandbox(t) {
  const box = new Sandbox();
  t?.after(() => box.close());
  return box;
}

class Sandbox {
  // Not under TMPDIR, which may be too long for a socket's path.
  dir = mkdtempSync('/tmp/profd-test-');
  socket = this.path('run/socket');
  data = this.path('data');
  env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !LEFT_OUT.test(name))),
    HOME: this.dir,
    PROFD_SOCKET: this.socket,
    PROFD_DATA_DIR: this.data,
  };
  #children = [];
  #daemons = [];
  #cleanups = [];
  #files = 0;

  path(...names) {
    return join(this.dir, ...names);
  }

  /** Starts a Child. `env` adds to the sandbox's; other options are those of Node's spawn. */
  spawn(command, args = [], { env, ...options } = {}) {
    const all = { cwd: this.dir, ...options, env: { ...this.env, ...env } };
    const child = new Child(command, args, all);
    this.#children.push(child);
    return child;
  }

  /** Runs it to its end, fed `input`. Fails unless it exits with `status`; null allows any. */
  async run(command, args = [], { input, status = 0, timeoutMs, ...options } = {}) {
    const child = this.spawn(command, args, options);
    child.stdin?.end(input);
    await child.wait(timeoutMs);
    if (status !== null) assert.equal(child.status, status, `expected ${status} from ${child}`);
    return child;
  }

  profd(args, options) {
    return this.run(profdPath, args, options);
  }

  spawnProfd(args, options) {
    return this.spawn(profdPath, args, options);
  }

  /** What a command that takes --json prints. */
  async json(args, options) {
    return JSON.parse((await this.profd([...args, '--json'], options)).stdout);
  }

  /** A listening daemon: a Child with `port`, and `url` down to the slash after its token. */
  async daemon(args = [], options = {}) {
    const child = this.spawnProfd(['serve', '--port', '0', ...args], options);
    this.#daemons.push(child);
    const [base, port] = await child.waitFor(/http:\/\/127\.[\d.]+:(\d+)\/[\w-]+(?=[/\s])/);
    return Object.assign(child, { url: `${base}/`, port: Number(port) });
  }

  /** `profd record FLAGS -o FILE -- COMMAND`: a checked Profile with `file` and the Child `run`. */
  async record(command, flags = [], options = {}) {
    const file = this.path(`profile-${++this.#files}.json`);
    const run = await this.profd(['record', ...flags, '-o', file, '--', ...command], options);
    return Object.assign(await loadProfile(file), { file, run });
  }

  /** `profd export ARGS -o FILE`: a checked Profile with `file`. */
  async export(args = []) {
    const file = this.path(`profile-${++this.#files}.json`);
    await this.profd(['export', ...args, '-o', file]);
    return Object.assign(await loadProfile(file), { file });
  }

  /** Loads a file, a profile's URL or a whole viewer link in profiler-cli. */
  async viewer(source, options) {
    const viewer = new Viewer(this, this.path(`viewer-${++this.#files}`));
    this.defer(() => viewer.close());
    await viewer.load(source, options);
    return viewer;
  }

  /** Runs when the sandbox closes, last in first out, before its processes are ended. */
  defer(cleanup) {
    this.#cleanups.unshift(cleanup);
  }

  /** Daemons get to exit by themselves, so that a leak is reported. Any report fails the test. */
  async close() {
    try {
      // One that fails must not keep a later one's server, and so the test, alive.
      const failures = [];
      for (const cleanup of this.#cleanups.splice(0))
        await Promise.resolve().then(cleanup).catch((error) => failures.push(error));
      if (failures.length) throw failures[0];
      for (const daemon of this.#daemons) {
        daemon.kill('SIGCONT');
        await daemon.stop('SIGTERM');
      }
    } finally {
      await Promise.all(this.#children.map((child) => child.destroy()));
      rmSync(this.dir, { recursive: true, force: true, maxRetries: 3 });
    }
    for (const { command, stderr } of this.#children)
      assert.ok(!SANITIZER_REPORT.test(stderr), `${command}\n${stderr}`);
  }
}
