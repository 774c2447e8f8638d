import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['build*/'] },
  js.configs.recommended,
  { rules: { eqeqeq: ['error', 'smart'], 'no-var': 'error', 'prefer-const': 'error' } },
  { ignores: ['web/**', 'daemon/**'], languageOptions: { globals: globals.node } },
  { files: ['web/**', 'daemon/**/*.js'], languageOptions: { globals: globals.browser } },
];
