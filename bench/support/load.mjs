// Lets a benchmark import TypeScript modules of the project, bundled as the commands are.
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
