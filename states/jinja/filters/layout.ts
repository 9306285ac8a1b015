// Filters that fit text or data into lines of a given width.

import { numberOf } from '../../values/compare.ts';
import { repr } from '../../values/print.ts';
import { type Dict, isDict, Tuple, tuple, typeName, type Value } from '../../values/value.ts';
import { walkWithinLimits } from '../limits.ts';
import { ArgumentError, type Builtins, plain, takes } from '../python/builtin.ts';
import { codePoints, expectInt, expectText, isTrue } from '../python/convert.ts';
import { sortBy } from '../python/operators.ts';
import { join, splitLines, unicodePattern } from '../python/strings.ts';

const PAGE_WIDTH = 80;
const [LETTER, WORD, WORD_END] = ['[\\p{L}_]', '[\\p{L}\\p{N}_]', '[\\p{L}\\p{N}_!"\'&.,?]'];
/** After a hyphen between words of two letters or more, and on both sides of a dash such as `--`. */
const HYPHEN_BREAK = unicodePattern(
  `(?<=${LETTER}-?${LETTER}-)(?=${LETTER}-?${LETTER})|(?<=${WORD_END})(?=-{2,80}${WORD})|(?<=${WORD_END}-{2,80})(?=${WORD})`,
);

interface Wrapping {
  readonly width: number;
  readonly breaksLongWords: boolean;
  readonly breaksAtHyphens: boolean;
}

function widthOf(text: string): number {
  return codePoints(text).length;
}

/** Gives the lines of Python's `textwrap`. */
export function wrap(text: string, { width, breaksLongWords, breaksAtHyphens }: Wrapping): string[] {
  const words = text.match(/[\t-\r ]+|[^\t-\r ]+/g) ?? [];
  const waiting = (breaksAtHyphens ? words.flatMap((word) => word.split(HYPHEN_BREAK())) : words).reverse();
  const lines: string[] = [];
  while (waiting.length > 0) {
    if (lines.length > 0 && waiting.at(-1)?.trim() === '') waiting.pop();
    const line: string[] = [];
    let room = width;
    for (let next = waiting.at(-1); next !== undefined && widthOf(next) <= room; next = waiting.at(-1)) {
      line.push(next);
      room -= widthOf(next);
      waiting.pop();
    }
    const next = waiting.at(-1) ?? '';
    if (widthOf(next) > width && (breaksLongWords || line.length === 0)) {
      const fitting = breaksLongWords
        ? Array.from(next.slice(0, 2 * room))
            .slice(0, room)
            .join('')
        : next;
      const head = (breaksLongWords && breaksAtHyphens && /^-*[^-].*-/s.exec(fitting)?.[0]) || fitting;
      line.push(head);
      waiting.pop();
      if (head !== next) waiting.push(next.slice(head.length));
    }
    if (line.at(-1)?.trim() === '') line.pop();
    if (line.length > 0) lines.push(line.join(''));
  }
  return lines;
}

function withSortedKeys(value: Value): Value {
  if (Array.isArray(value))
    return value instanceof Tuple ? tuple(value.map(withSortedKeys)) : value.map(withSortedKeys);
  if (!isDict(value)) return value;
  const keys = sortBy([...value.keys()], (key) => [numberOf(key) === undefined ? typeName(key) : 'int', key]);
  const source: ReadonlyMap<Value, Value> = value;
  return new Map(keys.map((key) => [key, withSortedKeys(source.get(key) ?? null)])) as Dict;
}

/** Gives the layout of Python's `pprint`, for a value that starts at `column` and has `trailing` characters after it. */
function pretty(value: Value, column: number, trailing: number): string {
  const flat = repr(value);
  if (column + widthOf(flat) + trailing <= PAGE_WIDTH) return flat;
  if (typeof value === 'string' && value !== '') return prettyText(value, column, trailing);
  if (!Array.isArray(value) && !isDict(value)) return flat;
  const closer = value instanceof Tuple && value.length === 1 ? ',)' : flat.slice(-1);
  const entries = isDict(value)
    ? Array.from(value, ([key, item]) => ({ label: `${repr(key)}: `, item }))
    : value.map((item) => ({ label: '', item }));
  const lines = entries.map(
    ({ label, item }, index) =>
      label + pretty(item, column + 1 + widthOf(label), index === entries.length - 1 ? trailing + closer.length : 1),
  );
  return flat.charAt(0) + join(lines, `,\n${' '.repeat(column + 1)}`) + closer;
}

/** A long string becomes several, which need brackets around them if they stand alone. */
function prettyText(text: string, column: number, trailing: number): string {
  const bracket = Number(column === 0);
  const pieces = splitLines(text, true).flatMap((line, lineIndex, lines) => {
    const parts: string[] = [];
    const words = line.match(/\S+\s*|\s+/g) ?? [];
    for (const [index, word] of words.entries()) {
      const longer = (parts.at(-1) ?? '') + word;
      const isLast = lineIndex === lines.length - 1 && index === words.length - 1;
      const fits = column + bracket + widthOf(repr(longer)) + (isLast ? trailing + bracket : 0) <= PAGE_WIDTH;
      if (index > 0 && fits) parts[parts.length - 1] = longer;
      else parts.push(word);
    }
    return parts;
  });
  const joined = join(pieces.map(repr), `\n${' '.repeat(column + bracket)}`);
  return bracket && pieces.length > 1 ? `(${joined})` : joined;
}

const pprint = plain((value) => {
  walkWithinLimits(value);
  return pretty(withSortedKeys(value), 0, 0);
});

export const LAYOUT_FILTERS: Builtins = {
  pprint,
  python: pprint,
  wordwrap: takes(
    'width break_long_words wrapstring break_on_hyphens',
    (text, width = 79, breaksLongWords = true, newline = null, breaksAtHyphens = true) => {
      const wrapping = {
        width: expectInt(width),
        breaksLongWords: isTrue(breaksLongWords),
        breaksAtHyphens: isTrue(breaksAtHyphens),
      };
      if (wrapping.width < 1) throw new ArgumentError('the width must be at least 1');
      const separator = expectText(newline ?? '\n');
      return join(
        splitLines(expectText(text)).map((line) => join(wrap(line, wrapping), separator)),
        separator,
      );
    },
  ),
};
