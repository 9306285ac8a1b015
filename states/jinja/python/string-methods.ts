import { PinchError } from '../../errors.ts';
import { type Dict, isDict, Tuple, tuple, type Value } from '../../values/value.ts';
import { checkTextSize } from '../limits.ts';
import { type Builtin, type Builtins, plain, takes, withSession } from './builtin.ts';
import { encode } from './codecs.ts';
import { codePoints, expectDict, expectInt, expectText, isTrue, toList } from './convert.ts';
import { formatBraces } from './format-braces.ts';
import { character } from './format-spec.ts';
import {
  capitalize,
  isLower,
  isUpper,
  join,
  justify,
  replace,
  reverseText,
  SPACES,
  split,
  splitLines,
  strip,
  unicodePattern,
} from './strings.ts';

const CASED_RUN = unicodePattern('\\p{Cased}+', 'g');

/** The part that a search looks at, and where it starts. There is none if it starts past its end. */
function window(text: string, start: Value, end: Value): { part: string; offset: number } | undefined {
  if (start === null && end === null) return { part: text, offset: 0 };
  const points = Array.from(text);
  const resolve = (bound: number): number => (bound < 0 ? Math.max(0, bound + points.length) : bound);
  const offset = resolve(expectInt(start ?? 0));
  const stop = Math.min(points.length, resolve(expectInt(end ?? points.length)));
  return offset > stop ? undefined : { part: points.slice(offset, stop).join(''), offset };
}

function finder(method: 'indexOf' | 'lastIndexOf', mustFind: boolean): Builtin<string> {
  return takes('sub start end', (text, sub, start = null, end = null) => {
    const searched = window(text, start, end);
    const index = searched?.part[method](expectText(sub)) ?? -1;
    if (searched && index >= 0) return searched.offset + codePoints(searched.part.slice(0, index)).length;
    if (mustFind) throw new PinchError('the string does not hold what is looked for');
    return -1;
  });
}

function affixTest(method: 'startsWith' | 'endsWith'): Builtin<string> {
  return takes('affix start end', (text, affix, start = null, end = null) => {
    const part = window(text, start, end)?.part;
    return (affix instanceof Tuple ? affix : [affix]).some((each) => part?.[method](expectText(each)));
  });
}

function justifier(side: 'left' | 'right' | 'center'): Builtin<string> {
  return takes('width fillchar', (text, width, fill = ' ') => justify(text, expectInt(width), expectText(fill), side));
}

function consistsOf(source: string): Builtin<string> {
  const pattern = unicodePattern(`^${source}$`);
  return plain((text) => pattern().test(text));
}

function splitFromRight(text: string, separator: Value, limit: number): string[] {
  const mark = separator === null ? null : reverseText(expectText(separator));
  return split(reverseText(text), mark, limit).map(reverseText).reverse();
}

function title(text: string): string {
  return text.replace(CASED_RUN(), capitalize);
}

function expandTabs(text: string, size: number): string {
  let [column, total] = [0, 0];
  return text.replace(/./gsu, (each) => {
    const width = each !== '\t' ? 1 : size > 0 ? size - (column % size) : 0;
    column = each === '\n' || each === '\r' ? 0 : column + width;
    total += width;
    checkTextSize(total);
    return each === '\t' ? ' '.repeat(width) : each;
  });
}

function translationTable(from: Value, to: Value, dropped: Value): Dict {
  const code = (key: Value): number => (typeof key === 'string' ? (key.codePointAt(0) ?? 0) : expectInt(key));
  if (isDict(from)) return new Map(Array.from(from, ([key, value]) => [code(key), value]));
  const [keys, values] = [Array.from(expectText(from), code), Array.from(expectText(to), code)];
  if (keys.length !== values.length) throw new PinchError('maketrans needs two strings of the same length');
  const table: Dict = new Map(keys.map((key, index) => [key, values[index] ?? null]));
  for (const each of expectText(dropped)) table.set(code(each), null);
  return table;
}

function translate(each: string, table: Dict): string {
  const target = table.get(each.codePointAt(0) ?? 0);
  if (target === undefined) return each;
  return target === null || typeof target === 'string' ? (target ?? '') : character(expectInt(target));
}

export const STRING_METHODS: Builtins<string> = {
  lower: plain((text) => text.toLowerCase()),
  upper: plain((text) => text.toUpperCase()),
  casefold: plain((text) => Array.from(text, (each) => each.toUpperCase().toLowerCase()).join('')),
  capitalize: plain(capitalize),
  title: plain(title),
  swapcase: plain((text) =>
    Array.from(text, (each) => (isLower(each) ? each.toUpperCase() : each.toLowerCase())).join(''),
  ),

  strip: takes('chars', (text, chars = null) => strip(text, chars, 'both')),
  lstrip: takes('chars', (text, chars = null) => strip(text, chars, 'left')),
  rstrip: takes('chars', (text, chars = null) => strip(text, chars, 'right')),
  removeprefix: takes('prefix', (text, prefix) =>
    text.startsWith(expectText(prefix)) ? text.slice(expectText(prefix).length) : text,
  ),
  removesuffix: takes('suffix', (text, suffix) =>
    text.endsWith(expectText(suffix)) ? text.slice(0, text.length - expectText(suffix).length) : text,
  ),
  replace: takes('old new count', (text, old, fresh, count = -1) =>
    replace(text, expectText(old), expectText(fresh), expectInt(count)),
  ),
  maketrans: takes('x y z', (_, from, to = null, dropped = '') => translationTable(from, to, dropped)),
  translate: takes('table', (text, table) =>
    join(
      Array.from(text, (each) => translate(each, expectDict(table))),
      '',
    ),
  ),

  split: takes('sep maxsplit', (text, separator = null, limit = -1) => split(text, separator, expectInt(limit))),
  rsplit: takes('sep maxsplit', (text, separator = null, limit = -1) =>
    splitFromRight(text, separator, expectInt(limit)),
  ),
  splitlines: takes('keepends', (text, keepEnds = false) => splitLines(text, isTrue(keepEnds))),
  partition: takes('sep', (text, separator) => {
    const [before = '', after] = split(text, expectText(separator), 1);
    return tuple(after === undefined ? [text, '', ''] : [before, separator, after]);
  }),
  rpartition: takes('sep', (text, separator) => {
    const [before = '', after] = splitFromRight(text, expectText(separator), 1);
    return tuple(after === undefined ? ['', '', text] : [before, separator, after]);
  }),
  join: takes('iterable', (separator, items) => join(toList(items).map(expectText), separator)),

  startswith: affixTest('startsWith'),
  endswith: affixTest('endsWith'),
  find: finder('indexOf', false),
  rfind: finder('lastIndexOf', false),
  index: finder('indexOf', true),
  rindex: finder('lastIndexOf', true),
  count: takes('sub start end', (text, sub, start = null, end = null) => {
    const part = window(text, start, end)?.part;
    if (part === undefined) return 0;
    return sub === '' ? codePoints(part).length + 1 : part.split(expectText(sub)).length - 1;
  }),

  ljust: justifier('left'),
  rjust: justifier('right'),
  center: justifier('center'),
  zfill: takes('width', (text, width) => {
    const sign = /^[-+]/.test(text) ? text.charAt(0) : '';
    return sign + justify(text.slice(sign.length), expectInt(width) - sign.length, '0', 'right');
  }),
  expandtabs: takes('tabsize', (text, size = 8) => expandTabs(text, expectInt(size))),
  format: (text, { positional, keywords }, session) => formatBraces(text, positional, keywords, session),
  format_map: withSession((session) =>
    takes('mapping', (text, named) => formatBraces(text, [], expectDict(named), session)),
  ),
  encode: takes('encoding errors', (text, encoding = 'utf-8', errors = 'strict') =>
    encode(text, expectText(encoding), expectText(errors)),
  ),

  isalpha: consistsOf('\\p{L}+'),
  isalnum: consistsOf('[\\p{L}\\p{N}]+'),
  isdecimal: consistsOf('\\p{Nd}+'),
  isdigit: consistsOf('[\\p{Nd}²³¹⁰⁴-⁹₀-₉①-⑨]+'),
  isnumeric: consistsOf('\\p{N}+'),
  isspace: consistsOf(`[${SPACES}]+`),
  isascii: consistsOf('\\p{ASCII}*'),
  isprintable: consistsOf('(?:[^\\p{C}\\p{Z}]| )*'),
  isidentifier: consistsOf('[\\p{XID_Start}_]\\p{XID_Continue}*'),
  islower: plain(isLower),
  isupper: plain(isUpper),
  istitle: plain((text) => text === title(text) && text !== text.toLowerCase()),
};
