// Where the checkout and the build under test are. PROFD_BUILD names the build's folder.
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = resolve(fileURLToPath(import.meta.url), '../../../..');
export const build = resolve(process.env.PROFD_BUILD ?? join(root, 'build'));
export const profdPath = join(build, 'bin/profd');

/** 'address' or 'thread' if profd is built with that sanitizer, which costs memory; else ''. */
export const sanitizer = process.env.PROFD_SANITIZE ?? '';

/** A library by its file name, such as 'libprofd-preload.so'. */
export const library = (name) => join(build, 'lib', name);

/** A program that tests/workloads/*.cmake builds. */
export const workload = (name) => join(build, 'tests', name);
