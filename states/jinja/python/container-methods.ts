import { PinchError } from '../../errors.ts';
import { equals } from '../../values/compare.ts';
import { repr } from '../../values/print.ts';
import { type Dict, isDict, Tuple, tuple, type Value } from '../../values/value.ts';
import { checkItemCount } from '../limits.ts';
import { ArgumentError, type Builtin, type Builtins, plain, takes, withSession } from './builtin.ts';
import { decode } from './codecs.ts';
import { expectInt, expectKey, expectText, isTrue, iterate, toList, unpackItems } from './convert.ts';
import { type Arguments, Collection } from './objects.ts';
import { sortBy } from './operators.ts';
import { toSet, without } from './sets.ts';

/** Python's `dict.update`: from a dict or from pairs, and from keywords. */
export function updateDict(target: Dict, { positional, keywords }: Arguments): Dict {
  if (positional.length > 1) throw new ArgumentError('it takes at most one argument without a name');
  const [source = []] = positional;
  const pairs = isDict(source) ? source : toList(source).map((pair) => unpackItems(pair, 2));
  for (const [key = null, value = null] of pairs) target.set(expectKey(target, key), value);
  for (const [key, value] of keywords) target.set(key, value);
  return target;
}

export function extendList(list: Value[], items: Value): void {
  for (const item of toList(items)) checkItemCount(list.push(item));
}

export function pairsOf(dict: Dict): Value[] {
  return Array.from(dict, (pair) => tuple(pair));
}

/** Each value is read when its turn comes, so a loop sees what its body has changed. */
function view(name: Collection['typeName'], pick: (key: Value, value: Value) => Value): Builtin<Dict> {
  function* entries(dict: Dict): Iterable<Value> {
    for (const key of Array.from(dict.keys())) yield pick(key, dict.get(key) ?? null);
  }
  return plain((dict) => new Collection(name, () => entries(dict)));
}

function indexIn(list: Value[], wanted: Value, start = 0, stop: number = list.length): number {
  const index = list.slice(start, stop).findIndex((item) => equals(item, wanted));
  if (index < 0) throw new PinchError('the list does not hold that item');
  return index + (start < 0 ? Math.max(0, list.length + start) : start);
}

/** Python's changing methods return None. */
function none(_result: unknown): null {
  return null;
}

export const TUPLE_METHODS: Builtins<Value[]> = {
  count: takes('value', (list, wanted) => list.filter((item) => equals(item, wanted)).length),
  index: takes('value start stop', (list, wanted, start = 0, stop = list.length) =>
    indexIn(list, wanted, expectInt(start), expectInt(stop)),
  ),
};

export const LIST_METHODS: Builtins<Value[]> = {
  ...TUPLE_METHODS,
  append: takes('object', (list, item) => none(checkItemCount(list.push(item)))),
  extend: takes('iterable', (list, items) => none(extendList(list, items))),
  insert: takes('index object', (list, index, item) => none(list.splice(expectInt(index), 0, item))),
  remove: takes('value', (list, item) => none(list.splice(indexIn(list, item), 1))),
  clear: plain((list) => none(list.splice(0))),
  reverse: plain((list) => none(list.reverse())),
  copy: plain((list) => [...list]),
  pop: takes('index', (list, index = -1) => {
    if (list.at(expectInt(index)) === undefined) throw new PinchError(`the list has no item ${repr(index)} to pop`);
    return list.splice(expectInt(index), 1)[0] ?? null;
  }),
  sort: withSession((session) =>
    takes('key reverse', (list, key = null, reverse = false) => {
      const keyOf = (item: Value): Value => (key === null ? item : session.call(key, [item]));
      return none(Object.assign(list, sortBy(list, keyOf, isTrue(reverse))));
    }),
  ),
};

export const DICT_METHODS: Builtins<Dict> = {
  get: takes('key default', (dict, key, fallback = null) => {
    const value = key instanceof Tuple ? undefined : dict.get(expectKey(dict, key));
    return value === undefined ? fallback : value;
  }),
  keys: plain((dict) => new Collection('dict_keys', () => Array.from(dict.keys()))),
  values: view('dict_values', (_, value) => value),
  items: view('dict_items', (key, value) => tuple([key, value])),
  copy: plain((dict) => new Map(dict)),
  fromkeys: takes('iterable value', (_, keys, value = null) => {
    const dict: Dict = new Map();
    for (const key of iterate(keys)) dict.set(expectKey(dict, key), value);
    return dict;
  }),
  update: (dict, args) => none(updateDict(dict, args)),
  clear: plain((dict) => none(dict.clear())),
  setdefault: takes('key default', (dict, name, fallback = null) => {
    const key = expectKey(dict, name);
    if (!dict.has(key)) dict.set(key, fallback);
    return dict.get(key) ?? null;
  }),
  pop: takes('key default', (dict, name, ...fallback) => {
    const key = expectKey(dict, name);
    const value = dict.has(key) ? dict.get(key) : fallback[0];
    if (value === undefined) throw new PinchError(`the dict has no key ${repr(key)} to pop`);
    dict.delete(key);
    return value;
  }),
  popitem: plain((dict) => {
    const last = Array.from(dict).pop();
    if (!last) throw new PinchError('the dict has no item to pop');
    dict.delete(last[0]);
    return tuple(last);
  }),
};

export const SET_METHODS: Builtins<Value[]> = {
  union: takes('other', (items, other) => toSet([...items, ...iterate(other)])),
  difference: takes('other', (items, other) => toSet(without(items, toList(other)))),
  intersection: takes('other', (items, other) => toSet(without(items, without(items, toList(other))))),
  issubset: takes('other', (items, other) => without(items, toList(other)).length === 0),
  issuperset: takes('other', (items, other) => without(toList(other), items).length === 0),
};

export const BYTES_METHODS: Builtins<Uint8Array> = {
  decode: takes('encoding errors', (bytes, encoding = 'utf-8', errors = 'strict') =>
    decode(bytes, expectText(encoding), expectText(errors)),
  ),
  hex: plain((bytes) => Buffer.from(bytes).toString('hex')),
};
