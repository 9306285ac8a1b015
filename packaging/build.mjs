// Bundles each entry into one CommonJS file, which Node starts fastest.
import { chmodSync, readdirSync, readFileSync } from 'node:fs';

const { build } = await import('esbuild').catch((error) => {
  // npm leaves these out when it installs a git URL with -g.
  console.error(
    `${error.message}\nIn a clone, run 'npm ci' first. For a git URL, install the file that 'npm pack URL' makes.`,
  );
  process.exit(1);
});

/** These start for every job on a device, and are large enough for compiling to be much of that. */
const PRECOMPILED = ['pinch-call.ts', 'pinch-minion-worker.ts'];

/** These run on the Node that Raspberry Pi OS brings. Node 26 has no build for a 32-bit Pi. */
const FOR_DEVICES = ['pinch-minion.ts', ...PRECOMPILED];

const isDebug = Boolean(process.env.PINCH_DEBUG_BUILD);
const options = {
  bundle: true,
  platform: 'node',
  format: 'cjs',
  minify: !isDebug,
  external: ['better-sqlite3'],
  // It is a copy of Node's own streams, for browsers.
  alias: { 'readable-stream': 'node:stream' },
  logLevel: 'warning',
};

async function buildEntry(name) {
  const target = FOR_DEVICES.includes(name) ? 'node18' : 'node26';
  const entry = { ...options, target, entryPoints: [`cli/${name}`] };
  const output = { outfile: `dist/${name.replace(/\.ts$/, '.js')}`, banner: { js: '#!/usr/bin/env node' } };
  if (isDebug || !PRECOMPILED.includes(name)) return build({ ...entry, ...output });
  const [{ text }] = (await build({ ...entry, write: false })).outputFiles;
  const BUNDLE = JSON.stringify(`(function (require, __filename, __dirname) {${text}})`);
  return build({ ...entry, ...output, entryPoints: ['packaging/launcher.ts'], define: { BUNDLE } });
}

const entries = readdirSync('cli').filter((name) => name.startsWith('pinch'));
await Promise.all(entries.map(buildEntry));
for (const file of Object.values(JSON.parse(readFileSync('package.json', 'utf8')).bin)) chmodSync(file, 0o755);

await build({
  entryPoints: ['index.html', 'icon.svg', 'style.css', 'main.ts'].map((name) => `master/dashboard/browser/${name}`),
  outdir: 'dist/dashboard',
  bundle: true,
  format: 'esm',
  target: 'es2023',
  loader: { '.html': 'copy', '.svg': 'copy' },
  minify: !isDebug,
  logLevel: 'warning',
});
