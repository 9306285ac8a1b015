// Jinja's filters on lists and dicts. `unique`, `min` and `max` are Salt's, in sets.ts.
import { equals } from '../../values/compare.ts';
import type { Value } from '../../values/value.ts';
import { checkItemCount } from '../limits.ts';
import { findAttribute, NamedTuple } from '../python/access.ts';
import { ArgumentError, type Builtins, plain, takes, withSession } from '../python/builtin.ts';
import { pairsOf } from '../python/container-methods.ts';
import {
  expectDict,
  expectInt,
  isTrue,
  iterate,
  lengthOf,
  toList,
  toText,
  unpackItems,
  wrongType,
} from '../python/convert.ts';
import { Stream, Undefined } from '../python/objects.ts';
import { operate, sortBy } from '../python/operators.ts';
import { join, reverseText } from '../python/strings.ts';
import type { Session } from '../session.ts';
import { attributeReader } from './selecting.ts';

function sortKey(value: Value, caseSensitive: Value): Value {
  return typeof value === 'string' && !isTrue(caseSensitive) ? value.toLowerCase() : value;
}

function itemOrMissing(item: Value | undefined, which: string, session: Session): Value {
  return item === undefined ? session.missing(() => `an empty list has no ${which} item`) : item;
}

function padded(items: Value[], length: number, filler: Value): Value[] {
  checkItemCount(length);
  while (filler !== null && items.length < length) items.push(filler);
  return items;
}

function batches(items: Value[], size: number, filler: Value): Value[] {
  if (size < 1) throw new ArgumentError('a batch needs at least one item');
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    padded(items.slice(index * size, (index + 1) * size), size, filler),
  );
}

function columns(items: Value[], count: number, filler: Value): Value[] {
  if (count === 0) throw new ArgumentError('it needs at least one slice');
  checkItemCount(count);
  const [size, longer] = [Math.floor(items.length / count), items.length % count];
  const start = (index: number): number => index * size + Math.min(index, longer);
  return Array.from({ length: count }, (_, index) =>
    padded(items.slice(start(index), start(index + 1)), size + 1, filler),
  );
}

function groups(items: Value[], read: (item: Value) => Value, caseSensitive: Value): Value[] {
  const keyOf = (item: Value): Value => sortKey(read(item), caseSensitive);
  const runs: [Value, ...Value[]][] = [];
  for (const item of sortBy(items, keyOf)) {
    const run = runs.at(-1);
    if (run && equals(keyOf(run[0]), keyOf(item))) run.push(item);
    else runs.push([item]);
  }
  return runs.map((run) => Object.assign(new NamedTuple(), [read(run[0]), run], { names: ['grouper', 'list'] }));
}

const fallBack = takes('default_value boolean', (value, fallback = '', ifFalse = false) =>
  value instanceof Undefined || (isTrue(ifFalse) && !isTrue(value)) ? fallback : value,
);

export const SEQUENCE_FILTERS: Builtins = {
  default: fallBack,
  d: fallBack,
  length: plain(lengthOf),
  count: plain(lengthOf),
  list: plain(toList),
  items: plain((value) => new Stream(value instanceof Undefined ? [] : pairsOf(expectDict(value)))),
  reverse: plain((value) => {
    if (typeof value === 'string') return reverseText(value);
    return value instanceof Stream ? toList(value).reverse() : new Stream(toList(value).reverse());
  }),
  batch: takes(
    'linecount fill_with',
    (value, size, filler = null) => new Stream(batches(toList(value), expectInt(size), filler)),
  ),
  slice: takes(
    'slices fill_with',
    (value, count, filler = null) => new Stream(columns(toList(value), expectInt(count), filler)),
  ),
  dictsort: takes('case_sensitive by reverse', (value, caseSensitive = false, by = 'key', reverse = false) => {
    if (by !== 'key' && by !== 'value') throw new ArgumentError("'by' must be 'key' or 'value'");
    const keyOf = (pair: Value): Value => sortKey(unpackItems(pair, 2)[by === 'key' ? 0 : 1] ?? null, caseSensitive);
    return sortBy(pairsOf(expectDict(value)), keyOf, isTrue(reverse));
  }),
  first: withSession((session) =>
    plain((value) => {
      const [first] = iterate(value);
      return itemOrMissing(first, 'first', session);
    }),
  ),
  last: withSession((session) =>
    plain((value) =>
      itemOrMissing(value instanceof Stream ? wrongType('a list', value) : toList(value).pop(), 'last', session),
    ),
  ),
  random: withSession((session) =>
    plain((value) => itemOrMissing(toList(value)[Math.floor(Math.random() * lengthOf(value))], 'random', session)),
  ),
  attr: withSession((session) =>
    takes('name', (value, name) => {
      const found = findAttribute(value, toText(name), session);
      return found === undefined ? session.missing(() => `there is no attribute '${toText(name)}'`) : found;
    }),
  ),
  join: withSession((session) =>
    takes('d attribute', (value, separator = '', path = null) =>
      join(toList(value).map(attributeReader(path, session)).map(toText), toText(separator)),
    ),
  ),
  sum: withSession((session) =>
    takes('attribute start', (value, path = null, start = 0) => {
      if (typeof start === 'string') throw new ArgumentError("it cannot add strings; use 'join'");
      return toList(value)
        .map(attributeReader(path, session))
        .reduce((total, item) => {
          session.step();
          return operate('+', total, item);
        }, start);
    }),
  ),
  sort: withSession((session) =>
    takes('reverse case_sensitive attribute', (value, reverse = false, caseSensitive = false, paths = null) => {
      const readers = (typeof paths === 'string' ? paths.split(',') : [paths]).map((path) =>
        attributeReader(path, session),
      );
      return sortBy(
        toList(value),
        (item) => readers.map((read) => sortKey(read(item), caseSensitive)),
        isTrue(reverse),
      );
    }),
  ),
  groupby: withSession((session) =>
    takes('attribute default case_sensitive', (value, path, fallback = null, caseSensitive = false) =>
      groups(toList(value), attributeReader(path, session, fallback), caseSensitive),
    ),
  ),
};
