// Trees that are read straight from folders, as `file_roots` names them.
import { lstatSync, readdirSync, readFileSync, readlinkSync, type Stats, statSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, PinchError } from '../errors.ts';
import type { FileInfo, FileServer, Listing } from './file-server.ts';
import { sha256OfFile } from './hash.ts';
import { childPath, isGitFolder, treePath } from './paths.ts';

const ABSENT = new Set(['ENOENT', 'ENOTDIR', 'ELOOP', 'ENAMETOOLONG']);

/** What a path leads to, through any links; `undefined` if that is nothing. */
export function statTarget(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (ABSENT.has(codeOf(error) ?? '')) return undefined;
    throw new PinchError(`cannot read ${path} (${codeOf(error)})`);
  }
}

/** Says whether a file or folder is left out, given its path in the tree and its place on disk. */
export type Hidden = (path: string, file: string) => boolean;

/** Of an environment's folders, the first that holds a file wins. */
export function folderFiles(roots: ReadonlyMap<string, readonly string[]>, hidden?: Hidden): FileServer {
  function find(saltenv: string, path: string): { file: string; stats: Stats } | undefined {
    const clean = treePath(path);
    if (clean === undefined) return undefined;
    for (const root of roots.get(saltenv) ?? []) {
      const file = join(root, clean);
      const stats = statTarget(file);
      if (stats?.isFile() && !hidden?.(clean, file)) return { file, stats };
    }
    return undefined;
  }

  return {
    environments: () => [...roots.keys()],
    commit: () => undefined,
    list: (saltenv, folder = '') => listFolders(roots.get(saltenv) ?? [], treePath(folder), hidden),
    stat(saltenv, path): FileInfo | undefined {
      const found = find(saltenv, path);
      if (!found) return undefined;
      const info = { size: found.stats.size, mode: found.stats.mode & 0o7777 };
      return lstatSync(found.file).isSymbolicLink() ? { ...info, link: readlinkSync(found.file) } : info;
    },
    hash(saltenv, path) {
      const found = find(saltenv, path);
      return found && sha256OfFile(found.file);
    },
    read(saltenv, path) {
      const found = find(saltenv, path);
      return found && readFileSync(found.file);
    },
    localPath: (saltenv, path) => find(saltenv, path)?.file,
    prefetch() {},
  };
}

function listFolders(roots: readonly string[], start: string | undefined, hidden?: Hidden): Listing {
  const files = new Set<string>();
  const folders = new Set<string>();
  const links = new Map<string, string>();

  // `above` identifies the folders on the way here, so that a link back to one of them ends the walk.
  function walk(root: string, folder: string, above: readonly string[]): void {
    const stats = statTarget(join(root, folder));
    if (!stats?.isDirectory()) return;
    const identity = `${stats.dev}:${stats.ino}`;
    if (above.includes(identity)) return;
    if (folder !== start) folders.add(folder);
    for (const entry of readdirSync(join(root, folder), { withFileTypes: true })) {
      const path = childPath(folder, entry.name);
      if (isGitFolder(entry.name) || hidden?.(path, join(root, path))) continue;
      if (entry.isSymbolicLink() && !links.has(path)) links.set(path, readlinkSync(join(root, path)));
      const target = entry.isSymbolicLink() ? statTarget(join(root, path)) : entry;
      if (target?.isFile()) files.add(path);
      else if (target?.isDirectory()) walk(root, path, [...above, identity]);
    }
  }

  if (start !== undefined) for (const root of roots) walk(root, start, []);
  return { files: [...files].sort(), folders: [...folders].sort(), links };
}
