import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['build/'] },
  js.configs.recommended,
  {
    rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' },
  },
  // Modules under src are joined into the script of the HTML report.
  { files: ['src/**/*.js'], languageOptions: { globals: globals.browser } },
  { ignores: ['src/**'], languageOptions: { globals: globals.node } },
];
