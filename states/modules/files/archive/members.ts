// What an archive holds, and the rules that keep it inside its folder.
import { posix } from 'node:path';
import { PinchError } from '../../../errors.ts';

const MAX_MEMBERS = 200_000;
const MAX_EXPANSION = 200;
const ALWAYS_ALLOWED_BYTES = 2 ** 30;
const MAX_BYTES = 32 * 2 ** 30;

export interface Member {
  readonly kind: 'file' | 'folder' | 'link';
  /** As the archive spells it. */
  readonly name: string;
  readonly size: number;
  /** The member that it is a hard link to. */
  readonly sameAs?: string;
}

export interface Archive {
  list(): Member[];
  /** Unpacks into an empty private folder, and returns the names to report. */
  unpack(folder: string, members: readonly Member[]): string[];
}

/** How much an archive of this size may expand to. */
export function expansionLimit(archiveBytes: number): number {
  return Math.min(MAX_BYTES, Math.max(ALWAYS_ALLOWED_BYTES, archiveBytes * MAX_EXPANSION));
}

export function tooLarge(limit: number): PinchError {
  return new PinchError(`the archive expands to more than ${Math.floor(limit / 2 ** 20)} MiB, the limit for its size`);
}

/** From the destination, which is itself `.`. */
export function pathOf(name: string): string {
  return posix.normalize(`${name || '.'}/`).slice(0, -1);
}

export function checkMembers(members: readonly Member[], archiveBytes: number): void {
  if (members.length > MAX_MEMBERS) throw new PinchError(`the archive has more than ${MAX_MEMBERS} members`);
  const limit = expansionLimit(archiveBytes);
  if (members.reduce((total, { size }) => total + size, 0) > limit) throw tooLarge(limit);
  const links = new Set(members.filter(({ kind }) => kind === 'link').map(({ name }) => pathOf(name)));
  const leaves = (name: string): boolean => {
    if (name.startsWith('/') || name.split('/').includes('..')) return true;
    for (let path = pathOf(name); path !== '.'; path = posix.dirname(path)) {
      if (links.has(posix.dirname(path))) return true;
    }
    return false;
  };
  for (const { name, sameAs } of members) {
    if (leaves(name) || (sameAs !== undefined && leaves(sameAs))) {
      throw new PinchError(`the archive's member ${JSON.stringify(name)} could reach outside the directory`);
    }
    if (/[\0\ufffd]/.test(name)) throw new PinchError(`the name of the member ${JSON.stringify(name)} is not UTF-8`);
  }
}
