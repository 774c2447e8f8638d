// Everything that an end-to-end test or a benchmark needs of the harness.
export * from './build.mjs';
export * from './child.mjs';
export * from './gecko.mjs';
export * from './needs.mjs';
export * from './sandbox.mjs';
export * from './validate.mjs';
export * from './viewer.mjs';
