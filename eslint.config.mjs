import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['build/'] },
  js.configs.recommended,
  {
    rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' },
  },
  // Scripts under src are pasted into the HTML report.
  { files: ['src/**/*.js'], languageOptions: { sourceType: 'script', globals: globals.browser } },
  { ignores: ['src/**'], languageOptions: { globals: globals.node } },
];
