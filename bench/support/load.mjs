// Lets a benchmark import TypeScript modules of the project, bundled as the commands are.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { PROJECT } from './scratch.mjs';

/** Writes a bundle with the exports of the modules, which are paths from the project's root. */
export function bundle(folder, ...modules) {
  const outfile = join(folder, 'bundle.cjs');
  const contents = modules.map((path) => `export * from './${path}';`).join('\n');
  buildSync({ stdin: { contents, resolveDir: PROJECT }, bundle: true, platform: 'node', outfile, logLevel: 'error' });
  return outfile;
}

export const load = createRequire(import.meta.url);

export const SOURCES = ['sources/publish.ts', 'sources/device.ts', 'states/files/objects.ts', 'states/values/pack.ts'];

export function storesIn(folder, { ObjectFolder }) {
  const [states, pillar] = ['states', 'pillar'].map((name) => new ObjectFolder(join(folder, 'store', name)));
  return { states, pillar, workDir: join(folder, 'store', 'work') };
}
