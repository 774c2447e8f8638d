// What a test needs of the machine, and skipping where that is missing.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** `return skip(t, 'why')`. CI has everything, so there it is a failure. */
export function skip(t, reason) {
  if (process.env.CI === 'true') throw new Error(`no test may be skipped in CI: ${reason}`);
  t.skip(reason);
}

/** A program's full path, from PATH, or undefined. */
export function findProgram(name) {
  const folders = (process.env.PATH ?? '').split(delimiter);
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

/** Where ./dev put the conda-forge packages of tests/packages/LIST.txt, or undefined. */
export function condaPrefix(list) {
  const prefix = process.env.PROFD_CONDA && join(process.env.PROFD_CONDA, list);
  return prefix && existsSync(join(prefix, '.installed')) ? prefix : undefined;
}
