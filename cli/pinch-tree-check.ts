// `pinch-run tree.check`. It is not a command, but a bundle that pinch-run loads on demand.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { openLocalSources } from '../sources/local.ts';
import { pillarHost, SILENT } from '../sources/pillar/renderer.ts';
import { sourceSettings } from '../sources/settings.ts';
import { bindCall } from '../states/call.ts';
import { checkPillarTree, checkTree, type TreeProblem } from '../states/check/tree-check.ts';
import { loadConfig } from '../states/config/load.ts';
import type { Context } from '../states/context.ts';
import { describeLocation, PinchError } from '../states/errors.ts';
import type { FileServer } from '../states/files/file-server.ts';
import { folderFiles } from '../states/files/folders.ts';
import { parseArguments } from '../states/formats/arguments.ts';
import { createRegistry } from '../states/registry.ts';
import { stateSettings } from '../states/settings.ts';
import { unpack } from '../states/values/pack.ts';
import type { Dict } from '../states/values/value.ts';
import { EXIT } from './command.ts';
import type { Printer } from './output/printer.ts';
import { printable } from './output/style.ts';
import { treeCheckFunction } from './own-functions.ts';

/** Returns the exit code. */
export function reportTreeProblems(configDir: string, words: readonly string[], printer: Printer): number {
  const { positional, keywords } = parseArguments(words);
  const { path, pillar } = bindCall(treeCheckFunction, positional, keywords).args;
  const { settings, opts } = loadConfig(configDir, 'master', { ...stateSettings, ...sourceSettings }, () => {});
  // Not the master's cache: it may be fetching from git, or belong to another user.
  const cacheDir = mkdtempSync(join(tmpdir(), 'pinch-check-'));
  try {
    const states = path ? oneFolder(path) : openLocalSources(opts, cacheDir).files;
    const pillars = pillar ? oneFolder(pillar) : folderFiles(path ? new Map() : settings.pillar_roots);
    const count = countSls(states);
    if (count === 0)
      throw new PinchError(`there are no SLS files in ${path ?? `the trees that ${configDir}/master names`}`);
    const problems = [
      ...checkTree(contextOver(states, opts, cacheDir)),
      ...checkPillarTree(contextOver(pillars, opts, cacheDir)).map((each) => ({
        ...each,
        file: `pillar:${each.file}`,
      })),
    ];
    if (printer.forPeople) printer.lines(describe(problems, count + countSls(pillars)));
    else printer.data(unpack(problems));
    return problems.length > 0 ? EXIT.failed : EXIT.ok;
  } finally {
    rmSync(cacheDir, { recursive: true, force: true });
  }
}

function oneFolder(path: string): FileServer {
  return folderFiles(new Map([['base', [resolve(path)]]]));
}

function countSls(files: FileServer): number {
  const paths = files.environments().flatMap((saltenv) => files.list(saltenv).files);
  return paths.filter((path) => path.endsWith('.sls')).length;
}

function contextOver(files: FileServer, opts: Dict, cacheDir: string): Context {
  return {
    opts,
    grains: new Map(),
    pillar: new Map(),
    saltenv: 'base',
    test: true,
    files,
    registry: createRegistry(),
    host: pillarHost(cacheDir),
    log: SILENT,
    job: { retcode: 0, memo: new Map() },
  };
}

function describe(problems: readonly TreeProblem[], slsCount: number): string[] {
  const lines = problems.map((each) => printable(`${describeLocation(each)}: ${each.problem}`));
  return [...lines, `SLS files checked: ${slsCount}. Problems: ${problems.length || 'none'}.`];
}
