import { tuple, type Value } from '../../values/value.ts';
import { ArgumentError, type Builtins, plain, takes } from '../python/builtin.ts';
import { codePoints, expectInt, expectText, isTrue, toText } from '../python/convert.ts';
import { formatPercent } from '../python/format-percent.ts';
import { operate } from '../python/operators.ts';
import { capitalize, join, justify, replace, SPACES, splitLines, strip, unicodePattern } from '../python/strings.ts';

const WORD = unicodePattern('[\\p{L}\\p{N}_]+', 'g');

function indent(text: string, width: Value, first: boolean, blank: boolean): string {
  const margin = typeof width === 'string' ? width : toText(operate('*', ' ', expectInt(width)));
  const lines = splitLines(`${text}\n`).map((line, index) =>
    (index === 0 ? first : blank || line !== '') ? margin + line : line,
  );
  return join(lines, '\n');
}

function truncate(text: string, length: number, cutWords: boolean, end: string, leeway: number): string {
  const room = length - codePoints(end).length;
  if (room < 0 || leeway < 0)
    throw new ArgumentError("'length' must have room for 'end', and 'leeway' cannot be negative");
  if (codePoints(text).length <= length + leeway) return text;
  const kept = Array.from(text).slice(0, room).join('');
  return (cutWords || !kept.includes(' ') ? kept : kept.slice(0, kept.lastIndexOf(' '))) + end;
}

export const TEXT_FILTERS: Builtins = {
  string: plain(toText),
  lower: plain((value) => toText(value).toLowerCase()),
  upper: plain((value) => toText(value).toUpperCase()),
  capitalize: plain((value) => capitalize(toText(value))),
  title: plain((value) =>
    toText(value).replace(
      new RegExp(`([^-({[<${SPACES}])([^-({[<${SPACES}]*)`, 'gu'),
      (_, first: string, rest: string) => first.toUpperCase() + rest.toLowerCase(),
    ),
  ),
  trim: takes('chars', (value, chars = null) => strip(toText(value), chars, 'both')),
  center: takes('width', (value, width = 80) => justify(toText(value), expectInt(width), ' ', 'center')),
  replace: takes('old new count', (value, old, fresh, count = null) =>
    replace(toText(value), toText(old), toText(fresh), expectInt(count ?? -1)),
  ),
  indent: takes('width first blank', (value, width = 4, first = false, blank = false) =>
    indent(expectText(value), width, isTrue(first), isTrue(blank)),
  ),
  truncate: takes('length killwords end leeway', (value, length = 255, cutWords = false, end = '...', leeway = null) =>
    truncate(expectText(value), expectInt(length), isTrue(cutWords), expectText(end), expectInt(leeway ?? 5)),
  ),
  wordcount: plain((value) => toText(value).match(WORD())?.length ?? 0),
  format: (value, { positional, keywords }) => {
    if (positional.length > 0 && keywords.size > 0)
      throw new ArgumentError('it takes plain or named arguments, not both');
    return formatPercent(toText(value), keywords.size > 0 ? new Map(keywords) : tuple(positional));
  },
};
