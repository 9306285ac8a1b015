// Looking through a folder, and choosing paths by pattern.
import type { Stats } from 'node:fs';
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
