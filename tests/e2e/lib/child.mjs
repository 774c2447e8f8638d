// A process that a test started, with its output.
import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = 120_000;

/** Asks `check` again and again, and gives its first truthy answer. */
export async function until(what, check, timeoutMs = PATIENCE_MS) {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 5; ; pause = Math.min(pause * 2, 100)) {
    const answer = await check();
    if (answer) return answer;
    if (Date.now() > deadline) throw new Error(`timed out waiting for ${what}`);
    await sleep(pause);
  }
}

const running = new Set();
process.on('exit', () => running.forEach((child) => child.killGroup()));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

export class Child {
  stdout = '';
  stderr = '';
  /** Its exit status as a shell gives it, once it has exited. */
  status;
  /** The name of the signal that ended it, or null. */
  signal = null;
  #process;
  #closed;

  /** It leads a process group, so that whatever it starts can be ended with it. */
  constructor(command, args, options) {
    this.command = [command, ...args].join(' ');
    this.#process = spawn(command, args.map(String), { ...options, detached: true });
    this.pid = this.#process.pid;
    this.stdin = this.#process.stdin?.on('error', () => {});
    for (const name of ['stdout', 'stderr'])
      this.#process[name]?.setEncoding('utf8').on('data', (text) => (this[name] += text));
    running.add(this);
    this.#process.on('error', (error) => (this.stderr += `${error.message}\n`));
    this.#process.on('exit', (code, signal) => {
      this.signal = signal;
      this.status = code ?? 128 + constants.signals[signal];
    });
    this.#closed = new Promise((resolve) =>
      this.#process.on('close', () => {
        this.status ??= 127;
        running.delete(this);
        resolve();
      }),
    );
  }

  /** The command and the end of its output, for a failure's message. */
  toString() {
    const tail = (text) => text.slice(-4000);
    return `${this.command}\nstatus: ${this.status}\nstdout: ${tail(this.stdout)}\nstderr: ${tail(this.stderr)}`;
  }

  /** Waits until stdout or stderr matches, and gives the match. */
  async waitFor(pattern, timeoutMs) {
    const found = () => this.stdout.match(pattern) ?? this.stderr.match(pattern);
    await until(pattern, () => found() || !running.has(this), timeoutMs).catch(() => {});
    if (!found()) throw new Error(`no ${pattern} from ${this}`);
    return found();
  }

  /** Waits until it has exited and its output has ended, and gives itself. */
  async wait(timeoutMs = PATIENCE_MS) {
    let timer;
    const late = new Promise((_, reject) => {
      timer = setTimeout(() => reject(new Error(`timed out waiting for ${this}`)), timeoutMs);
    });
    await Promise.race([this.#closed, late]).finally(() => clearTimeout(timer));
    return this;
  }

  kill(signal = 'SIGTERM') {
    this.#process.kill(signal);
  }

  /** Signals it alone, and waits. */
  stop(signal = 'SIGINT') {
    this.kill(signal);
    return this.wait();
  }

  /** Signals its whole group, as Ctrl-C does with 'SIGINT'. */
  killGroup(signal = 'SIGKILL') {
    try {
      if (running.has(this) && this.pid) process.kill(-this.pid, signal);
    } catch (error) {
      if (error.code !== 'ESRCH') throw error;
    }
  }

  /** Ends its group, without waiting for the output of any process that left the group. */
  async destroy() {
    this.killGroup();
    await until(`the end of ${this.command}`, () => this.status !== undefined);
    this.#process.stdio.forEach((stream) => stream?.destroy());
    await this.#closed;
  }
}
