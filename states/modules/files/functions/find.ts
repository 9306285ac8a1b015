import type { Stats } from 'node:fs';
import { basename, join } from 'node:path';
import { defineFunction } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import {
  type ArgsOf,
  anything,
  defaulted,
  integer,
  optional,
  readParam,
  required,
  seconds,
  text,
} from '../../../params.ts';
import { remove } from '../../../system/entries.ts';
import { inspect, resolveFolders, resolveLinks } from '../../../system/paths.ts';
import { globMatch } from '../../../text/glob.ts';
import { regexMatch, regexSearch } from '../../../text/regex.ts';
import { str } from '../../../values/print.ts';
import type { Value } from '../../../values/value.ts';
import { anyPath, byteSize } from '../arguments.ts';
import { contentThroughLinks, hashOf } from '../content.ts';
import { groupName, userName } from '../ownership.ts';
import { entriesBelow, expandGlob, typeOf } from '../walk.ts';
import { textOf } from './read.ts';

const params = {
  path: required(anyPath, 'Where to start; it may be a glob.'),
  name: optional(text, 'A glob for the name.'),
  iname: optional(text, 'The same, in any letter case.'),
  regex: optional(text, 'A regular expression for the start of the name.'),
  iregex: optional(text, 'The same, in any letter case.'),
  type: optional(text, 'Letters out of `f`, `d`, `l`, `b`, `c`, `p` and `s`, or `a` for all.'),
  owner: optional(text, 'Names or IDs of owners.'),
  group: optional(text, 'Names or IDs of groups.'),
  size: optional(text, 'A size such as `10m`; `+` before it means at least, `-` at most.'),
  mtime: optional(text, 'Last changed longer ago than a time such as `1d12h`; after `-`, within it.'),
  grep: optional(text, 'A regular expression for the content.'),
  mindepth: defaulted(integer, 0, 'The start has depth 0.'),
  maxdepth: optional(integer, 'How deep to go.'),
  print: defaulted(text, 'path', 'Any of path, name, size, type, mode, mtime, user, group and md5.'),
  delete: optional(anything, 'Removes what is found, of these types; by default files.'),
};

type Args = ArgsOf<typeof params>;

interface Found {
  readonly path: string;
  /** Of a link, its target's. */
  readonly stats: Stats;
  readonly isLink: boolean;
}

const FIELDS: Readonly<Record<string, (found: Found) => Value>> = {
  path: ({ path }) => path,
  name: ({ path }) => basename(path),
  size: ({ stats }) => stats.size,
  type: ({ stats }) => typeOf(stats).letter,
  mode: ({ stats }) => stats.mode & 0o7777,
  mtime: ({ stats }) => Math.floor(stats.mtimeMs / 1000),
  user: ({ stats }) => userName(stats.uid),
  group: ({ stats }) => groupName(stats.gid),
  md5: ({ path, stats }) => (stats.isFile() ? hashOf(contentThroughLinks(path), 'md5') : ''),
};

function wordsOf(list: string): string[] {
  return list.split(/[\s,]+/).filter(Boolean);
}

function isOfType({ stats, isLink }: Found, letters: string): boolean {
  return letters.includes('a') || letters.includes(typeOf(stats).letter) || (isLink && letters.includes('l'));
}

function hasSize({ size }: Stats, given: string): boolean {
  const bytesIn = (amount: string): number => readParam('size', required(byteSize, ''), amount);
  const bytes = bytesIn(given.replace(/^[+-]/, ''));
  if (given.startsWith('-')) return size <= bytes;
  return size >= bytes && (given.startsWith('+') || size < bytes + bytesIn(given.replace(/^[\d.]+/, '1')));
}

function hasAge({ mtimeMs }: Stats, given: string): boolean {
  const parts = given
    .replace(/^[+-]/, '')
    .replace(/\d$/, '$&d')
    .split(/(?<=[a-z])\s*/i);
  const limit = parts.reduce((total, part) => total + readParam('mtime', required(seconds, ''), part), 0);
  const age = (Date.now() - mtimeMs) / 1000;
  return given.startsWith('-') ? age <= limit : age >= limit;
}

function matches(found: Found, args: Args): boolean {
  const { path, stats } = found;
  const name = basename(path);
  const isAmong = (list: string, ...keys: Value[]): boolean => keys.some((key) => wordsOf(list).includes(str(key)));
  const tests: [string | undefined, (given: string) => unknown][] = [
    [args.name, (glob) => globMatch(glob, name)],
    [args.iname, (glob) => globMatch(glob.toLowerCase(), name.toLowerCase())],
    [args.regex, (regex) => regexMatch(regex, name)],
    [args.iregex, (regex) => regexMatch(regex, name, 'i')],
    [args.type, (letters) => isOfType(found, letters)],
    [args.owner, (list) => isAmong(list, stats.uid, userName(stats.uid))],
    [args.group, (list) => isAmong(list, stats.gid, groupName(stats.gid))],
    [args.size, (size) => hasSize(stats, size)],
    [args.mtime, (age) => hasAge(stats, age)],
    [args.grep, (regex) => stats.isFile() && regexSearch(regex, textOf(path), 'm')],
  ];
  return tests.every(([given, holds]) => given === undefined || holds(given));
}

function describe(path: string, stats: Stats): Found {
  const isLink = stats.isSymbolicLink();
  return { path, isLink, stats: (isLink && inspect(path, true)) || stats };
}

function candidatesFrom(start: string, { mindepth, maxdepth = Number.POSITIVE_INFINITY }: Args): Found[] {
  const stats = inspect(start);
  if (!stats) return [];
  const own = describe(start, stats);
  const below = own.stats.isDirectory() && maxdepth > 0 ? entriesBelow(resolveLinks(start), maxdepth - 1) : [];
  const deepEnough = below.filter(({ depth }) => depth + 1 >= mindepth);
  return [
    ...(mindepth < 1 ? [own] : []),
    ...deepEnough.map((entry) => describe(join(start, entry.relative), entry.stats)),
  ];
}

export const find = defineFunction({
  name: 'file.find',
  doc: 'Lists or removes the paths below a directory that meet every given condition.',
  params,
  run(args, context) {
    const fields = wordsOf(args.print).map((name) => {
      if (!Object.hasOwn(FIELDS, name)) throw new PinchError(`file.find cannot print '${name}'`);
      return FIELDS[name] as (found: Found) => Value;
    });
    const found = expandGlob(args.path)
      .flatMap((start) => candidatesFrom(start, args))
      .filter((each) => matches(each, args))
      .sort((one, other) => (one.path < other.path ? -1 : 1));
    if (args.delete === undefined || args.delete === false) {
      return found.map((each) =>
        fields.length === 1 ? (fields[0]?.(each) ?? null) : fields.map((field) => field(each)),
      );
    }
    const letters = typeof args.delete === 'string' && args.delete !== '' ? args.delete : 'f';
    const doomed = found.filter((each) => isOfType(each, letters)).map(({ path }) => path);
    for (const path of doomed) remove(context, resolveFolders(path));
    return doomed;
  },
});
