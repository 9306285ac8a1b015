// Reaching a path as root without being led astray by links that other users make.
import {
  closeSync,
  constants,
  existsSync,
  lstatSync,
  openSync,
  readlinkSync,
  realpathSync,
  type Stats,
  statSync,
} from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { codeOf, PinchError } from '../errors.ts';

const MAX_LINKS = 40;
/** Linux's flag for a handle that only names a file: it needs no read permission and opens no device. */
export const O_PATH = 0o10000000;

/** Runs `action`, and turns a system error into a message that names the path and the fault. */
export function attempt<T>(verb: string, path: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    const known = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0);
    const fault = known?.[1] ?? codeOf(error);
    throw fault === undefined ? error : new PinchError(`cannot ${verb} ${path}: ${fault}`);
  }
}

/** What is at a path, or nothing. A link is described itself, unless `follow` is set. */
export function inspect(path: string, follow = false): Stats | undefined {
  return attempt('look at', path, () => {
    try {
      return (follow ? statSync : lstatSync)(path, { throwIfNoEntry: false });
    } catch (error) {
      if (codeOf(error) === 'ENOTDIR' || codeOf(error) === 'ELOOP') return undefined;
      throw error;
    }
  });
}

/**
 * The path with its links resolved; its end need not exist. As root, this refuses a link that
 * another user could have planted, unless it leads to something of that user's own.
 */
export function resolveLinks(path: string): string {
  const absolute = path.startsWith('/') ? path : `${process.cwd()}/${path}`;
  if (existsSync(absolute) && realpathSync.native(absolute) === absolute) return absolute;
  return walk('/', absolute, { links: 0 });
}

/** Like `resolveLinks`, but a link at the very end is meant itself. */
export function resolveFolders(path: string): string {
  return join(resolveLinks(dirname(path)), basename(path));
}

function walk(start: string, path: string, seen: { links: number }): string {
  let current = path.startsWith('/') ? '/' : start;
  for (const name of path.split('/')) {
    const next = resolve(current, name);
    const stats = inspect(next);
    if (!stats?.isSymbolicLink()) {
      current = next;
      continue;
    }
    seen.links += 1;
    if (seen.links > MAX_LINKS) throw new PinchError(`${next} is part of a loop of symbolic links`);
    current = walk(current, readlinkSync(next), seen);
    if (couldBePlanted(next, stats) && nearestOwner(current) !== stats.uid) {
      throw new PinchError(
        `refusing to follow the link ${next}: user ${stats.uid} made it, and does not own ${current}. ` +
          'Name the real path, or give the link to root',
      );
    }
  }
  return current;
}

function couldBePlanted(link: string, stats: Stats): boolean {
  if (stats.uid === 0 || process.geteuid?.() !== 0) return false;
  const folder = lstatSync(dirname(link));
  return folder.uid !== 0 || (folder.mode & 0o022) !== 0;
}

function nearestOwner(path: string): number {
  return inspect(path)?.uid ?? nearestOwner(dirname(path));
}

/**
 * Opens a resolved path, and makes sure that no link was slipped in since it was resolved.
 * `handle` is a name for the open file that nobody can redirect.
 */
export function withOpen<T>(path: string, flags: number, action: (fd: number, handle: string) => T): T {
  const fd = openSync(path, flags | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const handle = `/proc/self/fd/${fd}`;
    const opened = targetOf(handle);
    // FAT may report another letter case than was asked for.
    if (opened !== undefined && opened !== path && !isSameName(opened, path)) {
      throw new PinchError(`${path} was moved or replaced while it was in use`);
    }
    return action(fd, opened === undefined ? path : handle);
  } finally {
    closeSync(fd);
  }
}

function isSameName(one: string, other: string): boolean {
  return one.toLowerCase() === other.toLowerCase();
}

function targetOf(handle: string): string | undefined {
  try {
    return readlinkSync(handle);
  } catch {
    // A chroot in which an image is built may have no /proc.
    return undefined;
  }
}

/** Gives `action` a name for a resolved path whose folder cannot be swapped meanwhile. */
export function withPinned<T>(path: string, action: (pinned: string) => T): T {
  return withOpen(dirname(path), O_PATH | constants.O_DIRECTORY, (_, folder) => action(`${folder}/${basename(path)}`));
}
