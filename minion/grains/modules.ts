// Users' grain modules, from `_grains/` in the state tree.
import { spawnSync } from 'node:child_process';
import { basename } from 'node:path';
import { codeOf } from '../../states/errors.ts';
import type { FileServer } from '../../states/files/file-server.ts';
import { loadJson } from '../../states/formats/json.ts';
import { toPlain } from '../../states/values/pack.ts';
import { str } from '../../states/values/print.ts';
import { type Dict, isDict } from '../../states/values/value.ts';
import type { GrainModules } from './cache.ts';
import { JAVASCRIPT_RUNNER, PYTHON_RUNNER } from './runners.ts';

const MAX_OUTPUT_BYTES = 4 * 2 ** 20;

const LANGUAGES = [
  { files: /\.py$/, program: 'python3', args: ['-B', '-c', PYTHON_RUNNER] },
  { files: /\.[cm]?js$/, program: process.execPath, args: ['-e', JAVASCRIPT_RUNNER] },
];

/** A source's grains, or why it gave none. */
export type Attempt = Dict | { readonly failure: string };

export function readGrainModules(files: FileServer, saltenv: string): GrainModules {
  const paths = files
    .list(saltenv, '_grains')
    .files.filter((path) => /^_grains\/[^_./][^/]*$/.test(path) && LANGUAGES.some((each) => each.files.test(path)));
  if (paths.length > 0) files.prefetch(paths.map((path) => ({ saltenv, path })));
  return Object.fromEntries(paths.map((path) => [basename(path), new TextDecoder().decode(files.read(saltenv, path))]));
}

/** Runs the modules of each language in one process, so that none can hang or crash the job. */
export function runGrainModules(
  modules: GrainModules,
  grains: Dict,
  opts: Dict,
  timeout: number,
): Map<string, Attempt> {
  const attempts = new Map<string, Attempt>();
  for (const { files, program, args } of LANGUAGES) {
    const own = Object.entries(modules).filter(([name]) => files.test(name));
    if (own.length === 0) continue;
    const child = spawnSync(program, args, {
      input: JSON.stringify({ modules: own, grains: toPlain(grains), opts: toPlain(opts) }),
      stdio: ['pipe', 'ignore', 'ignore', 'pipe'],
      timeout: Math.ceil(timeout * 1000),
      killSignal: 'SIGKILL',
      maxBuffer: MAX_OUTPUT_BYTES,
    });
    const failure = explainEarlyEnd(codeOf(child.error), program, timeout);
    for (const [name] of own) attempts.set(name, { failure });
    for (const line of String(child.output?.[3] ?? '')
      .split('\n')
      .slice(0, -1)) {
      const answer = loadJson(line, '_grains') as Dict;
      const found = answer.get('grains');
      attempts.set(str(answer.get('name') ?? ''), isDict(found) ? found : { failure: str(answer.get('error') ?? '') });
    }
  }
  return attempts;
}

function explainEarlyEnd(code: string | undefined, program: string, timeout: number): string {
  if (code === 'ENOENT') return `${program} is not installed`;
  if (code === 'ETIMEDOUT') return `it did not finish within ${timeout} s (grains_timeout)`;
  if (code === 'ENOBUFS') return `its grains are larger than ${MAX_OUTPUT_BYTES / 2 ** 20} MiB`;
  return `${basename(program)} ended before the module did`;
}
