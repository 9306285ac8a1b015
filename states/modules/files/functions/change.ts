// Functions that change files.
import { constants, ftruncateSync, readlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Context } from '../../../context.ts';
import { defineFunction, type FunctionDeclaration } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { anything, defaulted, flag, integer, optional, type Rest, required, text } from '../../../params.ts';
import { makeFolders, makeHardlink, makeSymlink, namesIn, remove, setAttributes } from '../../../system/entries.ts';
import { attempt, inspect, resolveFolders, resolveLinks, withOpen } from '../../../system/paths.ts';
import { writeText } from '../../../system/text-file.ts';
import { str } from '../../../values/print.ts';
import { dict } from '../../../values/value.ts';
import { account, anyPath, fileMode, filePath, ownerParams, pathParam } from '../arguments.ts';
import { openIfExists, openText, TextFile, withFinalNewline } from '../edit.ts';
import { copyEntry, moveEntry, refuseOverlap } from '../move.ts';
import { type Owner, ownershipOf, printMode } from '../ownership.ts';
import { timeParams, touchPath } from '../presence.ts';

const { user, group } = ownerParams;
const path = pathParam('The path.');
const ends = { src: pathParam('The original.'), dst: pathParam('The destination.') };
const folderParams = { user, group, mode: optional(fileMode, 'The mode.') };

function linesOf({ positional, keywords }: Rest): string[] {
  for (const key of keywords.keys()) {
    if (key !== 'args') throw new PinchError(`a line that starts with '${key}=' has to be given as args='...'`);
  }
  return [keywords.get('args') ?? [...positional]].flat().map((line) => `${str(line)}\n`);
}

/** Settings of the kernel and devices are written to, never replaced. False for an ordinary file. */
function writeIfSpecial(name: string, content: string): boolean {
  const real = resolveLinks(name);
  if (!/^\/(proc|sys)\//.test(real) && inspect(real)?.isFile() !== false) return false;
  attempt('write', name, () => withOpen(real, constants.O_WRONLY, (fd) => writeFileSync(fd, content)));
  return true;
}

function lineWriter(
  name: string,
  doc: string,
  verb: string,
  write: (context: Context, path: string, added: string) => void,
): FunctionDeclaration {
  return defineFunction({
    name: `file.${name}`,
    doc,
    params: { path: filePath },
    rest: 'The lines, or `args` with a list of them.',
    run({ path }, context, rest) {
      const lines = linesOf(rest);
      if (!writeIfSpecial(path, lines.join(''))) write(context, path, lines.join(''));
      return `${verb} ${lines.length} lines to "${path}"`;
    },
  });
}

function changeOwner(context: Context, resolved: string, owner: Owner): null {
  setAttributes(context, resolved, ownershipOf(context, owner));
  return null;
}

export const changeFunctions = [
  lineWriter('write', 'Replaces the content of a file with lines.', 'Wrote', writeText),
  lineWriter('append', 'Adds lines at the end of a file.', 'Wrote', (context, path, added) => {
    const file = openText(path);
    file.save(context, withFinalNewline(file.text) + added);
  }),
  lineWriter('prepend', 'Adds lines at the start of a file.', 'Prepended', (context, path, added) => {
    const file = openIfExists(path) ?? new TextFile(path, resolveLinks(path));
    file.save(context, added + file.text);
  }),
  defineFunction({
    name: 'file.touch',
    doc: 'Creates an empty file, or sets the times of one that exists.',
    params: { name: filePath, ...timeParams },
    run({ name, atime, mtime }, context) {
      touchPath(context, resolveLinks(name), atime, mtime);
      return true;
    },
  }),
  defineFunction({
    name: 'file.truncate',
    doc: 'Cuts a file to a length.',
    params: { path: filePath, length: required(integer, 'In bytes.') },
    run({ path, length }, context) {
      const real = resolveLinks(path);
      context.host.beforeChange(real);
      attempt('truncate', path, () => withOpen(real, constants.O_WRONLY, (fd) => ftruncateSync(fd, length)));
      return null;
    },
  }),
  defineFunction({
    name: 'file.remove',
    doc: 'Removes a file, link or whole directory, and says whether there was one.',
    params: { path, force: optional(anything, 'Has no effect.') },
    run({ path }, context) {
      const existed = inspect(path) !== undefined;
      remove(context, resolveFolders(path));
      return existed;
    },
  }),
  defineFunction({
    name: 'file.rmdir',
    doc: 'Removes a directory if it is empty, and says whether it was.',
    params: { path },
    run({ path }, context) {
      const folder = resolveFolders(path);
      if (namesIn(folder).length > 0) return false;
      remove(context, folder);
      return true;
    },
  }),
  defineFunction({
    name: 'file.mkdir',
    doc: 'Creates a directory and its missing parents.',
    params: { dir_path: required(anyPath, 'The directory.'), ...folderParams },
    run(args, context) {
      makeFolders(context, resolveLinks(args.dir_path), ownershipOf(context, args, args.mode));
      return true;
    },
  }),
  defineFunction({
    name: 'file.makedirs',
    doc: 'Creates the directories that lead to a path. With a final slash, the path is one of them.',
    params: { path: required(anyPath, 'The path.'), ...folderParams },
    run(args, context) {
      const folder = dirname(`${args.path}.`);
      if (inspect(folder, true)?.isDirectory()) return `Directory '${folder}' already exists`;
      makeFolders(context, resolveLinks(folder), ownershipOf(context, args, args.mode));
      return null;
    },
  }),
  defineFunction({
    name: 'file.copy',
    doc: 'Copies a file or directory, with its owner and mode.',
    params: {
      ...ends,
      recurse: defaulted(flag, false, 'Allows a directory.'),
      remove_existing: defaulted(flag, false, 'First removes a directory at the destination.'),
    },
    run({ src, dst, recurse, remove_existing }, context) {
      const [from, to] = [resolveLinks(src), resolveLinks(dst)];
      const original = inspect(from);
      if (!original) throw new PinchError(`${src} does not exist`);
      if (!recurse && (original.isDirectory() || inspect(to)?.isDirectory())) {
        throw new PinchError("copying from or to a directory needs 'recurse=True'");
      }
      refuseOverlap(from, to);
      if (remove_existing && original.isDirectory()) remove(context, to);
      copyEntry(context, from, to, {}, original.mode & 0o7777);
      return true;
    },
  }),
  defineFunction({
    name: 'file.move',
    doc: 'Moves a file or directory; into the destination, if that is a directory.',
    params: ends,
    run({ src, dst }, context) {
      moveGently(context, src, inspect(dst, true)?.isDirectory() ? join(dst, basename(src)) : dst);
      return dict({ result: true, comment: `'${src}' moved to '${dst}'` });
    },
  }),
  defineFunction({
    name: 'file.rename',
    doc: 'Renames a file or directory.',
    params: ends,
    run({ src, dst }, context) {
      moveGently(context, src, dst);
      return true;
    },
  }),
  defineFunction({
    name: 'file.symlink',
    doc: 'Creates a symbolic link.',
    params: {
      src: required(text, 'Where it points.'),
      path: pathParam('The link.'),
      force: defaulted(flag, false, 'Replaces a file or link.'),
      atomic: defaulted(flag, false, 'The same as `force`.'),
    },
    run({ src, path, force, atomic }, context) {
      const found = inspect(path);
      if (found?.isSymbolicLink() && readlinkSync(path) === src) return true;
      if (found && !force && !atomic) throw new PinchError(`${path} exists; 'force=True' would replace it`);
      makeSymlink(context, resolveFolders(path), src);
      return true;
    },
  }),
  defineFunction({
    name: 'file.link',
    doc: 'Creates a hard link.',
    params: { src: pathParam('The file.'), path: pathParam('The link.') },
    run({ src, path }, context) {
      if (inspect(path)) throw new PinchError(`${path} exists`);
      makeHardlink(context, resolveFolders(path), resolveLinks(src));
      return true;
    },
  }),
  defineFunction({
    name: 'file.chown',
    doc: 'Sets the owner and group of a path.',
    params: { path, user, group },
    run: (args, context) => changeOwner(context, resolveLinks(args.path), args),
  }),
  defineFunction({
    name: 'file.lchown',
    doc: 'Sets the owner and group of a path, without following a link.',
    params: { path, user, group },
    run: (args, context) => changeOwner(context, resolveFolders(args.path), args),
  }),
  defineFunction({
    name: 'file.chgrp',
    doc: 'Sets the group of a path.',
    params: { path, group: required(account, 'The group.') },
    run: (args, context) => changeOwner(context, resolveLinks(args.path), args),
  }),
  defineFunction({
    name: 'file.set_mode',
    doc: 'Sets the mode of a path, and returns it.',
    params: { path, mode: required(fileMode, 'The mode.') },
    run({ path, mode }, context) {
      setAttributes(context, resolveLinks(path), { mode });
      return printMode(mode);
    },
  }),
];

/** It replaces a file, but never a directory. */
function moveGently(context: Context, src: string, dst: string): void {
  const [original, obstacle] = [inspect(src), inspect(dst)];
  if (!original) throw new PinchError(`${src} does not exist`);
  if (obstacle && (obstacle.isDirectory() || original.isDirectory())) throw new PinchError(`${dst} is in the way`);
  moveEntry(context, resolveFolders(src), resolveFolders(dst));
}
