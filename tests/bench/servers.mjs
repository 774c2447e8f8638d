// Real servers under a steady load, on loopback or on a socket in the sandbox.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { until } from '../e2e/lib/index.mjs';

const POSTGRES = '/usr/lib/postgresql/15/bin';
/** The load ends with its sandbox, long before this. */
const LOAD_SECONDS = 600;

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

const succeeds = (box, command, args) => async () =>
  (await box.run(command, args, { status: null })).status === 0;

async function nginx(box) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}/page.html`;
  const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  writeFileSync(box.path('page.html'), 'x'.repeat(4096));
  writeFileSync(
    box.path('nginx.conf'),
    `daemon off; pid nginx.pid; events {}
     http { access_log off; ${folders.map((name) => `${name}_temp_path temp;`).join(' ')}
            server { listen 127.0.0.1:${port}; root .; } }`,
  );
  const server = box.spawn('/usr/sbin/nginx', ['-p', box.dir, '-e', 'stderr', '-c', 'nginx.conf']);
  await until('nginx', () => fetch(url).then((answer) => answer.ok, () => false));
  return { server, load: box.spawn('wrk', ['-t1', '-c16', `-d${LOAD_SECONDS}`, url]) };
}

async function redis(box) {
  const socket = box.path('redis.socket');
  const server = box.spawn('redis-server', ['--port', 0, '--unixsocket', socket, '--save', '']);
  await until('redis', succeeds(box, 'redis-cli', ['-s', socket, 'ping']));
  return { server, load: box.spawn('redis-benchmark', ['-s', socket, '-q', '-l', '-t', 'set,get']) };
}

async function postgres(box) {
  const run = (name, ...args) => box.run(`${POSTGRES}/${name}`, args);
  const at = ['-h', box.dir];
  await run('initdb', '--no-sync', '--auth=trust', '--locale=C', 'cluster');
  const server = box.spawn(`${POSTGRES}/postgres`, ['-D', 'cluster', '-k', box.dir, '-h', '']);
  // Its children lead groups of their own, and it has shared memory to remove.
  box.defer(() => server.stop('SIGQUIT'));
  await until('PostgreSQL', succeeds(box, `${POSTGRES}/pg_isready`, at));
  await run('pgbench', ...at, '-i', '-s', 4, 'postgres');
  const load = box.spawn(`${POSTGRES}/pgbench`, [...at, '-c4', '-P1', '-T', LOAD_SECONDS, 'postgres']);
  await load.waitFor(/progress/);
  return { server, load };
}

/** Each starts in a sandbox, and gives two Children: {server, load}. */
export const SERVERS = {
  'nginx under wrk': nginx,
  'redis under redis-benchmark': redis,
  'PostgreSQL under pgbench': postgres,
};
