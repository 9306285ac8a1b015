// Salt's filters on nested data.
import { equals } from '../../values/compare.ts';
import { randomSample } from '../../values/random.ts';
import { traverse } from '../../values/traverse.ts';
import { type Dict, dict, isDict, isInt, type Key, type Value } from '../../values/value.ts';
import { walkWithinLimits } from '../limits.ts';
import { findAttribute } from '../python/access.ts';
import { ArgumentError, type Builtin, type Builtins, NO_KEYWORDS, plain, takes } from '../python/builtin.ts';
import { extendList, updateDict } from '../python/container-methods.ts';
import {
  defined,
  expectDict,
  expectInt,
  expectKey,
  expectText,
  isTrue,
  lengthOf,
  toList,
  wrongType,
} from '../python/convert.ts';
import { Collection } from '../python/objects.ts';
import { contains, sortBy } from '../python/operators.ts';
import { isHashable, without } from '../python/sets.ts';
import { toNumber } from './numbers.ts';
import { canIterate, isList } from './tests.ts';

function isNested(value: Value): boolean {
  return typeof value !== 'string' && canIterate(value);
}

function flatten(value: Value, levels: number, keepsNulls: boolean): Value[] {
  return toList(value).flatMap((item) => {
    if (!keepsNulls && (item === null || item === 'None' || item === 'null')) return [];
    return levels >= 1 && isNested(item) ? flatten(item, levels - 1, keepsNulls) : [item];
  });
}

function toBool(value: Value): boolean {
  if (typeof value === 'string') return /^(?:yes|1|true)$/i.test(value);
  if (typeof value === 'boolean' || isInt(value)) return Number(value) > 0;
  return !isHashable(value) && lengthOf(value) > 0;
}

function compareDicts(before: Dict, after: Dict): Dict {
  const changes: Dict = new Map();
  for (const key of new Set([...after.keys(), ...before.keys()])) {
    const [old, fresh] = [before.get(key), after.get(key)];
    if (fresh === undefined) changes.set(key, dict({ new: '', old }));
    else if (old === undefined) changes.set(key, dict({ old: '', new: fresh }));
    else if (!equals(old, fresh)) changes.set(key, dict({ old, new: fresh }));
  }
  return changes;
}

/** A filter that replaces the value at a path such as `a:b:c`, and makes the dicts on the way. */
function pathEditor(edit: (current: Value, given: Value) => Value): Builtin {
  return takes('keys value delimiter ordered_dict', (root, path, given, delimiter = ':') => {
    const keys = expectText(path).split(expectText(delimiter));
    const last = keys.pop() ?? '';
    let owner = expectDict(root);
    for (const key of keys) {
      if (!isDict(owner.get(key))) owner.set(key, new Map());
      owner = owner.get(key) as Dict;
    }
    owner.set(last, edit(owner.get(last) ?? null, given));
    return root;
  });
}

function extended(current: Value, items: Value): Value[] {
  const list = current ?? [];
  if (!isList(list)) return wrongType('a list at that path', list);
  extendList(list, items);
  return list;
}

/** The rows of a table as the mysql client prints it, by the value in one column. */
function tableRows(lines: string[], keyColumn: string): Dict {
  const [headers = [], ...rows] = lines
    .filter((line) => line !== '' && !line.startsWith('+'))
    .map((line) =>
      line
        .split('|')
        .slice(1, -1)
        .map((cell) => cell.trim()),
    );
  if (rows.length > 0 && !headers.includes(keyColumn))
    throw new ArgumentError(`the table has no column '${keyColumn}'`);
  const table: Dict = new Map();
  for (const cells of rows) {
    const row: Dict = new Map(headers.map((header, index) => [header, toNumber(cells[index] ?? null)]));
    table.set(expectKey(table, row.get(keyColumn) ?? null), row);
  }
  return table;
}

function pathOf(path: Value): string | Key[] {
  if (typeof path === 'string') return path;
  return (isInt(path) ? [path] : toList(path)).map((key) => expectKey(new Map(), key));
}

function encodeStrings(value: Value): Value {
  if (isDict(value) && value.size > 0) throw new ArgumentError('a dict with bytes for keys is not supported');
  if (Array.isArray(value)) return value.map(encodeStrings);
  return typeof value === 'string' ? Buffer.from(value) : value;
}

const encodeAll = plain((value) => {
  walkWithinLimits(value);
  return encodeStrings(isDict(value) ? value : toList(value));
});

export const DATA_FILTERS: Builtins = {
  skip: plain(() => ''),
  sequence: plain((value) =>
    Array.isArray(value) || isDict(value) || (value instanceof Collection && value.typeName === 'set')
      ? value
      : [value],
  ),
  to_bool: plain(toBool),
  is_list: plain(isList),
  is_iter: plain(isNested),
  traverse: takes('key default delimiter', (data, path, fallback = null, delimiter = ':') => {
    const found = traverse(defined(data), pathOf(path), expectText(delimiter));
    return found === undefined ? fallback : found;
  }),
  flatten: takes('levels preserve_nulls', (value, levels = null, keepsNulls = false) => {
    walkWithinLimits(value);
    return flatten(value, levels === null ? Infinity : expectInt(levels), isTrue(keepsNulls));
  }),
  exactly_one_true: plain((value) => toList(value).filter(isTrue).length === 1),
  exactly_n_true: takes(
    'amount',
    (value, amount = 1) => toList(value).filter(isTrue).length === Math.max(0, expectInt(amount)),
  ),
  substring_in_list: takes('list_to_search', (part, list) => toList(list).some((item) => contains(item, part))),
  sorted_ignorecase: plain((value) => sortBy(toList(value), (item) => expectText(item).toLowerCase())),
  compare_dicts: takes('new', (before, after) => compareDicts(expectDict(before), expectDict(after))),
  compare_lists: takes('new', (before, after) => {
    const [added, removed] = [without(toList(after), toList(before)), without(toList(before), toList(after))];
    return dict({ new: added.length > 0 ? added : undefined, old: removed.length > 0 ? removed : undefined });
  }),
  set_dict_key_value: pathEditor((_, given) => given),
  update_dict_key_value: pathEditor((current, given) =>
    updateDict(expectDict(current ?? new Map()), { positional: [given], keywords: NO_KEYWORDS }),
  ),
  append_dict_key_value: pathEditor((current, given) => extended(current, [given])),
  extend_dict_key_value: pathEditor(extended),
  mysql_to_dict: takes('key', (lines, key) => tableRows(toList(lines).map(expectText), expectText(key))),
  random_sample: takes('size seed', (value, size, seed = null) => randomSample(toList(value), expectInt(size), seed)),
  random_shuffle: takes('seed', (value, seed = null) => randomSample(toList(value), lengthOf(value), seed)),
  method_call: (value, { positional: [name = null, ...positional], keywords }, session) => {
    const method = findAttribute(value, expectText(name), session);
    return method === undefined ? null : session.call(method, positional, keywords);
  },
  json_encode_list: encodeAll,
  json_decode_list: encodeAll,
  json_encode_dict: encodeAll,
  json_decode_dict: encodeAll,
};
