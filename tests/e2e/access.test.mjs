// Who may reach the daemon: each rule of docs/security.md. unit/gate_test.c has other users' clients.
import assert from 'node:assert/strict';
import { chmodSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { entryOf, http, synthetic, walk } from './lib/daemon.mjs';
import { sandbox } from './lib/index.mjs';

test('other users can read no file and reach no socket, whatever the umask', async (t) => {
  const box = sandbox(t);
  const umask = process.umask(0);
  const starting = box.daemon();
  process.umask(umask);
  await starting;
  await synthetic(box);
  const seen = [];
  for (const folder of [box.data, box.path('run')])
    walk(folder, (path, stats) => {
      seen.push(path);
      if (!stats.isSymbolicLink()) assert.equal(stats.mode & 0o077, 0, path);
    });
  for (const expected of [/socket$/, /token$/, /meta\.json$/, /\.log$/, /binaries\/\w+$/])
    assert.ok(seen.some((path) => expected.test(path)), `no ${expected} in ${seen}`);
});

test('a socket folder that someone else made, or can write to, is refused', async (t) => {
  const box = sandbox(t);
  assert.notEqual(statSync('/usr').uid, process.getuid(), 'run the tests as an ordinary user');
  const env = { PROFD_SOCKET: '/usr/profd-test-socket' };
  assert.match((await box.profd(['serve'], { env, status: 1 })).stderr, /belongs to another user/);

  mkdirSync(box.path('run'));
  chmodSync(box.path('run'), 0o777);
  for (const args of [['serve'], ['record', '-o', 'p.json', '--', 'echo', 'ran']]) {
    const { stdout, stderr } = await box.profd(args, { status: 1 });
    assert.match(stderr, /other users can write.*chmod 700/);
    assert.equal(stdout, '');
  }
});

test('HTTP listens on loopback alone', async (t) => {
  const daemon = await sandbox(t).daemon();
  const port = daemon.port.toString(16).toUpperCase().padStart(4, '0');
  const listening = new RegExp(`^ *\\d+: (\\w+):${port} \\S+ 0A `, 'gm');
  const addresses = [...readFileSync('/proc/net/tcp', 'utf8').matchAll(listening)];
  assert.deepEqual(addresses.map((match) => match[1]), ['0100007F']);
});

test('a wrong token gets nothing, not even CORS', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  const { id } = await synthetic(box);
  const { origin, pathname } = new URL(daemon.url);
  const token = pathname.slice(1, -1);
  for (const start of ['', `/${token.slice(0, -1)}`, `/${token}x`, `/${token.toUpperCase()}`])
    for (const [method, path] of [['GET', '/'], ['GET', '/recordings'], ['DELETE', `/recordings/${id}`]]) {
      const { status, headers, body } = await http(origin + start + path, { method });
      assert.deepEqual([status, headers['access-control-allow-origin']], [404, undefined]);
      assert.ok(!body.includes(token) && !body.includes(id));
    }
  const { status, headers } = await http(`${daemon.url}recordings/${id}`);
  assert.deepEqual([status, headers['access-control-allow-origin']], [200, '*']);
});

test('a foreign Host is refused; a forwarded port and an allowed name are not', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon(['--allow-host', 'box.example']);
  await synthetic(box);
  const ask = (host) => http(`${daemon.url}recordings`, { headers: { host } });
  for (const host of [`other.example:${daemon.port}`, 'localhost.other.example', '192.0.2.1']) {
    const reply = await ask(host);
    assert.equal(reply.status, 421);
    assert.match(reply.json().error, /--allow-host/);
  }
  for (const host of ['localhost:9', 'box.example:80'])
    assert.ok((await ask(host)).json()[0].profile_url.startsWith(`http://${host}/`));
});

test('another site can neither delete nor pin, even with the token', async (t) => {
  const box = sandbox(t);
  const daemon = await box.daemon();
  const { id } = await synthetic(box);
  const url = `${daemon.url}recordings/${id}`;
  for (const origin of ['https://profiler.firefox.com', 'http://127.0.0.1:1', 'null']) {
    assert.equal((await http(url, { method: 'DELETE', headers: { origin } })).status, 403);
    assert.equal((await http(`${url}/pin`, { method: 'PUT', headers: { origin } })).status, 403);
    assert.equal((await http(url, { method: 'POST', headers: { origin } })).status, 405);
    const headers = { origin, 'access-control-request-method': 'DELETE' };
    const preflight = await http(url, { method: 'OPTIONS', headers });
    assert.equal(preflight.headers['access-control-allow-methods'], 'GET, POST');
  }
  assert.equal((await entryOf(daemon, id)).pinned, false);

  const headers = { origin: new URL(url).origin };
  assert.equal((await http(`${url}/pin`, { method: 'PUT', headers })).status, 204);
  assert.equal((await entryOf(daemon, id)).pinned, true);
  assert.equal((await http(url, { method: 'DELETE', headers })).status, 204);
  assert.equal(await entryOf(daemon, id), undefined);
});

test('a token is read from a file as editors write it, and a weak one is refused', async (t) => {
  const box = sandbox(t);
  const flags = ['--token-file', box.path('token'), '--listen', '127.0.0.2'];
  assert.match((await box.profd(['serve', ...flags], { status: 1 })).stderr, /cannot read the token/);
  for (const weak of ['', 'secret', 'long enough but with spaces']) {
    writeFileSync(box.path('token'), weak);
    assert.match((await box.profd(['serve', ...flags], { status: 1 })).stderr, /must be 16 to 128/);
  }
  writeFileSync(box.path('token'), '\uFEFF Fleet-token_0123456789\r\n');
  const daemon = await box.daemon(flags);
  assert.equal(daemon.url, `http://127.0.0.2:${daemon.port}/Fleet-token_0123456789/`);
  assert.equal((await http(`${daemon.url}config`)).status, 200);
});
