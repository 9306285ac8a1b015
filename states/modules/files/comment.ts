import type { Context } from '../../context.ts';
import { defineFunction, defineState, type Plan } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { type ArgsOf, defaulted, flag, required, text } from '../../params.ts';
import { splitLines, unifiedDiff } from '../../system/diff.ts';
import { escapeRegex, regexMatch } from '../../text/regex.ts';
import { dict, type Value } from '../../values/value.ts';
import { backupSuffix, filePath, pathParam } from './arguments.ts';
import { openText, planEdit, type TextFile, unchanged, withoutLeading } from './edit.ts';
import { contains } from './replace.ts';

const params = {
  regex: required(text, 'A regular expression that matches the lines from their start, without the comment character.'),
  char: defaulted(text, '#', 'What starts a comment.'),
  backup: backupSuffix,
};

type Args = ArgsOf<typeof params>;

/** A leading group of flags, such as `(?i)`, has to stay in front of whatever is put before the rest. */
function partsOf(regex: string): { flags: string; body: string; end: string } {
  const [, flags = '', body = '', end = ''] = /^(\(\?[a-z]+\))?\^?(.*?)((?<!\\)\$)?$/s.exec(regex) ?? [];
  return { flags, body, end };
}

function toggled(lines: readonly string[], { regex, char }: Args, commenting: boolean): string[] {
  const { flags, body, end } = partsOf(regex);
  const pattern = `${flags}${commenting ? '' : `${escapeRegex(char)}\\s*`}(?:${body})${end && '\\r?$'}`;
  return lines.map((line) => {
    if (!regexMatch(pattern, line)) return line;
    return commenting ? char + line : withoutLeading(line, char);
  });
}

function planToggle(context: Context, file: TextFile, args: Args, after: string): Plan {
  const plan = planEdit(context, file, after, args);
  if (!('apply' in plan)) return plan;
  return {
    ...plan,
    changes: dict({ [file.name]: 'updated' }),
    apply: () => ({ ...plan.apply(), changes: plan.changes }),
  };
}

export const comment = defineState({
  name: 'file.comment',
  doc: 'Comments out the lines of a file that match.',
  params: {
    name: pathParam('The file.'),
    ...params,
    ignore_missing: defaulted(flag, false, 'It is no error if no line matches, commented or not.'),
  },
  check(args, context) {
    const file = openText(args.name);
    const { flags, body } = partsOf(args.regex);
    const char = escapeRegex(args.char);
    const isActive = contains(file.text, `${flags}^(?![^\\S\\n]*${char}).*(?:${body})`);
    const after = isActive ? toggled(splitLines(file.text), args, true).join('') : file.text;
    if (after !== file.text) return planToggle(context, file, args, after);
    if (contains(file.text, `${flags}${char}(?:${body})`) || (args.ignore_missing && !isActive))
      return unchanged(args.name);
    throw new PinchError(`no line of ${args.name} starts with a match of '${args.regex}'`);
  },
});

export const uncomment = defineState({
  name: 'file.uncomment',
  doc: 'Takes the comment character off the lines of a file that match.',
  params: { name: pathParam('The file.'), ...params },
  check(args, context) {
    const file = openText(args.name);
    const after = toggled(splitLines(file.text), args, false).join('');
    if (after !== file.text) return planToggle(context, file, args, after);
    const { flags, body, end } = partsOf(args.regex);
    if (contains(file.text, `${flags}^[ \\t]*(?:${body})${end && '\\r?$'}`)) return unchanged(args.name);
    throw new PinchError(`no line of ${args.name} starts with a match of '${args.regex}'`);
  },
});

function toggleNow(context: Context, args: Args & { readonly path: string }, commenting: boolean): Value {
  const file = openText(args.path);
  const before = splitLines(file.text);
  const after = toggled(before, args, commenting);
  const changedOf = (lines: string[]): string => lines.filter((_, index) => before[index] !== after[index]).join('');
  if (changedOf(before) === '') return false;
  file.save(context, after.join(''), args.backup);
  return unifiedDiff(changedOf(before), changedOf(after));
}

export const commentFunctions = [
  defineFunction({
    name: 'file.comment',
    doc: 'Comments out the lines that match. Returns their diff, or False.',
    params: { path: filePath, ...params },
    run: (args, context) => toggleNow(context, args, true),
  }),
  defineFunction({
    name: 'file.uncomment',
    doc: 'Takes the comment character off the lines that match. Returns their diff, or False.',
    params: { path: filePath, ...params },
    run: (args, context) => toggleNow(context, args, false),
  }),
  defineFunction({
    name: 'file.comment_line',
    doc: 'Comments or uncomments the lines that match. Returns their diff, or False.',
    params: {
      path: filePath,
      regex: params.regex,
      char: params.char,
      cmnt: defaulted(flag, true, 'False uncomments.'),
      backup: params.backup,
    },
    run: (args, context) => toggleNow(context, args, args.cmnt),
  }),
];
