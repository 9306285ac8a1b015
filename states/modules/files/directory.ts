import type { Stats } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../../context.ts';
import { defineState, type Pending, type Plan, type StateContext } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { type ArgsOf, defaulted, flag, integer, listOf, oneOf, optional } from '../../params.ts';
import { makeFolders, remove } from '../../system/entries.ts';
import { inspect, resolveFolders, resolveLinks } from '../../system/paths.ts';
import { type Dict, dict } from '../../values/value.ts';
import { anyPath, atMostOne, fileMode, makedirs, orOff, ownerParams, pathParam, patternsParam } from './arguments.ts';
import { findStrays, outermost } from './clean.ts';
import { moveAside } from './move.ts';
import { enforceOwnership, ensureParent, type Ownership, ownershipChanges, ownershipOf } from './ownership.ts';
import { entriesBelow } from './walk.ts';

const params = {
  name: pathParam('The directory.'),
  ...ownerParams,
  dir_mode: optional(fileMode, 'The mode of directories.'),
  mode: optional(fileMode, 'The same as `dir_mode`.'),
  file_mode: optional(fileMode, 'The mode that `recurse` gives to files; by default that of directories.'),
  recurse: optional(
    orOff(listOf(oneOf('user', 'group', 'mode', 'ignore_files', 'ignore_dirs', 'silent')), []),
    'What to enforce on everything inside.',
  ),
  max_depth: optional(integer, 'How many levels `recurse` goes down.'),
  children_only: defaulted(flag, false, 'Leaves the owner and mode of the directory itself alone.'),
  makedirs,
  clean: defaulted(flag, false, 'Removes everything inside that no required file state manages.'),
  exclude_pat: patternsParam('What `clean` leaves.'),
  follow_symlinks: defaulted(flag, false, "Gives the owner and mode to a link's target, not to the link."),
  allow_symlink: defaulted(flag, true, 'Accepts a link to a directory at the name.'),
  force: defaulted(flag, false, 'Replaces a file or link at the name.'),
  backupname: optional(anyPath, 'Where a file or link at the name is moved to.'),
};

type Args = Partial<ArgsOf<typeof params>> & { readonly name: string };

interface Adjustment {
  /** As the report names it. */
  readonly label: string;
  readonly path: string;
  readonly ownership: Ownership;
  readonly changes: Dict;
}

export const directory = defineState({
  name: 'file.directory',
  doc: 'Makes sure that a directory exists, with its owner and mode.',
  params,
  check: (args, context) => planDirectory(args, context),
});

export function planDirectory(args: Args, context: StateContext): Plan {
  const { name, recurse = [] } = args;
  atMostOne({ max_depth: args.max_depth, clean: args.clean });
  atMostOne({ ignore_files: recurse.includes('ignore_files'), ignore_dirs: recurse.includes('ignore_dirs') });
  const ownership = ownershipOf(context, args, args.dir_mode ?? args.mode);
  const path = resolveFolders(name);
  const found = inspect(path);
  if (!found) return planNewDirectory(context, name, path, ownership, args.makedirs);
  const isLink = found.isSymbolicLink();
  const acceptsLink = args.allow_symlink !== false && !args.force;
  return (isLink && acceptsLink ? inspect(path, true) : found)?.isDirectory()
    ? planExisting(args, context, ownership, path, found)
    : planReplacement(args, context, ownership, path, isLink);
}

function planNewDirectory(
  context: Context,
  name: string,
  path: string,
  ownership: Ownership,
  withParents = false,
): Pending {
  return {
    comment: `Directory ${name} would be created`,
    changes: dict({ [name]: dict({ directory: 'new' }) }),
    apply() {
      ensureParent(context, path, withParents, ownership);
      makeFolders(context, path, ownership);
      return { comment: `Directory ${name} was created` };
    },
  };
}

function planReplacement(args: Args, context: Context, ownership: Ownership, path: string, isLink: boolean): Plan {
  const { name, backupname, force = false } = args;
  const what = isLink ? 'Symlink' : 'File';
  if (backupname === undefined && !force) {
    throw new PinchError(`${name} is a ${what.toLowerCase()}; 'force' or 'backupname' would replace it`);
  }
  const creation = planNewDirectory(context, name, path, ownership);
  const report = (verb: string): Dict =>
    new Map([...dict({ forced: backupname ? undefined : `${what} ${verb} forcibly replaced` }), ...creation.changes]);
  return {
    comment: creation.comment,
    changes: report('would be'),
    apply() {
      if (backupname === undefined) remove(context, path);
      else moveAside(context, path, backupname, force);
      return { ...creation.apply(), changes: report('was') };
    },
  };
}

function planExisting(args: Args, context: StateContext, ownership: Ownership, path: string, found: Stats): Plan {
  const { name, recurse = [] } = args;
  const root = found.isSymbolicLink() ? resolveLinks(path) : path;
  const own = args.children_only ? [] : adjust(name, path, found, ownership, args.follow_symlinks);
  const adjustments = [...own, ...(recurse.length > 0 ? adjustContent(args, root, ownership) : [])];
  const strays = args.clean ? findStrays(context, root, args.exclude_pat) : [];
  if (adjustments.length + strays.length === 0) return { comment: `Directory ${name} is as it should be` };
  const changes: Dict = new Map(adjustments.map((each) => [each.label, each.changes]));
  for (const { relative } of strays) changes.set(join(name, relative), dict({ removed: 'Removed due to clean' }));
  return {
    comment: `Directory ${name} would be updated`,
    changes,
    apply() {
      const done = recurse.includes('silent') ? dict({ recursion: 'Changes silenced' }) : new Map(changes);
      for (const each of adjustments) {
        enforceOwnership(context, each.path, each.ownership);
        for (const [key, value] of each.changes) done.set(key, value);
      }
      const removed = outermost(strays);
      for (const stray of removed) remove(context, stray.path);
      if (removed.length > 0)
        done.set(
          'removed',
          removed.map(({ relative }) => join(name, relative)),
        );
      return { comment: `Directory ${name} was updated`, changes: done };
    },
  };
}

function adjust(label: string, path: string, found: Stats, ownership: Ownership, follow = false): Adjustment[] {
  const target = follow && found.isSymbolicLink() ? resolveLinks(path) : path;
  const stats = target === path ? found : inspect(target);
  const changes = stats && ownershipChanges(ownership, stats);
  return changes?.size ? [{ label, path: target, ownership, changes }] : [];
}

function adjustContent(args: Args, root: string, ownership: Ownership): Adjustment[] {
  const { recurse = [], max_depth } = args;
  const owner = {
    ...(recurse.includes('user') && { user: ownership.user, uid: ownership.uid }),
    ...(recurse.includes('group') && { group: ownership.group, gid: ownership.gid }),
  };
  return entriesBelow(root, max_depth).flatMap(({ path, relative, stats, depth }) => {
    const isFolder = (stats.isSymbolicLink() ? inspect(path, true) : stats)?.isDirectory();
    if (isFolder ? recurse.includes('ignore_dirs') || depth === max_depth : recurse.includes('ignore_files')) return [];
    const mode = isFolder ? ownership.mode : (args.file_mode ?? ownership.mode);
    const wanted = recurse.includes('mode') ? { ...owner, mode } : owner;
    return adjust(join(args.name, relative), path, stats, wanted, args.follow_symlinks);
  });
}
