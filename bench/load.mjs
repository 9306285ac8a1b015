// Lets a benchmark import TypeScript modules of the project, bundled as the commands are.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';

/** Writes a bundle with the exports of the modules, which are paths from the project's root. */
export function bundle(folder, ...modules) {
  const outfile = join(folder, 'bundle.cjs');
  const contents = modules.map((path) => `export * from './${path}';`).join('\n');
  const resolveDir = fileURLToPath(new URL('..', import.meta.url));
  buildSync({ stdin: { contents, resolveDir }, bundle: true, platform: 'node', outfile, logLevel: 'error' });
  return outfile;
}

export const load = createRequire(import.meta.url);

export const SOURCES = ['sources/publish.ts', 'sources/device.ts', 'states/files/objects.ts', 'states/values/pack.ts'];

export function storesIn(folder, { ObjectFolder }) {
  const [states, pillar] = ['states', 'pillar'].map((name) => new ObjectFolder(join(folder, 'store', name)));
  return { states, pillar, workDir: join(folder, 'store', 'work') };
}

export function timed(work) {
  const start = performance.now();
  const result = work();
  return { result, ms: Math.round(performance.now() - start) };
}
