import { defineFunction, defineState } from '../../declare.ts';
import { type ArgsOf, anything, defaulted, flag, integer, type Kind, optional, required, text } from '../../params.ts';
import { escapeRegex, regexSearch, regexSub } from '../../text/regex.ts';
import { str } from '../../values/print.ts';
import { atMostOne, backupSuffix, filePath, pathParam, showChanges } from './arguments.ts';
import { openIfExists, openText, planEdit, runEdit, type TextFile, unchanged, withFinalNewline } from './edit.ts';

const FLAGS = [
  { letter: 'i', name: 'IGNORECASE', bit: 2 },
  { letter: 'm', name: 'MULTILINE', bit: 8 },
  { letter: 's', name: 'DOTALL', bit: 16 },
  { letter: 'x', name: 'VERBOSE', bit: 64 },
  { letter: '', name: 'UNICODE', bit: 32 },
  { letter: '', name: 'ASCII', bit: 256 },
] as const;

const regexFlags: Kind<string> = {
  name: 'names of flags such as MULTILINE and IGNORECASE, or their sum',
  read(value) {
    if (typeof value === 'number') return FLAGS.map(({ letter, bit }) => (value & bit ? letter : '')).join('');
    const letters = [value].flat().map((each) => {
      const given = str(each).toUpperCase();
      return FLAGS.find(({ letter, name }) => given === name || given === (letter.toUpperCase() || name[0]))?.letter;
    });
    return letters.includes(undefined) ? undefined : [...new Set(letters)].join('');
  },
};

const pattern = required(text, "A regular expression in Python's syntax.");
const flags = defaulted(regexFlags, 8, 'Its flags; by default MULTILINE.');
const bufsize = optional(anything, 'Has no effect: the whole file is always searched.');
const ignoreIfMissing = defaulted(flag, false, 'A missing file is no error.');

const replaceParams = {
  pattern,
  repl: required(text, 'The replacement, in which `\\1` and `\\g<name>` stand for groups.'),
  count: defaulted(integer, 0, 'The most replacements to make; 0 means all.'),
  flags,
  bufsize,
  append_if_not_found: defaulted(flag, false, 'Adds the content at the end if nothing matches.'),
  prepend_if_not_found: defaulted(flag, false, 'Adds the content at the start if nothing matches.'),
  not_found_content: optional(text, 'What is added; by default `repl`.'),
  backup: backupSuffix,
  show_changes: showChanges,
  ignore_if_missing: ignoreIfMissing,
  backslash_literal: defaulted(flag, false, 'Backslashes in `repl` stand for themselves.'),
};

/** Salt matches files as bytes, where `\w` and its kin know only ASCII. */
function asciiOnly(flags: string): string {
  return `${flags}a`;
}

export function contains(content: string, pattern: string, flags = 'm'): boolean {
  return regexSearch(pattern, content, asciiOnly(flags)) !== null;
}

function replaced(before: string, args: ArgsOf<typeof replaceParams>): string {
  const { append_if_not_found, prepend_if_not_found, flags } = args;
  atMostOne({ append_if_not_found, prepend_if_not_found });
  const replacement = args.backslash_literal ? args.repl.replaceAll('\\', '\\\\') : args.repl;
  const result = regexSub(args.pattern, replacement, before, { flags: asciiOnly(flags), count: args.count });
  if (result.count > 0 || !(append_if_not_found || prepend_if_not_found)) return result.text;
  const added = args.not_found_content ?? args.repl;
  if (contains(before, `^${escapeRegex(added)}(?:$|(?=\\r\\n))`, flags)) return before;
  return prepend_if_not_found ? `${added}\n${before}` : `${withFinalNewline(before)}${added}\n`;
}

function open(name: string, args: { readonly ignore_if_missing: boolean }): TextFile | undefined {
  return args.ignore_if_missing ? openIfExists(name) : openText(name);
}

export const replace = defineState({
  name: 'file.replace',
  doc: 'Replaces what a regular expression matches in a file.',
  params: { name: pathParam('The file.'), ...replaceParams },
  check(args, context) {
    const file = open(args.name, args);
    return file ? planEdit(context, file, replaced(file.text, args), args) : unchanged(args.name);
  },
});

export const replaceFunctions = [
  defineFunction({
    name: 'file.replace',
    doc: 'Replaces what a regular expression matches in a file, and returns the diff.',
    params: {
      path: filePath,
      ...replaceParams,
      dry_run: defaulted(flag, false, 'Changes nothing.'),
      search_only: defaulted(flag, false, 'Only says whether the pattern matches.'),
    },
    run(args, context) {
      const file = open(args.path, args);
      if (!file) return false;
      if (args.search_only) return contains(file.text, args.pattern, args.flags);
      return runEdit(context, file, replaced(file.text, args), args);
    },
  }),
  defineFunction({
    name: 'file.search',
    doc: 'Whether a regular expression matches in a file.',
    params: {
      path: filePath,
      pattern,
      flags,
      bufsize,
      ignore_if_missing: ignoreIfMissing,
      multiline: defaulted(flag, false, 'Adds the flag MULTILINE.'),
    },
    run(args) {
      const file = open(args.path, args);
      const flags = args.multiline && !args.flags.includes('m') ? `${args.flags}m` : args.flags;
      return file !== undefined && contains(file.text, args.pattern, flags);
    },
  }),
];
