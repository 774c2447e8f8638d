// --runtime-names, on .NET.
import assert from 'node:assert/strict';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertNamedSplit } from '../e2e/lib/generated.mjs';
import { condaPrefix, sandbox, skip } from '../e2e/lib/index.mjs';
import * as s from '../e2e/lib/sampling.mjs';
import { script } from '../e2e/lib/scripts.mjs';

/** With the compiler alone, as `dotnet build` would ask a registry. Gives the command that runs it. */
async function build(box, home) {
  const version = (folder) => readdirSync(join(home, folder))[0];
  const framework = { name: 'Microsoft.NETCore.App', version: version('shared/Microsoft.NETCore.App') };
  const libraries = ['System.Private.CoreLib', 'System.Runtime'].map(
    (name) => `-r:${join(home, 'shared', framework.name, framework.version, name)}.dll`,
  );
  const compiler = join(home, 'sdk', version('sdk'), 'Roslyn/bincore/csc.dll');
  await box.run(join(home, 'dotnet'), [compiler, '-optimize', '-out:split.dll', ...libraries, script('Split.cs')]);
  writeFileSync(box.path('split.runtimeconfig.json'), JSON.stringify({ runtimeOptions: { framework } }));
  return [join(home, 'dotnet'), 'split.dll', 2];
}

for (const engine of s.ENGINES)
  test(`.NET's methods are named, in whole stacks (${engine})`, async (t) => {
    const prefix = condaPrefix('slow-dotnet');
    if (!prefix) return skip(t, '.NET comes from conda-forge, which needs micromamba');
    const box = sandbox(t);
    const command = await build(box, join(prefix, 'lib/dotnet'));
    const profile = await s.recordWith(box, engine, command, { flags: ['--runtime-names'] });
    assertNamedSplit(profile);
    const sixty = s.running(profile.samples).filter(({ frames }) => /sixty/.test(frames.at(-1)));
    s.assertShare(sixty, s.isWhole, 0.95, 'whole');
    assert.match((await s.recordWith(box, engine, command)).run.stderr, /warning: .*--runtime-names/);
  });
