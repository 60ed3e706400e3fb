import js from '@eslint/js';
import globals from 'globals';

export default [
  js.configs.recommended,
  {ignores: ['viewer/**'], languageOptions: {globals: globals.nodeBuiltin}},
  {files: ['viewer/**', 'spec/browser/**'], languageOptions: {globals: globals.browser}},
];
