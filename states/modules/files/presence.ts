// States about whether a path is there at all.
import type { Context } from '../../context.ts';
import { defineState } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { defaulted, flag, integer, number, oneOf, optional, required } from '../../params.ts';
import { writeAtomically } from '../../system/atomic.ts';
import { runOrFail } from '../../system/command.ts';
import { remove, setAttributes, setTimes } from '../../system/entries.ts';
import { inspect, resolveFolders, resolveLinks } from '../../system/paths.ts';
import { dict } from '../../values/value.ts';
import { anyPath, fileMode, makedirs, ownerParams, pathParam } from './arguments.ts';
import { ensureParent, ownershipChanges, ownershipOf } from './ownership.ts';
import { entriesBelow } from './walk.ts';

export const absent = defineState({
  name: 'file.absent',
  doc: 'Removes a file, a link, or a directory with all that is in it.',
  params: { name: pathParam('What to remove.') },
  check({ name }, context) {
    const path = resolveFolders(name);
    if (path === '/') throw new PinchError('refusing to remove /');
    if (!inspect(path)) return { comment: `${name} is absent` };
    return {
      comment: `${name} would be removed`,
      changes: dict({ removed: name }),
      apply() {
        remove(context, path);
        return { comment: `${name} was removed` };
      },
    };
  },
});

export const exists = defineState({
  name: 'file.exists',
  doc: 'Fails unless a path exists.',
  params: { name: required(anyPath, 'The path.') },
  check: ({ name }) =>
    inspect(name, true) ? { comment: `${name} exists` } : { result: false, comment: `${name} does not exist` },
});

export const missing = defineState({
  name: 'file.missing',
  doc: 'Fails if a path exists.',
  params: { name: required(anyPath, 'The path.') },
  check: ({ name }) =>
    inspect(name, true) ? { result: false, comment: `${name} exists` } : { comment: `${name} does not exist` },
});

export const timeParams = {
  atime: optional(number, 'The time of last access, in seconds since 1970; by default now.'),
  mtime: optional(number, 'The time of last change; by default now.'),
};

/** Takes a resolved path. */
export function touchPath(context: Context, path: string, atime?: number, mtime?: number): void {
  if (!inspect(path)) {
    context.host.beforeChange(path);
    writeAtomically(path, '');
  }
  const now = Date.now() / 1000;
  setTimes(context, path, atime ?? now, mtime ?? now);
}

export const touch = defineState({
  name: 'file.touch',
  doc: 'Creates an empty file, or sets the times of one that exists. It does so on every run.',
  params: { name: pathParam('The file.'), ...timeParams, makedirs },
  check({ name, atime, mtime, makedirs }, context) {
    const path = resolveLinks(name);
    const found = inspect(path);
    if (found && context.test && atime === undefined && mtime === undefined) {
      // Salt's dry run counts this as a success, yet as a change for the states that watch it.
      return { comment: `${name} exists, and would be touched`, changes: dict({ new: name }) };
    }
    return {
      comment: `${name} would be ${found ? 'touched' : 'created'}`,
      changes: dict({ [found ? 'touched' : 'new']: name }),
      apply() {
        ensureParent(context, path, makedirs);
        touchPath(context, path, atime, mtime);
        return { comment: `${name} was ${found ? 'touched' : 'created'}` };
      },
    };
  },
});

export const pruned = defineState({
  name: 'file.pruned',
  doc: 'Removes a directory that is empty.',
  params: {
    name: pathParam('The directory.'),
    recurse: defaulted(flag, false, 'First removes the empty directories inside it.'),
    ignore_errors: defaulted(flag, false, 'Succeeds although something is left.'),
    older_than: optional(integer, 'Removes only directories that have not changed for this many days.'),
  },
  check({ name, recurse, ignore_errors, older_than }, context) {
    const root = resolveFolders(name);
    const stats = inspect(root);
    if (!stats?.isDirectory()) return { comment: `There is no directory ${name}` };
    return {
      comment: `Directory ${name} would be removed if it is empty`,
      changes: dict({ deleted: name }),
      apply() {
        const limit = older_than ? Date.now() - older_than * 86_400_000 : Number.POSITIVE_INFINITY;
        const deleted: string[] = [];
        for (const each of [...(recurse ? entriesBelow(root).reverse() : []), { path: root, stats }]) {
          if (!each.stats.isDirectory() || each.stats.mtimeMs > limit || entriesBelow(each.path, 0).length > 0)
            continue;
          remove(context, each.path);
          deleted.push(each.path);
        }
        if (deleted.includes(root)) {
          return {
            comment: `Directory ${name} was removed`,
            changes: dict({ deleted: recurse ? deleted.sort() : name }),
          };
        }
        const result = ignore_errors || Boolean(older_than);
        const changes =
          result && deleted.length === 0 ? dict() : dict({ deleted: deleted.sort(), errors: [[name, 'not empty']] });
        return { result, comment: `Directory ${name} is still in use`, changes };
      },
    };
  },
});

export const mknod = defineState({
  name: 'file.mknod',
  doc: 'Makes sure that a device file or a named pipe exists.',
  params: {
    name: pathParam('The special file.'),
    ntype: required(oneOf('c', 'b', 'p'), 'A character device, a block device or a pipe.'),
    major: defaulted(integer, 0, "The device's major number."),
    minor: defaulted(integer, 0, "The device's minor number."),
    ...ownerParams,
    mode: defaulted(fileMode, '0600', 'The mode.'),
  },
  check(args, context) {
    const { name, ntype, major, minor } = args;
    const path = resolveFolders(name);
    const found = inspect(path);
    const ownership = ownershipOf(context, args, args.mode);
    if (found) {
      const isKind = { c: found.isCharacterDevice(), b: found.isBlockDevice(), p: found.isFIFO() }[ntype];
      const device = ntype === 'p' ? 0 : (minor & 0xff) + major * 0x100 + (minor & ~0xff) * 0x1000;
      if (!isKind || found.rdev !== device) throw new PinchError(`${name} exists, and is something else`);
    }
    const changes = found ? ownershipChanges(ownership, found) : dict({ new: name });
    if (changes.size === 0) return { comment: `${name} is as it should be` };
    return {
      comment: `${name} would be ${found ? 'updated' : 'created'}`,
      changes: found ? changes : dict(),
      apply() {
        context.host.beforeChange(path);
        const numbers = ntype === 'p' ? [] : [String(major), String(minor)];
        if (!found) runOrFail(['mknod', '-m', '600', path, ntype, ...numbers]);
        setAttributes(context, path, ownership);
        return { comment: `${name} was ${found ? 'updated' : 'created'}`, changes };
      },
    };
  },
});
