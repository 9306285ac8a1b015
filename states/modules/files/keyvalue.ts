import { defineState } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { type ArgsOf, anything, defaulted, flag, integer, mapping, optional, text } from '../../params.ts';
import { splitLines } from '../../system/diff.ts';
import { encodeText } from '../../system/text-file.ts';
import { str } from '../../values/print.ts';
import { dict, typeName, type Value } from '../../values/value.ts';
import { atMostOne, pathParam, showChanges } from './arguments.ts';
import { openIfExists, openText, planEdit, unchanged, withFinalNewline, withoutLeading } from './edit.ts';

const params = {
  name: pathParam('The file.'),
  key: optional(text, 'The key.'),
  value: optional(anything, 'Its value.'),
  key_values: optional(mapping, 'Several keys with their values.'),
  separator: defaulted(text, '=', 'What stands between a key and its value.'),
  append_if_not_found: defaulted(flag, false, 'Adds a missing key at the end.'),
  prepend_if_not_found: defaulted(flag, false, 'Adds a missing key at the start.'),
  search_only: defaulted(flag, false, 'Not supported.'),
  show_changes: showChanges,
  ignore_if_missing: defaulted(flag, false, 'A missing file is no error.'),
  count: defaulted(integer, 1, 'How many lines a key may have; further ones are removed. -1 means any number.'),
  uncomment: optional(text, 'Characters before a key that are taken off, such as `# `.'),
  key_ignore_case: defaulted(flag, false, 'Finds keys in any letter case.'),
  value_ignore_case: defaulted(flag, false, 'Accepts a value in any letter case.'),
};

type Args = ArgsOf<typeof params>;

interface Setting {
  readonly key: string;
  readonly value: Value;
  /** How many more lines it may have. */
  allowance: number;
}

function folded(text: string, ignoreCase: boolean): string {
  return ignoreCase ? text.toLowerCase() : text;
}

function settingsOf({ key, value = null, key_values, count, key_ignore_case }: Args): Map<string, Setting> {
  atMostOne({ key, key_values });
  const pairs = key !== undefined && value !== null ? new Map([[key, value]]) : key_values;
  if (!pairs?.size) throw new PinchError("give 'key' and 'value', or 'key_values'");
  const settings = Array.from(pairs, ([name, item]): Setting => ({ key: str(name), value: item, allowance: count }));
  return new Map(settings.map((setting) => [folded(setting.key, key_ignore_case), setting]));
}

/** Returns the line as it should be, which is empty if it has to go, and its part of the diff. */
function revise(line: string, settings: ReadonlyMap<string, Setting>, args: Args): { line: string; diff: string } {
  const kept = { line, diff: '' };
  const bare = args.uncomment === undefined ? line.trimStart() : withoutLeading(line, args.uncomment);
  const split = bare.indexOf(args.separator);
  const setting = split === -1 ? undefined : settings.get(folded(bare.slice(0, split), args.key_ignore_case));
  if (!setting) return kept;
  const { value, allowance } = setting;
  if (allowance > 0) setting.allowance -= 1;
  const [found, wanted] = [bare.slice(split + args.separator.length), str(value)];
  const isRight = folded(found.trim(), args.value_ignore_case) === folded(wanted.trim(), args.value_ignore_case);
  const isCommented = bare !== line;
  if (isCommented ? allowance <= 0 : isRight && allowance !== 0) return kept;
  if (allowance === 0) return { line: '', diff: `- ${line}` };
  const revised = bare.slice(0, split) + args.separator + wanted;
  const note = typeof value === 'string' ? '' : ` (from ${typeName(value)} type)`;
  return { line: revised + (line.endsWith('\r\n') ? '\r\n' : '\n'), diff: `- ${line}+ ${revised}${note}\n` };
}

function edited(before: string, settings: ReadonlyMap<string, Setting>, args: Args): { after: string; diff: string } {
  const revisions = splitLines(before).map((line) => revise(line, settings, args));
  const after = revisions.map(({ line }) => line).join('');
  const diff = revisions.map((revision) => revision.diff).join('');
  const missing = [...settings.values()].filter(({ allowance }) => allowance > 0);
  if (missing.length === 0 || !(args.append_if_not_found || args.prepend_if_not_found)) return { after, diff };
  const lines = missing.map(({ key, value }) => `${key}${args.separator}${str(value)}\n`);
  if (!args.append_if_not_found) lines.reverse();
  const added = lines.map((line) => `+ ${line}`).join('');
  return args.append_if_not_found
    ? { after: withFinalNewline(after) + lines.join(''), diff: `${diff}- <EOF>\n${added}+ <EOF>\n` }
    : { after: lines.join('') + after, diff: `  <SOF>\n${added}${diff}` };
}

export const keyvalue = defineState({
  name: 'file.keyvalue',
  doc: 'Sets the values of keys in a file of `key=value` lines.',
  params,
  check(args, context) {
    if (args.search_only) throw new PinchError("'search_only' is not supported: use the function file.search");
    const settings = settingsOf(args);
    const file = args.ignore_if_missing ? openIfExists(args.name) : openText(args.name);
    if (!file) return unchanged(args.name);
    const { after, diff } = edited(file.text, settings, args);
    return planEdit(context, file, after, {}, dict({ diff: !args.show_changes || encodeText(diff).toString() }));
  },
});
