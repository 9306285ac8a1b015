import { defineFunction, defineState, type StateContext } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { type ArgsOf, defaulted, flag, optional, text } from '../../params.ts';
import { splitLines } from '../../system/diff.ts';
import { regexSearch } from '../../text/regex.ts';
import { str } from '../../values/print.ts';
import { accumulatorsFor } from './accumulated.ts';
import { atMostOne, backupSuffix, filePath, pathParam, showChanges } from './arguments.ts';
import { openText, planEdit, runEdit, withFinalNewline } from './edit.ts';
import { pieceParams, pieceSources, readPieces } from './pieces.ts';

const blockParams = {
  marker_start: defaulted(text, '#-- start managed zone --', 'Text in the line before the block.'),
  marker_end: defaulted(text, '#-- end managed zone --', 'Text that ends the block.'),
  content: defaulted(text, '', 'What goes between the markers.'),
  append_if_not_found: defaulted(flag, false, 'Adds a missing block at the end.'),
  prepend_if_not_found: defaulted(flag, false, 'Adds a missing block at the start.'),
  backup: backupSuffix,
  show_changes: showChanges,
  append_newline: optional(flag, 'Puts a newline before the end marker; by default only if the content lacks one.'),
  insert_before_match: optional(text, 'Adds a missing block before the first line that this expression matches.'),
  insert_after_match: optional(text, 'Adds a missing block after the first line that this expression matches.'),
};

type Args = ArgsOf<typeof blockParams>;

function withBlock(before: string, args: Args): string {
  const { marker_start, marker_end, content, append_if_not_found, prepend_if_not_found } = args;
  const { insert_before_match, insert_after_match } = args;
  atMostOne({ append_if_not_found, prepend_if_not_found, insert_before_match, insert_after_match });
  const lines = splitLines(before);
  const newline = lines[0]?.endsWith('\r\n') ? '\r\n' : '\n';
  const body = content.replace(/\r?\n/g, newline) + ((args.append_newline ?? !content.endsWith('\n')) ? newline : '');
  const closedBy = (ending: string): string => body + ending.replace(/\r?\n$/, '') + newline;

  let [result, isInside, isFound] = ['', false, false];
  for (const line of lines) {
    const opens: boolean = line.includes(marker_start);
    if (opens || !isInside) {
      result += line;
      isInside ||= opens;
    } else if (line.includes(marker_end)) {
      result += closedBy(line.slice(line.indexOf(marker_end)));
      [isInside, isFound] = [false, true];
    }
  }
  if (isInside) throw new PinchError("the block has no 'marker_end' after its start");
  if (isFound) return result;
  const index = placeOfNewBlock(lines, args);
  const head = withFinalNewline(lines.slice(0, index).join(''), newline);
  return head + marker_start + newline + closedBy(marker_end) + lines.slice(index).join('');
}

function placeOfNewBlock(lines: readonly string[], args: Args): number {
  if (args.prepend_if_not_found) return 0;
  if (args.append_if_not_found) return lines.length;
  const pattern = args.insert_before_match ?? args.insert_after_match;
  const index = pattern === undefined ? -1 : lines.findIndex((line) => regexSearch(pattern, line));
  if (index === -1) throw new PinchError('the markers are not in the file, and there is no place to add them');
  return args.insert_after_match === undefined ? index : index + 1;
}

/** From the accumulators that name this state, or else from all of the file's. */
function accumulatedLines(context: StateContext, name: string): string[] {
  const all = [...(accumulatorsFor(context, name)?.values() ?? [])];
  const own = all.filter(({ readers }) => readers.has(context.id));
  return (own.length > 0 ? own : all).flatMap(({ items }) => items.map(str));
}

export const blockreplace = defineState({
  name: 'file.blockreplace',
  doc: 'Keeps the text between two markers in a file as given.',
  params: { name: pathParam('The file.'), ...blockParams, ...pieceParams },
  sources: (args) => pieceSources(args),
  check(args, context) {
    const file = openText(args.name);
    const lines = [...(args.content === '' ? [] : [args.content]), ...accumulatedLines(context, args.name)];
    const content = lines.join('\n') + readPieces(context, args).join('');
    return planEdit(context, file, withBlock(file.text, { ...args, content }), args);
  },
});

export const blockreplaceFunction = defineFunction({
  name: 'file.blockreplace',
  doc: 'Replaces the text between two markers in a file, and returns the diff.',
  params: {
    path: filePath,
    ...blockParams,
    append_newline: defaulted(flag, false, 'Puts a newline before the end marker.'),
    dry_run: defaulted(flag, false, 'Changes nothing.'),
  },
  run(args, context) {
    const file = openText(args.path);
    return runEdit(context, file, withBlock(file.text, args), args);
  },
});
