// Bundles each entry into one CommonJS file, which Node starts fastest.
import { readdirSync } from 'node:fs';
import { build } from 'esbuild';

const entryPoints = readdirSync('cli')
  .filter((name) => name.startsWith('pinch'))
  .map((name) => `cli/${name}`);

await build({
  entryPoints,
  outdir: 'dist',
  bundle: true,
  platform: 'node',
  format: 'cjs',
  target: 'node18',
  minify: !process.env.PINCH_DEBUG_BUILD,
  external: ['better-sqlite3'],
  banner: { js: '#!/usr/bin/env node' },
  logLevel: 'warning',
});

await build({
  entryPoints: ['index.html', 'icon.svg', 'style.css', 'main.ts'].map((name) => `master/dashboard/browser/${name}`),
  outdir: 'dist/dashboard',
  bundle: true,
  format: 'esm',
  target: 'es2023',
  loader: { '.html': 'copy', '.svg': 'copy' },
  minify: !process.env.PINCH_DEBUG_BUILD,
  logLevel: 'warning',
});
