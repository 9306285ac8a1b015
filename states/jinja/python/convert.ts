// Python's conversions. Each fails on a strict undefined value, with that value's own explanation.
import { PinchError } from '../../errors.ts';
import { numberOf } from '../../values/compare.ts';
import { repr } from '../../values/print.ts';
import {
  type Dict,
  isDict,
  isInt,
  isKey,
  type Key,
  keyFor,
  Opaque,
  truthy,
  typeName,
  type Value,
} from '../../values/value.ts';
import { checkItemCount, walkWithinLimits } from '../limits.ts';
import { ArgumentError } from './builtin.ts';
import { Stream, TemplateObject, Undefined } from './objects.ts';

const SURROGATE = /[\ud800-\udfff]/;

export function defined(value: Value): Value {
  return value instanceof Undefined ? value.fail() : value;
}

export function wrongType(wanted: string, value: Value): never {
  const hint = value instanceof Stream ? " (put '|list' after map, select and the like)" : '';
  throw new ArgumentError(`expected ${wanted}, got ${typeName(defined(value))}${hint}`);
}

export function isTrue(value: Value): boolean {
  return value instanceof TemplateObject ? value.size?.() !== 0 : truthy(value);
}

/** Python's `str()`. */
export function toText(value: Value): string {
  if (typeof value === 'string') return value;
  if (value instanceof TemplateObject) return value.text();
  if (typeof value === 'object') walkWithinLimits(value);
  return repr(value);
}

export function expectText(value: Value): string {
  return typeof value === 'string' ? value : wrongType('a string', value);
}

export function expectInt(value: Value): number {
  return isInt(value) || typeof value === 'boolean' ? Number(value) : wrongType('an int', value);
}

export function expectNumber(value: Value): number {
  return Number(numberOf(value) ?? wrongType('a number', value));
}

export function expectDict(value: Value): Dict {
  return isDict(value) ? value : wrongType('a dict', value);
}

export function expectBytes(value: Value): Buffer {
  if (typeof value === 'string') return Buffer.from(value);
  return value instanceof Uint8Array ? Buffer.from(value) : wrongType('a string or bytes', value);
}

/** The key under which a dict would hold the value, if it can be one. */
export function keyOf(dict: Dict, value: Value): Key | undefined {
  if (typeof value === 'string') return value;
  const key = defined(value);
  return isKey(key) ? keyFor(dict, key) : undefined;
}

export function expectKey(dict: Dict, value: Value): Key {
  const key = keyOf(dict, value);
  if (key === undefined) throw new PinchError(`a ${typeName(value)} cannot be the key of a dict`);
  return key;
}

/** A string by code points, as Python indexes it. Most strings already are. */
export function codePoints(text: string): string | string[] {
  return SURROGATE.test(text) ? Array.from(text) : text;
}

export function isIterable(value: Value): boolean {
  if (value instanceof Opaque) return value instanceof TemplateObject && value.iterate !== undefined;
  return typeof value === 'string' || Array.isArray(value) || isDict(value) || value instanceof Uint8Array;
}

export function iterate(value: Value): Iterable<Value> {
  if (Array.isArray(value) || typeof value === 'string' || value instanceof Uint8Array) return value;
  if (isDict(value)) return Array.from(value.keys());
  if (value instanceof TemplateObject && value.iterate) return value.iterate();
  return wrongType('something to loop over', value);
}

/** Always a new list. */
export function toList(value: Value): Value[] {
  const list: Value[] = [];
  for (const item of iterate(value)) checkItemCount(list.push(item));
  return list;
}

export function lengthOf(value: Value): number {
  if (typeof value === 'string') return codePoints(value).length;
  if (Array.isArray(value) || value instanceof Uint8Array) return value.length;
  if (isDict(value)) return value.size;
  return value instanceof TemplateObject && value.size ? value.size() : wrongType('something with a length', value);
}

export function unpackItems(value: Value, count: number): Value[] {
  const items = Array.isArray(value) ? value : toList(value);
  if (items.length !== count) throw new PinchError(`expected ${count} values to unpack, got ${items.length}`);
  return items;
}
