// From `file_roots` and `pillar_roots` as they are written to folders on disk.
import { lstatSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { PinchError } from '../states/errors.ts';
import { type Hidden, statTarget } from '../states/files/folders.ts';
import { globMatch } from '../states/text/glob.ts';
import { checkRegex, regexSearch } from '../states/text/regex.ts';
import type { SourceSettings } from './settings.ts';

/** As an environment it stands for any that is not listed, and in a path for that environment's name. */
export const ANY_ENVIRONMENT = '__env__';

export type Roots = Map<string, string[]>;

function namesIn(folder: string): string[] {
  return statTarget(folder)?.isDirectory() ? readdirSync(folder).sort() : [];
}

function expandGlob(pattern: string): string[] {
  let paths = ['/'];
  for (const part of resolve(pattern).split('/')) {
    paths = paths.flatMap((folder) => {
      if (!/[*?[]/.test(part)) return [join(folder, part)];
      const names = namesIn(folder).filter((name) => !name.startsWith('.') && globMatch(part, name));
      return names.map((name) => join(folder, name));
    });
  }
  return paths;
}

export function listedRoots(written: Roots): Roots {
  const listed = [...written].filter(([name]) => name !== ANY_ENVIRONMENT);
  return new Map(listed.map(([name, folders]) => [name, folders.flatMap(expandGlob)]));
}

/** The environments that `__env__` gives: those that have a folder, and `__env__` itself for folders that all share. */
export function dynamicRoots(written: Roots): Roots {
  const patterns = (written.get(ANY_ENVIRONMENT) ?? []).map((pattern) => resolve(pattern));
  const names = patterns.flatMap((pattern) => {
    const [, parent, before = '', after = ''] = /^(.*?\/)([^/]*)__env__([^/]*)/.exec(pattern) ?? [];
    if (parent === undefined) return [ANY_ENVIRONMENT];
    return namesIn(parent)
      .filter((name) => name.startsWith(before) && name.endsWith(after) && !name.startsWith('.'))
      .filter((name) => statTarget(join(parent, name))?.isDirectory())
      .map((name) => name.slice(before.length, name.length - after.length));
  });
  return new Map(
    names
      .filter((name) => name === ANY_ENVIRONMENT || !written.has(name))
      .map((name) => [name, patterns.flatMap((pattern) => expandGlob(pattern.replaceAll(ANY_ENVIRONMENT, name)))]),
  );
}

export type Backend = 'roots' | 'gitfs';

export function backends(settings: SourceSettings): Backend[] {
  const names = settings.fileserver_backend ?? ['roots', 'gitfs'];
  const unique = new Set(names.map((name): Backend => (name === 'roots' ? name : 'gitfs')));
  return [...unique].filter((name) => name === 'roots' || settings.gitfs_remotes.length > 0);
}

export function stateRoots(settings: SourceSettings): Roots {
  const dynamic = dynamicRoots(settings.file_roots);
  if (dynamic.has(ANY_ENVIRONMENT)) {
    throw new PinchError(
      `file_roots: '${ANY_ENVIRONMENT}' is supported only with ${ANY_ENVIRONMENT} in each of its paths`,
    );
  }
  return new Map([...listedRoots(settings.file_roots), ...dynamic]);
}

/** What the settings leave out of the file roots, if anything. */
export function hiddenFiles(settings: SourceSettings): Hidden | undefined {
  const { file_ignore_glob: globs, fileserver_ignoresymlinks: noLinks } = settings;
  const noFolderLinks = !settings.fileserver_followsymlinks;
  const patterns = settings.file_ignore_regex;
  for (const pattern of patterns) checkRegex(pattern);
  if (globs.length + patterns.length === 0 && !noLinks && !noFolderLinks) return undefined;
  const ignored = (path: string): boolean =>
    globs.some((glob) => globMatch(glob, path)) || patterns.some((pattern) => regexSearch(pattern, path));
  return (path, file) => {
    if (ignored(path) || ignored(file)) return true;
    return lstatSync(file).isSymbolicLink() && (noLinks || (noFolderLinks && statTarget(file)?.isDirectory() === true));
  };
}
