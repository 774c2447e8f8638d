// profd away from its checkout: installed, packaged, and inside another project.
import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdirSync, readFileSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { synthetic } from './lib/daemon.mjs';
import { build, loadProfile, profdPath, root, sandbox } from './lib/index.mjs';
import { buildHot } from './lib/names.mjs';

const outside = join(root, 'tests/workloads/outside');

/** From the folder with the rules: the build's own would write a manifest where tests may not. */
async function install(box, prefix = box.path('prefix')) {
  await box.run('cmake', ['--install', join(build, 'packaging'), '--prefix', prefix]);
  return prefix;
}

async function record(box, profd, command, flags = []) {
  await box.run(profd, ['record', ...flags, '-o', 'out.json', '--', ...command]);
  return loadProfile(box.path('out.json'));
}

/** The timer engine needs the preload library, and --itt the collector. */
async function assertRecords(box, profd) {
  const { program } = await buildHot(box);
  const { samples } = await record(box, profd, [program], ['--engine', 'timer', '--itt']);
  assert.ok(samples.some(({ frames }) => frames.join().endsWith('main,churn,stir')));
}

async function assertZones(box, profd, program) {
  const { markers } = await record(box, profd, [box.path(program)]);
  assert.equal(markers.filter(({ name }) => name === 'outside').length, 3, program);
}

async function buildOutside(box, profd, flags) {
  await box.run('cmake', ['-S', outside, '-B', 'outside', ...flags]);
  await box.run('cmake', ['--build', 'outside', '-j', '2']);
  await assertZones(box, profd, 'outside/shared');
  await assertZones(box, profd, 'outside/static');
}

test('an installed tree can be moved, and still records and serves its page', async (t) => {
  const box = sandbox(t);
  renameSync(await install(box), box.path('moved'));
  const profd = box.path('moved/bin/profd');
  await assertRecords(box, profd);
  const preload = await box.run(profd, ['record', '--locks', '-o', 'x', '--', 'printenv', 'LD_PRELOAD']);
  assert.ok(preload.stdout.startsWith(box.path('moved/lib')), preload.stdout);

  const [page] = await box.spawn(profd, ['--port', '0']).waitFor(/http:\S+(?=\s)/);
  assert.match(await (await fetch(page)).text(), /<title>/);
});

test('a project builds against a moved tree through pkg-config and find_package', async (t) => {
  const box = sandbox(t);
  const [prefix, lib] = [box.path('moved'), box.path('moved/lib')];
  renameSync(await install(box), prefix);
  const profd = join(prefix, 'bin/profd');
  await buildOutside(box, profd, [`-DCMAKE_PREFIX_PATH=${prefix}`]);

  const env = { PKG_CONFIG_PATH: join(lib, 'pkgconfig') };
  const flags = (await box.run('pkg-config', ['--cflags', '--libs', 'profd'], { env })).stdout;
  await box.run('cc', [join(outside, 'main.c'), ...flags.trim().split(' '), `-Wl,-rpath,${lib}`]);
  await assertZones(box, profd, 'a.out');
  assert.match((await box.run('readelf', ['-d', 'a.out'])).stdout, /\[libprofd\.so\.0\]/);
});

for (const compiler of ['gcc', 'clang', 'musl-gcc'])
  test(`the client alone builds through FetchContent with ${compiler}`, async (t) => {
    const box = sandbox(t);
    for (const name of ['CMakeLists.txt', 'client', 'schema'])
      cpSync(join(root, name), box.path('origin', name), { recursive: true });
    const git = (...args) => box.run('git', ['-C', 'origin', '-c', 'user.name=test', '-c', 'user.email=', ...args]);
    await git('init', '-b', 'main');
    await git('add', '.');
    await git('commit', '-m', 'The client');

    await buildOutside(box, profdPath, [
      `-DPROFD_URL=file://${box.path('origin')}`,
      `-DCMAKE_C_COMPILER=${compiler}`,
      '-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON',
      '-DPROFD_WERROR=ON',
    ]);
  });

test('the Debian package has its dependencies and notices, and its program records', async (t) => {
  const box = sandbox(t);
  await box.run('cpack', ['--config', join(build, 'CPackConfig.cmake'), '-B', box.dir]);
  const file = readdirSync(box.dir).find((name) => /^profd_[\d.]+_amd64\.deb$/.test(name));
  const depends = (await box.run('dpkg-deb', ['-f', file, 'Depends'])).stdout;
  await box.run('dpkg-deb', ['-x', file, 'tree']);
  const text = (path) => readFileSync(box.path('tree/usr/share', path), 'utf8');

  for (const name of ['libc', 'libuv', 'libjansson', 'libzstd', 'libmicrohttpd', 'libdw', 'zlib'])
    assert.match(depends, new RegExp(`\\b${name}\\d\\w* \\(>= `));
  assert.match(text('doc/profd/copyright'), /MIT License.*libiberty.*libmicrohttpd/s);
  assert.match(text('systemd/user/profd.service'), /^ExecStart="\/usr\/bin\/profd" serve$/m);
  for (const path of ['man/man1/profd.1.gz', 'zsh/vendor-completions/_profd'])
    assert.ok(existsSync(box.path('tree/usr/share', path)), path);
  await assertRecords(box, box.path('tree/usr/bin/profd'));
});

test('the tarball loads only the C library from outside, and has a notice for each other', async (t) => {
  const box = sandbox(t);
  await box.run('cpack', ['--config', join(build, 'CPackConfig.cmake'), '-G', 'TGZ', '-B', 'out'], { timeoutMs: 300_000 });
  mkdirSync(box.path('tree'));
  await box.run('sh', ['-c', 'tar -xzf out/profd-*-linux-*.tar.gz -C tree --strip-components=1']);
  const loaded = [...(await box.run('ldd', ['tree/bin/profd'])).stdout.matchAll(/(\S+) => (\S+)/g)];
  const foreign = loaded.filter(([, , path]) => !path.startsWith(box.path('tree'))).map(([, name]) => name);
  assert.deepEqual(foreign.sort(), ['libc.so.6', 'libm.so.6']);

  const notices = box.path('tree/share/doc/profd/libraries');
  const index = readFileSync(join(notices, 'README'), 'utf8');
  for (const name of readdirSync(box.path('tree/lib/profd'))) assert.ok(index.includes(`  ${name}  `), name);
  assert.match(readFileSync(join(notices, 'libdw1'), 'utf8'), /LGPL/);
  assert.ok(existsSync(join(notices, 'common-licenses/LGPL-3')));
  await assertRecords(box, box.path('tree/bin/profd'));
});

test('a configure that fails names every package to install', async (t) => {
  const box = sandbox(t);
  const env = { PKG_CONFIG_LIBDIR: box.dir };
  const { stderr } = await box.run('cmake', ['-S', root, '-B', 'build'], { env, status: 1 });
  assert.match(stderr, /libuv>=[\d.]+: install libuv1-dev.*install libdw-dev/s);
});

test('systemd accepts the units, and the service names the installed program', async (t) => {
  const box = sandbox(t);
  const prefix = await install(box, box.path('my prefix'));
  const units = ['profd.socket', 'profd.service'].map((name) => join(prefix, 'share/systemd/user', name));
  mkdirSync(box.path('runtime'), 0o700);
  const env = { XDG_RUNTIME_DIR: box.path('runtime') };

  const { stderr } = await box.run('systemd-analyze', ['--user', '--man=no', 'verify', ...units], { env });
  assert.doesNotMatch(stderr, /profd\.(socket|service)/);
  assert.ok(readFileSync(units[1], 'utf8').includes(`ExecStart="${prefix}/bin/profd" serve`));
});

test('each command has a man page with all its options', async (t) => {
  const box = sandbox(t);
  const env = { MANPATH: join(await install(box), 'share/man'), MANWIDTH: '100' };
  const man = async (name) => {
    const { stdout, stderr } = await box.run('man', ['--warnings', name], { env });
    assert.equal(stderr, '');
    return stdout;
  };
  const overview = await man('profd');
  assert.match(overview, /profd-record\(1\).*PROFD_SOCKET/s);
  for (const [, name] of overview.matchAll(/profd-(\w+)\(1\)/g)) {
    const page = await man(`profd-${name}`);
    for (const option of (await box.profd([name, '--help'])).stdout.match(/--[\w-]+/g) ?? [])
      assert.ok(page.includes(option), `profd-${name}(1) lacks ${option}`);
  }
});

for (const [shell, flags, setUp] of [
  ['bash', '--norc', 'source share/bash-completion/completions/profd'],
  ['zsh', '-f', 'fpath+=$PWD/share/zsh/site-functions; autoload compinit; compinit -u -D'],
])
  test(`${shell} completes commands, options, choices and recordings`, async (t) => {
    const box = sandbox(t);
    const prefix = await install(box);
    await box.daemon();
    await synthetic(box, { id: 'abc123' });
    const env = { PATH: `${prefix}/bin:${box.env.PATH}`, TERM: 'xterm' };
    const terminal = box.spawn('script', ['-qfc', `${shell} ${flags}`, '/dev/null'], { env, cwd: prefix });
    terminal.stdin.write(`${setUp}; echo ready$?\n`);
    await terminal.waitFor(/ready0/);

    for (const [typed, completed] of [
      ['reco', 'record'],
      ['record --cpu-', 'record --cpu-time'],
      ['record -r 99 -- readel', 'record -r 99 -- readelf'],
      ['export --format ppr', 'export --format pprof'],
      ['export --format=fol', 'export --format=folded'],
      ['report ab', 'report abc123'],
      ['--max-d', '--max-disk'],
    ]) {
      // After the tab, Ctrl-A and Ctrl-E wrap the line in a command that prints it.
      terminal.stdout = '';
      terminal.stdin.write(`profd ${typed}\t\x01echo line$?: \x05 :end\n`);
      const [, line] = await terminal.waitFor(/line\d: profd (.*?)=? ?:end/);
      assert.equal(line, completed);
    }
  });
