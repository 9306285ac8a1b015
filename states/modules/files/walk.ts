// Looking through a folder, and choosing paths by pattern.
import { constants, readdirSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { namesIn } from '../../system/entries.ts';
import { inspect } from '../../system/paths.ts';
import { globMatch } from '../../text/glob.ts';
import { regexSearch } from '../../text/regex.ts';

export interface Entry {
  readonly path: string;
  /** From the folder where the walk began. */
  readonly relative: string;
  readonly stats: Stats;
  /** 0 for what is directly in that folder. */
  readonly depth: number;
}

/** Everything below a resolved folder, each folder before its content. Links are not followed. */
export function entriesBelow(root: string, maxDepth = Number.POSITIVE_INFINITY): Entry[] {
  const entries: Entry[] = [];
  function visit(folder: string, prefix: string, depth: number): void {
    for (const name of namesIn(folder)) {
      const path = join(folder, name);
      const stats = inspect(path);
      if (!stats) continue;
      entries.push({ path, relative: prefix + name, stats, depth });
      if (stats.isDirectory() && depth < maxDepth) visit(path, `${prefix}${name}/`, depth + 1);
    }
  }
  visit(root, '', 0);
  return entries;
}

export function matchesAny(patterns: readonly string[] | undefined, path: string): boolean {
  const matches = (pattern: string): boolean =>
    pattern.startsWith('E@') ? regexSearch(pattern.slice(2), path) !== null : globMatch(pattern, path);
  return patterns?.some(matches) ?? false;
}

export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

/** The paths that a shell's glob would give, sorted. */
export function expandGlob(pattern: string): string[] {
  let paths = [pattern.startsWith('/') ? '/' : ''];
  for (const part of pattern.split('/').filter(Boolean)) {
    const matches = (name: string): boolean => globMatch(part, name) && (part.startsWith('.') || !name.startsWith('.'));
    const namesOf = (folder: string): string[] =>
      inspect(folder, true)?.isDirectory() ? readdirSync(folder).filter(matches).sort() : [];
    paths = paths.flatMap((path) =>
      (/[*?[]/.test(part) ? namesOf(path || '.') : [part]).map((name) => join(path, name)),
    );
  }
  return paths.filter((path) => inspect(path));
}

const FILE = { letter: 'f', name: 'file' };
const TYPES: Readonly<Record<number, typeof FILE>> = {
  [constants.S_IFDIR]: { letter: 'd', name: 'dir' },
  [constants.S_IFLNK]: { letter: 'l', name: 'link' },
  [constants.S_IFBLK]: { letter: 'b', name: 'block' },
  [constants.S_IFCHR]: { letter: 'c', name: 'char' },
  [constants.S_IFIFO]: { letter: 'p', name: 'pipe' },
  [constants.S_IFSOCK]: { letter: 's', name: 'socket' },
};

export function typeOf({ mode }: Stats): { letter: string; name: string } {
  return TYPES[mode & constants.S_IFMT] ?? FILE;
}
