// Writes build/tidy/compile_commands.json, with one command for each of the project's C files, and
// prints those files. Given a second command, clang-tidy 14 forgets what va_start does.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';

const all = JSON.parse(readFileSync('build/compile_commands.json', 'utf8'));
const ours = all.filter(({ file }) => file.endsWith('.c') && !file.startsWith(resolve('build')));
const byFile = new Map(ours.reverse().map((command) => [command.file, command]));

mkdirSync('build/tidy', { recursive: true });
writeFileSync('build/tidy/compile_commands.json', JSON.stringify([...byFile.values()]));
console.log([...byFile.keys()].sort().join('\n'));
