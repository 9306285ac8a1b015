// Configuration files as lists of lines.
import type { Context } from '../context.ts';
import { planText, readText, type TextChange, type TextOptions } from './text-file.ts';

const BYTE_ORDER_MARK = '\ufeff';

/** The lines without their endings or a byte-order mark. */
export function toLines(text = ''): string[] {
  const lines = (text.startsWith(BYTE_ORDER_MARK) ? text.slice(1) : text).split(/\r?\n/);
  if (lines.at(-1) === '') lines.pop();
  return lines;
}

/** A missing file has no lines. */
export function readLines(path: string): string[] {
  return toLines(readText(path));
}

/** Edits the lines of a text, and keeps its byte-order mark and its kind of line ending. */
export function withLines(text: string, edit: (lines: readonly string[]) => readonly string[]): string {
  const before = toLines(text);
  const after = edit(before);
  if (after.length === before.length && after.every((line, index) => line === before[index])) return text;
  const ending = /\r?\n/.exec(text)?.[0] ?? '\n';
  return (text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : '') + after.map((line) => line + ending).join('');
}

/** Plans an edit of a file's lines. Nothing if they stay the same. */
export function planLines(
  context: Context,
  path: string,
  edit: (lines: readonly string[]) => readonly string[],
  options?: TextOptions,
): TextChange | undefined {
  const before = readText(path) ?? '';
  return planText(context, path, before, withLines(before, edit), options);
}

/** Puts `added` where the first matching line is, or else at the end, and drops every matching line. */
export function replaceLines(
  lines: readonly string[],
  matches: (line: string) => boolean,
  added: readonly string[],
): string[] {
  const first = lines.findIndex(matches);
  if (first === -1) return [...lines, ...added];
  return [...lines.slice(0, first), ...added, ...lines.slice(first).filter((line) => !matches(line))];
}

export function words(text: string): string[] {
  return text.split(/\s+/).filter(Boolean);
}
