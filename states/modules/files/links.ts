import { readlinkSync, type Stats } from 'node:fs';
import { normalize } from 'node:path';
import type { Context } from '../../context.ts';
import { defineState, type Plan } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { defaulted, flag, optional, required, text } from '../../params.ts';
import { makeHardlink, makeSymlink, remove, setAttributes } from '../../system/entries.ts';
import { inspect, resolveFolders, resolveLinks } from '../../system/paths.ts';
import { dict } from '../../values/value.ts';
import { anyPath, fileMode, makedirs, ownerParams, pathParam } from './arguments.ts';
import { moveAside } from './move.ts';
import {
  ensureParent,
  groupName,
  type Owner,
  type Ownership,
  ownershipChanges,
  ownershipOf,
  userName,
  withDefaultOwner,
} from './ownership.ts';

export interface SymlinkArgs extends Owner {
  readonly name: string;
  readonly target: string;
  readonly force: boolean;
  readonly makedirs: boolean;
  readonly mode?: number;
  readonly backupname?: string;
  readonly atomic?: boolean;
  readonly inherit_user_and_group?: boolean;
}

export const symlink = defineState({
  name: 'file.symlink',
  doc: 'Makes sure that a symbolic link points to a target. A link is always replaced in one step.',
  params: {
    name: pathParam('The link.'),
    target: required(text, 'Where it points.'),
    force: defaulted(flag, false, 'Replaces a file or directory at the name.'),
    backupname: optional(anyPath, 'Where a file or directory at the name is moved to.'),
    makedirs,
    ...ownerParams,
    mode: optional(fileMode, 'The mode of the directories that `makedirs` creates.'),
    atomic: defaulted(flag, false, 'Replaces a file at the name.'),
    inherit_user_and_group: defaulted(flag, false, "Keeps an existing link's owner and group where none is given."),
  },
  check: (args, context) => planSymlink(context, args),
});

export function planSymlink(context: Context, args: SymlinkArgs): Plan {
  const { name, target, force, backupname } = args;
  const path = resolveFolders(name);
  const found = inspect(path);
  const link = found?.isSymbolicLink() ? found : undefined;
  const inherited = link && args.inherit_user_and_group ? { user: userName(link.uid), group: groupName(link.gid) } : {};
  const owner = withDefaultOwner({
    user: args.user ?? args.owner ?? inherited.user,
    group: args.group ?? inherited.group,
  });
  const ownership = ownershipOf(context, owner);
  if (link && samePath(readlinkSync(path), target)) return planLinkOwner(context, name, path, link, ownership);
  const obstacle = link ? undefined : found;
  if (obstacle && !force && backupname === undefined && !(args.atomic && obstacle.isFile())) {
    throw new PinchError(`${name} exists and is not a link; 'force' or 'backupname' would replace it`);
  }
  return {
    comment: `Link ${name} would point to ${target}`,
    changes: obstacle ? dict() : dict({ [link ? 'change' : 'new']: name }),
    apply() {
      ensureParent(context, path, args.makedirs, { ...ownership, mode: args.mode });
      if (obstacle && backupname !== undefined) moveAside(context, path, backupname, force);
      else if (obstacle?.isDirectory()) remove(context, path);
      makeSymlink(context, path, target, ownership);
      return { comment: `Link ${name} now points to ${target}`, changes: dict({ new: name }) };
    },
  };
}

function samePath(one: string, other: string): boolean {
  return normalize(`${one}/`) === normalize(`${other}/`);
}

function planLinkOwner(context: Context, name: string, path: string, link: Stats, ownership: Ownership): Plan {
  if (ownershipChanges(ownership, link).size === 0) return { comment: `Link ${name} is as it should be` };
  const owner = `${ownership.user}:${ownership.group}`;
  return {
    comment: `Link ${name} would be given to ${owner}`,
    changes: dict({ ownership: `${userName(link.uid)}:${groupName(link.gid)}` }),
    apply() {
      setAttributes(context, path, ownership);
      return { comment: `Link ${name} was given to ${owner}`, changes: dict({ ownership: owner }) };
    },
  };
}

export const hardlink = defineState({
  name: 'file.hardlink',
  doc: 'Makes sure that a name is a hard link to a file.',
  params: {
    name: pathParam('The link.'),
    target: pathParam('The file.'),
    force: defaulted(flag, false, 'Replaces a file that has no other name.'),
    makedirs,
    user: { ...ownerParams.user, doc: 'The owner of the directories that `makedirs` creates.' },
    group: { ...ownerParams.group, doc: 'Their group.' },
    dir_mode: optional(fileMode, 'Their mode.'),
  },
  check(args, context) {
    const { name, target } = args;
    const folders = ownershipOf(context, withDefaultOwner(args), args.dir_mode);
    const [path, existing] = [resolveFolders(name), resolveLinks(target)];
    const [found, file] = [inspect(path), inspect(existing)];
    if (!file) throw new PinchError(`the target ${target} does not exist`);
    if (file.isDirectory() || found?.isDirectory()) throw new PinchError('a directory cannot have a hard link');
    if (found?.ino === file.ino && found.dev === file.dev) return { comment: `Link ${name} is as it should be` };
    const onlyName = found?.nlink === 1;
    if (onlyName && !args.force) throw new PinchError(`${name} is another file; 'force' would replace it`);
    return {
      comment: `${name} would be linked to ${target}`,
      changes: onlyName ? dict() : dict({ [found ? 'change' : 'new']: name }),
      apply() {
        ensureParent(context, path, args.makedirs, folders);
        makeHardlink(context, path, existing);
        const forced = onlyName ? 'File for hard link was forcibly replaced' : undefined;
        return { comment: `${name} was linked to ${target}`, changes: dict({ forced, new: name }) };
      },
    };
  },
});
