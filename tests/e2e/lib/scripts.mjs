// The interpreters that tests run, and questions about the script frames in a profile.
import { join } from 'node:path';
import { condaPrefix } from './needs.mjs';
import { workloadSource } from './sampling.mjs';

export const DEBIAN_PYTHON = '/usr/bin/python3';
export const script = (name) => workloadSource(`scripts/${name}`);

/** conda-forge's, or undefined. */
export function python(version) {
  const prefix = condaPrefix(`scripts-${version}`);
  return prefix && join(prefix, 'bin/python');
}

/** The names of a sample's script frames, root first. */
export const scriptFrames = ({ frames, locations }) =>
  frames.filter((_, i) => /:\d+\)$/.test(locations[i]) && !locations[i].includes(' (in '));

/** The samples whose script frames hold these, one right after the other. */
export const through = (samples, ...names) =>
  samples.filter((sample) => `;${scriptFrames(sample).join(';')};`.includes(`;${names.join(';')};`));

/** Of split.py or split.rb: the samples under each function, and the stacks that it cannot have. */
export function readSplit(samples) {
  const possible = /^(<module>;main|(<main>;)+block in <main>);(sixty(;via)?(;left)?|forty(;via)?(;right)?)$/;
  const stacks = [...new Set(samples.map((sample) => scriptFrames(sample).join(';')))];
  return {
    sixty: through(samples, 'sixty').length,
    forty: through(samples, 'forty').length,
    impossible: stacks.filter((stack) => /\b(sixty|forty|right|via)\b/.test(stack) && !possible.test(stack)),
  };
}
