import js from './tests/node_modules/@eslint/js/src/index.js';

export default [
  { ignores: ['target', 'dist'] },
  js.configs.recommended,
  // tsc finds undefined names in the page, and running finds them in the tests.
  { rules: { 'no-undef': 'off', eqeqeq: ['error', 'smart'], 'prefer-const': 'error' } },
  // The page's files share one scope.
  { files: ['src/app/page/*.js'], languageOptions: { sourceType: 'script' }, rules: { 'no-unused-vars': ['error', { vars: 'local' }] } },
];
