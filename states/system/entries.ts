// Changes to the entries of a folder. Each takes a resolved path, and tells the host first.
import {
  chmodSync,
  chownSync,
  constants,
  fstatSync,
  lchownSync,
  linkSync,
  lutimesSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import type { Host } from '../context.ts';
import { codeOf, PinchError } from '../errors.ts';
import type { Attributes } from './atomic.ts';
import { attempt, inspect, O_PATH, withOpen, withPinned } from './paths.ts';
import { temporaryBeside } from './temporary.ts';

interface Changer {
  readonly host: Pick<Host, 'beforeChange'>;
}

function change<T>(context: Changer, verb: string, path: string, action: (pinned: string) => T): T {
  context.host.beforeChange(path);
  return attempt(verb, path, () => withPinned(path, action));
}

/** Creates a folder and its missing parents, all with the given attributes. */
export function makeFolders(context: Changer, path: string, attributes: Attributes = {}): void {
  const found = inspect(path);
  if (found?.isDirectory()) return;
  if (found) throw new PinchError(`${path} is in the way: it is not a directory`);
  makeFolders(context, dirname(path), attributes);
  change(context, 'create', path, (pinned) => mkdirSync(pinned, attributes.mode ?? 0o777));
  applyAttributes(path, attributes);
}

/** A link gets the owner itself, and has no mode. */
export function setAttributes(context: Changer, path: string, attributes: Attributes): void {
  context.host.beforeChange(path);
  applyAttributes(path, attributes);
}

function applyAttributes(path: string, { mode, uid, gid }: Attributes): void {
  if (mode === undefined && uid === undefined && gid === undefined) return;
  attempt('set the owner or mode of', path, () =>
    withOpen(path, O_PATH, (fd, handle) => {
      const now = fstatSync(fd);
      const owner = [uid ?? now.uid, gid ?? now.gid] as const;
      const newOwner = owner[0] !== now.uid || owner[1] !== now.gid;
      if (now.isSymbolicLink()) {
        if (newOwner) withPinned(path, (pinned) => lchownSync(pinned, ...owner));
        return;
      }
      // The owner goes first, because changing it clears the setuid bit.
      if (newOwner) chownSync(handle, ...owner);
      if (mode !== undefined) chmodSync(handle, mode);
    }),
  );
}

/** The names in a folder, sorted. */
export function namesIn(path: string): string[] {
  const flags = constants.O_RDONLY | constants.O_DIRECTORY;
  return attempt('list', path, () => withOpen(path, flags, (_, handle) => readdirSync(handle).sort()));
}

/** Removes a file, a link or a whole folder. It never follows a link. */
export function remove(context: Changer, path: string): void {
  if (path === '/') throw new PinchError('refusing to remove /');
  const found = inspect(path);
  if (!found) return;
  const names = found.isDirectory() ? namesIn(path) : [];
  for (const name of names) remove(context, join(path, name));
  if (names.some((name) => name.includes('\ufffd'))) {
    // A name that is not UTF-8 cannot be spelt as text, so Node has to find it by itself.
    change(context, 'remove', path, (pinned) => rmSync(pinned, { recursive: true }));
    return;
  }
  change(context, 'remove', path, found.isDirectory() ? rmdirSync : unlinkSync);
}

/** False if the two are on different mounts, where only copying can move it. */
export function rename(context: Changer, from: string, to: string): boolean {
  announceMove(context, from, to);
  return change(context, `move to ${to}`, from, (source) => {
    try {
      withPinned(to, (target) => renameSync(source, target));
      return true;
    } catch (error) {
      if (codeOf(error) === 'EXDEV') return false;
      throw error;
    }
  });
}

/** All that is in a folder moves with it. */
function announceMove(context: Changer, from: string, to: string): void {
  context.host.beforeChange(to);
  context.host.beforeChange(from);
  if (!inspect(from)?.isDirectory()) return;
  for (const name of namesIn(from)) announceMove(context, join(from, name), join(to, name));
}

/** In seconds since 1970. */
export function setTimes(context: Changer, path: string, atime: number, mtime: number): void {
  change(context, 'set the times of', path, (pinned) => lutimesSync(pinned, atime, mtime));
}

/** Creates a symbolic link, or replaces a file or link with it in one step. */
export function makeSymlink(context: Changer, path: string, target: string, { uid, gid }: Attributes = {}): void {
  replaceWith(context, path, (temporary) => {
    symlinkSync(target, temporary);
    if (uid !== undefined || gid !== undefined) lchownSync(temporary, uid ?? -1, gid ?? -1);
  });
}

export function makeHardlink(context: Changer, path: string, target: string): void {
  replaceWith(context, path, (temporary) => withPinned(target, (existing) => linkSync(existing, temporary)));
}

function replaceWith(context: Changer, path: string, create: (temporary: string) => void): void {
  change(context, 'create the link', path, (pinned) => {
    const temporary = temporaryBeside(pinned);
    try {
      create(temporary);
      renameSync(temporary, pinned);
    } finally {
      if (inspect(temporary)) rmSync(temporary);
    }
  });
}
