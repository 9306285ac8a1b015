// Functions that tell about paths, and change nothing.
import { accessSync, constants, readlinkSync, realpathSync, type Stats } from 'node:fs';
import { normalize } from 'node:path';
import { defineFunction, type FunctionDeclaration } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { defaulted, flag, integer, oneOf, optional, required, text } from '../../../params.ts';
import { findGroup, findUser } from '../../../system/accounts.ts';
import { namesIn } from '../../../system/entries.ts';
import { inspect, resolveLinks } from '../../../system/paths.ts';
import { str } from '../../../values/print.ts';
import { dict, float, type Value } from '../../../values/value.ts';
import { account, anyPath, pathParam } from '../arguments.ts';
import { contentThroughLinks, hashOf } from '../content.ts';
import { groupName, printMode, userName } from '../ownership.ts';
import { entriesBelow, expandGlob, typeOf } from '../walk.ts';

const path = required(anyPath, 'The path.');
const follow_symlinks = defaulted(flag, true, "Describes a link's target, not the link.");

function statsOf(path: string, follow: boolean): Stats {
  const stats = inspect(path, follow) ?? inspect(path);
  if (!stats) throw new PinchError(`${path} does not exist`);
  return stats;
}

function test(name: string, doc: string, holds: (path: string) => boolean | undefined): FunctionDeclaration {
  return defineFunction({ name: `file.${name}`, doc, params: { path }, run: (args) => holds(args.path) ?? false });
}

function getter(name: string, doc: string, pick: (stats: Stats) => Value): FunctionDeclaration {
  const params = { path, follow_symlinks };
  return defineFunction({
    name: `file.${name}`,
    doc,
    params,
    run: (args) => pick(statsOf(args.path, args.follow_symlinks)),
  });
}

function ofText(name: string, doc: string, compute: (path: string) => string): FunctionDeclaration {
  const params = { path: required(text, 'The path.') };
  return defineFunction({ name: `file.${name}`, doc, params, run: (args) => compute(args.path) });
}

function timesOf(stats: Stats, prefix = ''): Record<string, Value> {
  const names = ['atime', 'mtime', 'ctime'] as const;
  return Object.fromEntries(names.map((name) => [prefix + name, float(stats[`${name}Ms`] / 1000)]));
}

export const lookFunctions = [
  test('file_exists', 'Whether a path is a file, or a link to one.', (path) => inspect(path, true)?.isFile()),
  test('directory_exists', 'Whether a path is a directory, or a link to one.', (path) =>
    inspect(path, true)?.isDirectory(),
  ),
  test('is_link', 'Whether a path is a symbolic link.', (path) => inspect(path)?.isSymbolicLink()),
  test('is_hardlink', 'Whether a file has several names.', (path) => (inspect(path)?.nlink ?? 0) > 1),
  test('is_blkdev', 'Whether a path is a block device.', (path) => inspect(path, true)?.isBlockDevice()),
  test('is_chrdev', 'Whether a path is a character device.', (path) => inspect(path, true)?.isCharacterDevice()),
  test('is_fifo', 'Whether a path is a named pipe.', (path) => inspect(path, true)?.isFIFO()),
  test('path_exists_glob', 'Whether any path matches a glob.', (path) => expandGlob(path).length > 0),
  getter('get_user', "The name of a path's owner.", ({ uid }) => userName(uid)),
  getter('get_group', "The name of a path's group.", ({ gid }) => groupName(gid)),
  getter('get_uid', "The ID of a path's owner.", ({ uid }) => uid),
  getter('get_gid', "The ID of a path's group.", ({ gid }) => gid),
  getter('get_mode', "A path's mode, such as 0644.", ({ mode }) => printMode(mode)),
  ofText('basename', 'What follows the last slash.', (path) => path.slice(path.lastIndexOf('/') + 1)),
  ofText('dirname', 'What precedes the last slash.', (path) =>
    path.slice(0, path.lastIndexOf('/') + 1).replace(/([^/])\/+$/, '$1'),
  ),
  ofText('normpath', 'A path without `.`, `..` and spare slashes.', (path) => normalize(path).replace(/(.)\/$/, '$1')),
  defineFunction({
    name: 'file.join',
    doc: 'Joins parts into a path. An absolute part starts it afresh.',
    params: {},
    rest: 'The parts.',
    run: (_args, _context, { positional }) =>
      positional
        .map(str)
        .reduce((whole, part) => (part.startsWith('/') ? part : whole.replace(/([^/])$/, '$1/') + part), ''),
  }),
  defineFunction({ name: 'file.pardir', doc: "The name of a directory's parent: `..`.", params: {}, run: () => '..' }),
  defineFunction({
    name: 'file.stats',
    doc: "A path's type, owner, mode, size and times.",
    params: { path, hash_type: optional(text, 'Adds a hash of this type, as `sum`.'), follow_symlinks },
    run({ path, hash_type, follow_symlinks }) {
      const stats = statsOf(path, follow_symlinks);
      const { ino: inode, uid, gid, size } = stats;
      return dict({
        ...{ inode, uid, gid, group: groupName(gid), user: userName(uid), ...timesOf(stats), size },
        mode: printMode(stats.mode),
        sum: hash_type && hashOf(contentThroughLinks(path), hash_type),
        type: typeOf(stats).name,
        target: inspect(path, true) ? realpathSync(path) : resolveLinks(path),
      });
    },
  }),
  defineFunction({
    name: 'file.lstat',
    doc: "The system's own figures for a path, without following a link. Empty if it is missing.",
    params: { path: pathParam('The path.') },
    run({ path }) {
      const stats = inspect(path);
      const { gid: st_gid, mode: st_mode, nlink: st_nlink, size: st_size, uid: st_uid } = stats ?? {};
      return dict(stats && { ...timesOf(stats, 'st_'), st_gid, st_mode, st_nlink, st_size, st_uid });
    },
  }),
  defineFunction({
    name: 'file.access',
    doc: 'Whether a path exists, or may be read, written or run.',
    params: { path: pathParam('The path.'), mode: required(oneOf('f', 'r', 'w', 'x'), 'Which of these.') },
    run({ path, mode }) {
      try {
        accessSync(path, { f: constants.F_OK, r: constants.R_OK, w: constants.W_OK, x: constants.X_OK }[mode]);
        return true;
      } catch {
        return false;
      }
    },
  }),
  defineFunction({
    name: 'file.readdir',
    doc: 'The names in a directory, after `.` and `..`.',
    params: { path: pathParam('The directory.') },
    run: ({ path }) => ['.', '..', ...namesIn(resolveLinks(path))],
  }),
  defineFunction({
    name: 'file.readlink',
    doc: 'Where a symbolic link points.',
    params: { path: pathParam('The link.'), canonicalize: defaulted(flag, false, 'Follows it to the very end.') },
    run({ path, canonicalize }) {
      if (!inspect(path)?.isSymbolicLink()) throw new PinchError(`${path} is not a symbolic link`);
      return canonicalize ? resolveLinks(path) : readlinkSync(path);
    },
  }),
  defineFunction({
    name: 'file.diskusage',
    doc: 'The bytes in a file, or in all files below a directory.',
    params: { path },
    run({ path }) {
      const stats = inspect(path, true);
      if (!stats?.isDirectory()) return stats?.size ?? 0;
      const files = entriesBelow(resolveLinks(path)).filter((entry) => entry.stats.isFile());
      const sizes = new Map(files.map((entry) => [entry.stats.ino, entry.stats.size]));
      return [...sizes.values()].reduce((total, size) => total + size, 0);
    },
  }),
  defineFunction({
    name: 'file.user_to_uid',
    doc: "A user's ID; empty if there is no such user.",
    params: { user: required(account, 'The name.') },
    run: ({ user }) => (typeof user === 'number' ? user : (findUser(user)?.uid ?? '')),
  }),
  defineFunction({
    name: 'file.group_to_gid',
    doc: "A group's ID; empty if there is no such group.",
    params: { group: required(account, 'The name.') },
    run: ({ group }) => (typeof group === 'number' ? group : (findGroup(group)?.gid ?? '')),
  }),
  defineFunction({
    name: 'file.uid_to_user',
    doc: "A user's name, or the ID if it has none.",
    params: { uid: required(integer, 'The ID.') },
    run: ({ uid }) => userName(uid),
  }),
  defineFunction({
    name: 'file.gid_to_group',
    doc: "A group's name, or the ID if it has none.",
    params: { gid: required(integer, 'The ID.') },
    run: ({ gid }) => groupName(gid),
  }),
];
