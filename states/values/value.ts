/**
 * The one value model of YAML, Jinja, pillar, grains, arguments and results. It is Python's:
 * an integral `number` or a `bigint` is an int; any other `number` or a `WholeFloat` is a float.
 */
export type Value = Key | Uint8Array | Value[] | Dict | Opaque;

/**
 * A `bigint` is used only beyond the safe integers, so equal ints are always `===`.
 * A `WholeFloat` must come from `keyFor`, for the same reason.
 */
export type Key = null | boolean | number | bigint | string | WholeFloat;

export type Dict = Map<Key, Value>;

/** A float without a fraction, such as `1.0`, which a bare number would turn into an int. */
export class WholeFloat {
  constructor(readonly value: number) {}

  toString(): string {
    return this.value.toFixed(1);
  }
}

/** A list that prints with round brackets. */
export class Tuple extends Array<Value> {
  static override get [Symbol.species](): ArrayConstructor {
    return Array;
  }
}

/** Something that exists only while a template renders: a macro, a namespace, an undefined name. */
export abstract class Opaque {
  abstract readonly typeName: string;
  abstract repr(): string;

  equals(other: Value): boolean {
    return this === other;
  }
}

export function float(value: number): number | WholeFloat {
  return Number.isInteger(value) ? new WholeFloat(value) : value;
}

export function int(value: bigint): number | bigint {
  const small = Number(value);
  return Number.isSafeInteger(small) ? small : value;
}

const MAX_FLOAT_KEY = 10_000;
const floatKeys = new Map<number, WholeFloat>();

/**
 * The form in which a dict has, or would get, a key. As in Python, `1`, `1.0` and `True` are one key, and the first
 * spelling stays: a version such as `8.0` must not turn into `8`.
 */
export function keyFor(dict: Dict, key: Key): Key {
  if (typeof key === 'string' || typeof key === 'bigint' || key === null) return key;
  const number = key instanceof WholeFloat ? key.value : Number(key);
  const spellings = [number, floatKeys.get(number), number === 0 || number === 1 ? number === 1 : undefined];
  const known = spellings.find((spelling) => spelling !== undefined && dict.has(spelling));
  if (known !== undefined || !(key instanceof WholeFloat)) return known ?? key;
  // The shared floats are never freed, so their number is bounded.
  if (Math.abs(number) > MAX_FLOAT_KEY) return number;
  if (!floatKeys.has(number)) floatKeys.set(number, new WholeFloat(number || 0));
  return floatKeys.get(number) ?? number;
}

export function isKey(value: Value): value is Key {
  return typeof value !== 'object' || value === null || value instanceof WholeFloat;
}

export function tuple(items: Iterable<Value>): Tuple {
  return Tuple.from(items);
}

/** A dict from fixed names; entries that are `undefined` are left out. */
export function dict(entries: Readonly<Record<string, Value | undefined>> = {}): Dict {
  const result: Dict = new Map();
  for (const [key, value] of Object.entries(entries)) if (value !== undefined) result.set(key, value);
  return result;
}

export function isDict(value: Value | undefined): value is Dict {
  return value instanceof Map;
}

export function isInt(value: Value | undefined): value is number | bigint {
  return Number.isInteger(value) || typeof value === 'bigint';
}

export function isFloat(value: Value | undefined): value is number | WholeFloat {
  return value instanceof WholeFloat || (typeof value === 'number' && !Number.isInteger(value));
}

export function truthy(value: Value | undefined): boolean {
  if (typeof value !== 'object' || value === null) return Boolean(value) || Number.isNaN(value);
  if (value instanceof Map) return value.size > 0;
  if (value instanceof WholeFloat) return value.value !== 0;
  return value instanceof Opaque || value.length > 0;
}

/** Python's name for the type, for messages. */
export function typeName(value: Value): string {
  if (value === null) return 'None';
  if (typeof value === 'string') return 'str';
  if (typeof value === 'boolean') return 'bool';
  if (value instanceof Opaque) return value.typeName;
  if (value instanceof Map) return 'dict';
  if (value instanceof Uint8Array) return 'bytes';
  if (Array.isArray(value)) return value instanceof Tuple ? 'tuple' : 'list';
  return isFloat(value) ? 'float' : 'int';
}

export function deepCopy<T extends Value>(value: T): T;
export function deepCopy(value: Value): Value {
  if (value instanceof Tuple) return tuple(value.map(deepCopy));
  if (Array.isArray(value)) return value.map(deepCopy);
  if (!isDict(value)) return value;
  const copy: Dict = new Map();
  for (const [key, item] of value) copy.set(key, deepCopy(item));
  return copy;
}
