import { defineFunction, defineState } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { type ArgsOf, defaulted, flag, oneOf, optional, required, text } from '../../params.ts';
import { splitLines } from '../../system/diff.ts';
import { setAttributes } from '../../system/entries.ts';
import { inspect, resolveLinks } from '../../system/paths.ts';
import { regexSearch } from '../../text/regex.ts';
import { dict } from '../../values/value.ts';
import { fileMode, filePath, oneOfAnyCase, ownerParams, pathParam, showChanges } from './arguments.ts';
import { openIfExists, openText, runEdit, TextFile, unchanged } from './edit.ts';
import { ownershipChanges, ownershipOf } from './ownership.ts';

const lineParams = {
  content: optional(text, 'The line.'),
  match: optional(text, 'Text or a regular expression that finds the line to replace or delete; by default `content`.'),
  mode: required(oneOfAnyCase('ensure', 'replace', 'delete', 'insert'), 'What to do.'),
  location: optional(oneOf('start', 'end'), 'Where `insert` puts the line, on every run.'),
  before: optional(text, 'Finds the one line that the content goes before.'),
  after: optional(text, 'Finds the one line that the content goes after.'),
  show_changes: showChanges,
  backup: defaulted(flag, false, 'Keeps the old content under the name plus the time.'),
  quiet: defaulted(flag, false, 'For the function, a missing file is no error.'),
  indent: defaulted(flag, true, 'Indents the line like its neighbour.'),
};

type Args = ArgsOf<typeof lineParams>;

function endOf(line: string): string {
  return /\r?\n$/.exec(line)?.[0] ?? '';
}

function withoutEnd(line: string | undefined): string | undefined {
  return line?.slice(0, line.length - endOf(line).length);
}

function indexesOf(lines: readonly string[], pattern: string | undefined): number[] {
  if (!pattern) return [];
  return lines.flatMap((line, index) => (regexSearch(pattern, line, 's') || line.includes(pattern) ? [index] : []));
}

function anchorOf(lines: readonly string[], pattern: string | undefined, name: string): number | undefined {
  const [index, ...others] = indexesOf(lines, pattern);
  if (others.length > 0) throw new PinchError(`'${name}' matches ${others.length + 1} lines, and must match one`);
  return index;
}

function edited(before: string, args: Args): string {
  if (args.mode !== 'delete' && args.content === undefined) throw new PinchError(`'${args.mode}' needs 'content'`);
  const lines = splitLines(before);
  // An empty last item stands for the place after the final newline.
  if (before.endsWith('\n')) lines.push('');
  const result = args.mode === 'delete' || args.mode === 'replace' ? changeMatch(lines, args) : addLine(lines, args);
  for (let index = 0; index < result.length - 1; index += 1) {
    const line = result[index] ?? '';
    const neighbour = result[index > 1 ? index - 1 : 1] ?? '';
    if (!line.endsWith('\n'))
      result[index] = line.trimEnd() + (endOf(neighbour) || (before.includes('\r\n') ? '\r\n' : '\n'));
  }
  return result.join('');
}

function indented({ content = '', indent }: Args, model = ''): string {
  return indent ? (/^[ \t]*/.exec(model)?.[0] ?? '') + content.trimStart() : content;
}

function changeMatch(lines: string[], args: Args): string[] {
  const hasAnchor = args.before !== undefined || args.after !== undefined;
  const [index] = indexesOf(lines, args.match || (hasAnchor ? undefined : args.content));
  if (index === undefined) return lines;
  if (args.mode === 'delete') return lines.filter((line) => line !== lines[index]);
  return lines.map((line, at) => (at === index ? indented(args, line) : line));
}

function addLine(lines: string[], args: Args): string[] {
  const { content = '', mode, location } = args;
  const put = (index: number, line: string, replacing = 0): string[] => {
    lines.splice(index, replacing, line);
    return lines;
  };
  if (mode === 'insert' && location === 'start') return put(0, content.trimEnd() + (endOf(lines[0] ?? '') || '\n'));
  if (mode === 'insert' && location === 'end') return put(lines.length, indented(args, lines.at(-1)));
  const before = anchorOf(lines, args.before, 'before');
  const after = anchorOf(lines, args.after, 'after');
  if (before !== undefined && after !== undefined) {
    if (mode === 'insert') return put(before, indented(args, lines[before]));
    if (lines.some((line) => line.trimStart() === content)) return lines;
    const between = before - after - 1;
    if (between !== 0 && between !== 1) throw new PinchError("more than one line lies between 'after' and 'before'");
    return put(after + 1, indented(args, lines[after]), between);
  }
  const anchor = before ?? after;
  if (anchor === undefined) throw new PinchError(`'${mode}' needs a line that 'before' or 'after' matches`);
  const neighbour = lines[before === undefined ? anchor + 1 : anchor - 1];
  const line = indented(args, mode === 'ensure' && before !== undefined ? lines.at(anchor - 1) : lines[anchor]);
  // What an earlier run put there has been indented, and must count as present too.
  const isThere = withoutEnd(neighbour) === withoutEnd(content) || withoutEnd(neighbour) === withoutEnd(line);
  return isThere ? lines : put(before ?? anchor + 1, line);
}

function backupSuffixOf({ backup }: Args): string {
  if (!backup) return '';
  const localTime = new Date(Date.now() - new Date().getTimezoneOffset() * 60_000);
  return `.${localTime.toISOString().slice(0, 19).replace(/[T:]/g, '-')}`;
}

export const line = defineState({
  name: 'file.line',
  doc: 'Inserts, replaces or deletes one line of a file.',
  params: {
    name: pathParam('The file.'),
    ...lineParams,
    create: defaulted(flag, false, 'Creates the file if it is missing.'),
    ...ownerParams,
    file_mode: optional(fileMode, 'The mode.'),
  },
  check(args, context) {
    const { name } = args;
    const file = args.create ? (openIfExists(name) ?? new TextFile(name, resolveLinks(name))) : openText(name);
    const found = inspect(file.path);
    const ownership = ownershipOf(context, args, args.file_mode);
    const after = edited(file.text, args);
    const isEdited = after !== file.text;
    const diff = isEdited ? !args.show_changes || file.diff(after) : undefined;
    const changes = new Map([...dict({ diff }), ...(found ? ownershipChanges(ownership, found) : [])]);
    if (found && changes.size === 0) return unchanged(name);
    return {
      comment: `File ${name} would be edited`,
      changes,
      apply() {
        if (isEdited || !found) file.save(context, after, backupSuffixOf(args), ownership);
        else setAttributes(context, file.path, ownership);
        return { comment: `File ${name} was edited` };
      },
    };
  },
});

export const lineFunction = defineFunction({
  name: 'file.line',
  doc: 'Inserts, replaces or deletes one line of a file. Returns the diff, or False.',
  params: { path: filePath, ...lineParams },
  run(args, context) {
    const file = args.quiet ? openIfExists(args.path) : openText(args.path);
    const options = { ...args, backup: backupSuffixOf(args), dry_run: context.test };
    return (file && runEdit(context, file, edited(file.text, args), options)) || false;
  },
});
