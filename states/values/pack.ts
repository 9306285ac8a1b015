import { PinchError } from '../errors.ts';
import { repr } from './print.ts';
import { type Dict, float, int, type Key, keyFor, Opaque, type Value, WholeFloat } from './value.ts';

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

// JavaScript objects move digit keys to the front, and `$` starts our tags.
const UNSAFE_KEY = /^(?:\d+$|\$|__proto__$)/;

/**
 * Turns a value into JSON without loss. Ordinary data stays ordinary JSON; the rest is tagged:
 * `{"$float":"1"}`, `{"$int":"…"}`, `{"$bytes":"base64"}` and `{"$dict":[[key, value], …]}`.
 */
export function pack(value: Value): Json {
  if (typeof value === 'bigint') return { $int: String(value) };
  if (typeof value === 'number' && !Number.isFinite(value)) return { $float: String(value) };
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(pack);
  if (value instanceof WholeFloat) return { $float: Object.is(value.value, -0) ? '-0' : String(value.value) };
  if (value instanceof Uint8Array) return { $bytes: Buffer.from(value).toString('base64') };
  if (value instanceof Opaque) return value.repr();
  for (const key of value.keys()) {
    if (typeof key !== 'string' || UNSAFE_KEY.test(key)) {
      return { $dict: Array.from(value, ([name, item]) => [pack(name), pack(item)]) };
    }
  }
  const object: Record<string, Json> = {};
  for (const [key, item] of value) object[key as string] = pack(item);
  return object;
}

/** The reverse of `pack`. It also reads plain JSON and plain JavaScript data. */
export function unpack(json: unknown): Value {
  if (typeof json !== 'object' || json === null) return (json ?? null) as Key;
  if (Array.isArray(json)) return json.map(unpack);
  const fields = json as Record<string, unknown>;
  const keys = Object.keys(fields);
  const tag = keys.length === 1 ? keys[0] : undefined;
  const body = tag && fields[tag];
  if (tag === '$float') return float(Number(body));
  if (tag === '$int' && /^-?\d{1,4300}$/.test(String(body))) return int(BigInt(String(body)));
  if (tag === '$bytes') return Buffer.from(String(body), 'base64');
  const result: Dict = new Map();
  if (tag === '$dict' && Array.isArray(body) && body.every(Array.isArray)) {
    for (const [key, item] of body) result.set(keyFor(result, unpack(key) as Key), unpack(item));
  } else {
    for (const key of keys) if (fields[key] !== undefined) result.set(key, unpack(fields[key]));
  }
  return result;
}

export function unpackDict(json: unknown): Dict {
  const value = unpack(json);
  if (value instanceof Map) return value;
  throw new PinchError(`expected a mapping, got ${repr(value)}`);
}

/** Plain JSON for readers that know no tags. Keys become text, and `1.0` becomes `1`. */
export function toPlain(value: Value): Json {
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(toPlain);
  if (value instanceof WholeFloat) return value.value;
  if (value instanceof Map) return Object.fromEntries(Array.from(value, ([key, item]) => [String(key), toPlain(item)]));
  return value instanceof Opaque ? value.repr() : Buffer.from(value).toString('base64');
}
