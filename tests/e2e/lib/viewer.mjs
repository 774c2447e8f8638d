// A session of profiler-cli, which is the Firefox Profiler's own code without its interface.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { root } from './build.mjs';
import { until } from './child.mjs';

const CLI = join(root, 'node_modules/.bin/profiler-cli');

/** The two URLs inside a viewer link, or null if it is not one. */
export function parseViewerLink(link) {
  const profile = link.match(/\/from-url\/([^/?]+)/);
  if (!profile) return null;
  const symbolServer = new URL(link).searchParams.get('symbolServer');
  return { profileUrl: decodeURIComponent(profile[1]), symbolServer };
}

export class Viewer {
  /** The paths asked of the stand-in symbol server, which a load with none of its own gets. */
  symbolRequests = [];
  #box;
  #env;
  #server = createServer((request, response) => {
    this.symbolRequests.push(request.url);
    response.writeHead(404).end();
  });

  constructor(box, folder) {
    this.#box = box;
    this.#env = { PROFILER_CLI_SESSION_DIR: folder, PROFILER_CLI_LOAD_TIMEOUT_MS: '600000' };
  }

  #run(args, options) {
    return this.#box.run(process.execPath, [CLI, ...args], { env: this.#env, ...options });
  }

  async #standIn() {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${this.#server.address().port}`;
  }

  /** The symbol server is always given, or the viewer would ask Mozilla's. */
  async load(source, { symbolServer, timeoutMs } = {}) {
    const link = parseViewerLink(source);
    const server = symbolServer ?? link?.symbolServer ?? (await this.#standIn());
    const args = ['load', link?.profileUrl ?? source, '--symbol-server', server];
    const load = await this.#run([...args, '--session', 'test'], { status: null, timeoutMs });
    if (load.status === 0) return;
    // On a busy machine `load` gives up on its daemon, which goes on loading.
    if (!load.stderr.includes('did not become ready'))
      throw new Error(`the viewer refused the profile: ${load}`);
    const loaded = async () => {
      const info = await this.#run(['profile', 'info', '--session', 'test'], { status: null });
      if (/load failed/i.test(info.stderr)) throw new Error(`the viewer refused it: ${info}`);
      return info.status === 0;
    };
    await until(`the viewer to finish ${load}`, loaded, timeoutMs);
  }

  /** What a command prints: text('thread', 'select', 't-0'). */
  async text(...args) {
    return (await this.#run([...args, '--session', 'test'])).stdout;
  }

  /** The same with --json, parsed: json('thread', 'functions', '--include-idle'). */
  async json(...args) {
    const text = await this.text(...args, '--json');
    return JSON.parse(text.slice(text.search(/^[[{]/m)));
  }

  async close() {
    await this.#run(['stop', '--all'], { status: null });
    this.#server.close();
  }
}
