// Copying and moving what is already on the device.
import { readlinkSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Context } from '../../context.ts';
import { defineState } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { defaulted, flag, optional, required } from '../../params.ts';
import { type Attributes, writeAtomically } from '../../system/atomic.ts';
import { makeFolders, makeSymlink, namesIn, remove, rename, setAttributes, setTimes } from '../../system/entries.ts';
import { inspect, resolveFolders, resolveLinks } from '../../system/paths.ts';
import { temporaryBeside } from '../../system/temporary.ts';
import { dict } from '../../values/value.ts';
import { anyPath, fileMode, makedirs, ownerParams, pathParam } from './arguments.ts';
import { contentAt, writableOf } from './content.ts';
import {
  attributesOf,
  ensureParent,
  folderModeFor,
  ownAttributes,
  ownershipChanges,
  ownershipOf,
  withDefaultOwner,
} from './ownership.ts';
import { isWithin } from './walk.ts';

/** Copies a file, link or folder between resolved paths, with its modes. What `owner` leaves out is kept too. */
export function copyEntry(context: Context, from: string, to: string, owner: Attributes = {}, topMode?: number): void {
  const found = inspect(from);
  if (!found) throw new PinchError(`${from} does not exist`);
  const attributes = { uid: owner.uid ?? found.uid, gid: owner.gid ?? found.gid, mode: topMode ?? found.mode & 0o7777 };
  if (found.isSymbolicLink()) makeSymlink(context, to, readlinkSync(from), attributes);
  else if (found.isDirectory()) {
    makeFolders(context, to, { mode: 0o700 });
    for (const name of namesIn(from)) copyEntry(context, join(from, name), join(to, name), owner);
    setAttributes(context, to, attributes);
  } else {
    context.host.beforeChange(to);
    writeAtomically(to, writableOf(contentAt(from), to), attributes);
  }
  if (topMode === undefined) setTimes(context, to, found.atimeMs / 1000, found.mtimeMs / 1000);
}

export function refuseOverlap(from: string, to: string): void {
  if (isWithin(from, to) || isWithin(to, from))
    throw new PinchError(`${from} and ${to} are the same, or one holds the other`);
}

/** Moves between resolved paths, across file systems too, and replaces what is there. */
export function moveEntry(context: Context, from: string, to: string): void {
  refuseOverlap(from, to);
  // Only a file or link can take another's place in one step.
  if (inspect(from)?.isDirectory() || inspect(to)?.isDirectory()) remove(context, to);
  if (rename(context, from, to)) return;
  copyOver(context, from, to);
  remove(context, from);
}

/** Replaces `to` only with a complete copy: half a folder would pass for a whole one on the next run. */
function copyOver(context: Context, from: string, to: string, attributes: Attributes = {}): void {
  refuseOverlap(from, to);
  const needsStaging = inspect(from)?.isDirectory() || inspect(to)?.isDirectory();
  const target = needsStaging ? temporaryBeside(to) : to;
  try {
    copyEntry(context, from, target, attributes, attributes.mode);
    if (needsStaging) moveEntry(context, target, to);
  } finally {
    if (needsStaging) remove(context, target);
  }
}

/** `backupname` is a path, or a name in the same folder. */
export function moveAside(context: Context, path: string, backupname: string, force: boolean): void {
  if (!backupname.startsWith('/') && backupname.includes('/')) {
    throw new PinchError("'backupname' must be an absolute path or a bare name");
  }
  const backup = resolveFolders(resolve(dirname(path), backupname));
  if (!force && inspect(backup)) throw new PinchError(`the backup ${backup} exists; 'force' would replace it`);
  moveEntry(context, path, backup);
}

const force = defaulted(flag, false, 'Replaces what is at the name.');

export const copy = defineState({
  name: 'file.copy',
  doc: 'Copies a file or directory of the device, unless the copy exists.',
  params: {
    name: pathParam('The copy.'),
    source: required(anyPath, 'The original.'),
    force,
    makedirs,
    preserve: defaulted(flag, false, "Keeps the original's owner and mode."),
    ...ownerParams,
    mode: optional(fileMode, "The copy's mode; by default the original's."),
    dir_mode: optional(fileMode, 'The mode of the directories that `makedirs` creates.'),
    subdir: defaulted(flag, false, 'If the name is a directory, puts the copy inside it.'),
  },
  check(args, context) {
    const { source } = args;
    const from = resolveLinks(source);
    const original = inspect(from);
    if (!original) throw new PinchError(`the source ${source} does not exist`);
    const attributes = args.preserve
      ? attributesOf(original)
      : ownershipOf(context, withDefaultOwner(args), args.mode ?? original.mode & 0o7777);
    const name = args.subdir && inspect(args.name, true)?.isDirectory() ? join(args.name, basename(source)) : args.name;
    const to = resolveFolders(name);
    if (!args.force && inspect(to)) return { comment: `${name} exists, and is left alone` };
    return {
      comment: `${source} would be copied to ${name}`,
      changes: dict(),
      apply() {
        ensureParent(context, to, args.makedirs, {
          ...attributes,
          mode: args.dir_mode ?? folderModeFor(attributes.mode),
        });
        copyOver(context, from, to, attributes);
        const adjusted = args.preserve ? [] : ownershipChanges(attributes, ownAttributes(original.mode));
        return { comment: `${source} was copied to ${name}`, changes: new Map([[name, source], ...adjusted]) };
      },
    };
  },
});

export const renamed = defineState({
  name: 'file.rename',
  doc: 'Moves a file or directory, if it is still there.',
  params: { name: pathParam('The new path.'), source: required(anyPath, 'The old path.'), force, makedirs },
  check({ name, source, force, makedirs }, context) {
    const [from, to] = [resolveFolders(source), resolveFolders(name)];
    if (!inspect(from)) return { comment: `${source} is already gone` };
    if (!force && inspect(to)) return { comment: `${name} exists, and is left alone` };
    return {
      comment: `${source} would be moved to ${name}`,
      changes: dict(),
      apply() {
        ensureParent(context, to, makedirs);
        moveEntry(context, from, to);
        return { comment: `${source} was moved to ${name}`, changes: dict({ [name]: source }) };
      },
    };
  },
});
