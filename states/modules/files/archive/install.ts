// An archive is unpacked in a private folder first, and only a complete result is moved into place.
import { constants, fchmodSync, fchownSync, mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Context } from '../../../context.ts';
import { codeOf, PinchError } from '../../../errors.ts';
import { makeFolders, setAttributes } from '../../../system/entries.ts';
import { attempt, inspect, resolveLinks, withOpen, withPinned } from '../../../system/paths.ts';
import { temporaryBeside } from '../../../system/temporary.ts';
import { syncFileSystems } from '../../../system/write-batch.ts';
import { moveEntry } from '../move.ts';
import { attributesOf, ownAttributes } from '../ownership.ts';
import { entriesBelow, isWithin } from '../walk.ts';
import { type Archive, type Member, pathOf } from './members.ts';

/** Whoever can write beside the staging folder could have swapped it for their own before it was opened. */
function claim(fd: number): void {
  const { uid, gid } = ownAttributes();
  try {
    fchownSync(fd, uid, gid);
    fchmodSync(fd, 0o700);
  } catch (error) {
    // FAT has no owners, and no links to misuse either.
    if (codeOf(error) !== 'EPERM') throw error;
  }
}

function nearestFolder(path: string): string {
  return inspect(path)?.isDirectory() ? path : nearestFolder(dirname(path));
}

/** Unpacks in or above `near`, so that moving is renaming. `action` gets the content's folder and the names to report. */
export function withUnpacked<T>(
  archive: Archive,
  members: readonly Member[],
  near: string,
  action: (unpacked: string, names: string[]) => T,
): T {
  const staging = temporaryBeside(join(nearestFolder(near), 'archive'));
  attempt('write in', dirname(staging), () => withPinned(staging, (pinned) => mkdirSync(pinned, 0o700)));
  try {
    const names = withOpen(staging, constants.O_DIRECTORY, (fd, handle) => {
      claim(fd);
      // An archive may set the mode of its own root, so that is not the folder that keeps others out.
      mkdirSync(`${handle}/content`);
      return archive.unpack(`${handle}/content`, members);
    });
    syncFileSystems([staging]);
    return action(join(staging, 'content'), names);
  } finally {
    withPinned(staging, (pinned) => rmSync(pinned, { recursive: true, force: true }));
  }
}

/** Moves each file into the resolved folder `root` in one step. */
export function install(context: Context, unpacked: string, root: string, members: readonly Member[]): void {
  const listed = new Set(members.map(({ name }) => pathOf(name)));
  const top = inspect(unpacked);
  const entries = entriesBelow(unpacked);
  const places = new Map([['.', root]]);
  const placeOf = (relative: string): string =>
    join(places.get(dirname(relative)) ?? root, relative.slice(relative.lastIndexOf('/') + 1));
  // Every folder is resolved before the first move, so no link from the archive is ever followed.
  const folders = entries.filter(({ stats }) => stats.isDirectory());
  for (const { relative } of folders) {
    const place = resolveLinks(placeOf(relative));
    if (!isWithin(root, place)) throw new PinchError(`${join(root, relative)} is a link that leads out of ${root}`);
    places.set(relative, place);
  }
  for (const { relative, stats } of folders) {
    const place = places.get(relative) ?? root;
    if (!inspect(place)) makeFolders(context, place, attributesOf(stats));
    else if (listed.has(relative)) setAttributes(context, place, attributesOf(stats));
  }
  for (const { path, relative, stats } of entries)
    if (!stats.isDirectory()) moveEntry(context, path, placeOf(relative));
  if (top && members.some(({ name }) => /^\.\/?$/.test(name))) setAttributes(context, root, attributesOf(top));
  syncFileSystems([root]);
}
