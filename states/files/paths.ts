import { posix } from 'node:path';

/** No name in it is empty or starts with a dot. */
const PLAIN = /^[^./\0][^/\0]*(?:\/[^./\0][^/\0]*)*$/;

/** A path within a tree, without `.`, `..` or spare slashes; `''` is the root. `undefined` if it leaves the tree. */
export function treePath(path: string): string | undefined {
  if (PLAIN.test(path)) return path;
  if (path.startsWith('/') || path.includes('\0')) return undefined;
  const clean = posix.normalize(path).replace(/\/$/, '');
  if (clean === '.') return '';
  return clean.split('/').some((name) => name === '..' || isGitFolder(name)) ? undefined : clean;
}

/** A repository's own data holds its whole history and often credentials, so it is part of no tree. */
export function isGitFolder(name: string): boolean {
  return name === '.git';
}

export function childPath(folder: string, name: string): string {
  return folder === '' ? name : `${folder}/${name}`;
}

/** Whether a path is a folder or lies below it. Both are normalised, and both absolute or both within one tree. */
export function isWithin(path: string, folder: string): boolean {
  return folder === '' || folder === '/' || path === folder || path.startsWith(`${folder}/`);
}
