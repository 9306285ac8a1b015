// Replacing a file so that a power cut or a full disk leaves the old content or the new, never a mix.
import {
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  type Stats,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { codeOf, PinchError } from '../errors.ts';
import { attempt, inspect, resolveFolders, resolveLinks, withOpen, withPinned } from './paths.ts';
import { temporaryBeside } from './temporary.ts';

export interface Attributes {
  readonly mode?: number;
  readonly uid?: number;
  readonly gid?: number;
}

/** Content, or a function that writes it to an open file piece by piece. */
export type Writable = string | Uint8Array | ((fd: number) => void);

/** The owner and mode that are not given are kept. A link at `path` is replaced, not followed. */
export function writeAtomically(path: string, content: Writable, attributes: Attributes = {}): void {
  attempt('write', path, () =>
    withPinned(resolveFolders(path), (target) => {
      putInPlace(stage(target, content, attributes, fsyncSync), target, attributes);
      syncFolder(dirname(target));
    }),
  );
}

/** Writes the content to a temporary file, which is private until it has its final owner, and returns its path. */
export function stage(
  target: string,
  content: Writable,
  attributes: Attributes,
  finish?: (fd: number) => void,
): string {
  const found = inspect(target);
  const temporary = temporaryBeside(target);
  const fd = openSync(temporary, 'wx', 0o600);
  try {
    if (typeof content === 'function') content(fd);
    else writeFileSync(fd, content);
    setAttributes(fd, attributes, found?.isFile() ? found : undefined);
    finish?.(fd);
    return temporary;
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  } finally {
    closeSync(fd);
  }
}

/** However this ends, the temporary file is gone. */
export function putInPlace(temporary: string, target: string, attributes: Attributes): void {
  try {
    renameSync(temporary, target);
  } catch (error) {
    try {
      if (codeOf(error) !== 'EBUSY') throw error;
      overwrite(
        target,
        withRegularFile(resolveFolders(temporary), (fd) => readFileSync(fd)),
        attributes,
      );
    } finally {
      rmSync(temporary, { force: true });
    }
  }
}

export function defaultFileMode(): number {
  return 0o666 & ~process.umask();
}

export function syncFolder(path: string): void {
  const fd = openSync(path, constants.O_RDONLY | constants.O_DIRECTORY);
  try {
    fsyncSync(fd);
  } catch (error) {
    // Some network file systems cannot sync a folder.
    if (codeOf(error) !== 'EINVAL') throw error;
  } finally {
    closeSync(fd);
  }
}

/** Follows links, as far as `resolveLinks` trusts them. */
export function readIfExists(path: string): Buffer | undefined {
  const real = resolveLinks(path);
  return inspect(real) && withRegularFile(real, (fd) => readFileSync(fd));
}

/** Opens a resolved path for reading. A pipe or a device, which might never end, is refused. */
export function withRegularFile<T>(path: string, action: (fd: number, stats: Stats) => T): T {
  return attempt('read', path, () =>
    withOpen(path, constants.O_RDONLY, (fd) => {
      const stats = fstatSync(fd);
      if (!stats.isFile()) throw new PinchError(`${path} is not a regular file`);
      return action(fd, stats);
    }),
  );
}

function setAttributes(fd: number, given: Attributes, old: Stats | undefined): void {
  const now = fstatSync(fd);
  const uid = given.uid ?? old?.uid ?? now.uid;
  const gid = given.gid ?? old?.gid ?? now.gid;
  if (uid !== now.uid || gid !== now.gid) fchownSync(fd, uid, gid);
  try {
    fchmodSync(fd, given.mode ?? (old ? old.mode & 0o7777 : defaultFileMode()));
  } catch (error) {
    // FAT has one mode for all files, and may refuse another.
    const unsupported = ['EPERM', 'ENOTSUP', 'ENOSYS'].includes(codeOf(error) ?? '');
    if (!unsupported || given.mode !== undefined) throw error;
  }
}

/** For a file that is a mount point, as /etc/hosts is in a container: it cannot be renamed over. */
function overwrite(target: string, content: Buffer, attributes: Attributes): void {
  const fd = openSync(target, constants.O_WRONLY | constants.O_NOFOLLOW);
  const writeRange = (start: number, end: number): void => {
    for (let at = start; at < end; ) at += writeSync(fd, content, at, end - at, at);
  };
  try {
    const old = fstatSync(fd);
    setAttributes(fd, attributes, old);
    try {
      // Growing comes first, so that a full disk shows before any old byte is lost.
      writeRange(old.size, content.length);
    } catch (error) {
      ftruncateSync(fd, old.size);
      throw error;
    }
    writeRange(0, Math.min(old.size, content.length));
    ftruncateSync(fd, content.length);
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}
