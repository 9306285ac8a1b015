import { PinchError } from '../errors.ts';
import { Opaque, Tuple, typeName, type Value, WholeFloat } from './value.ts';

/** The number behind an int, a float or a bool. */
export function numberOf(value: Value | undefined): number | bigint | undefined {
  if (typeof value === 'number' || typeof value === 'bigint') return value;
  if (typeof value === 'boolean') return Number(value);
  return value instanceof WholeFloat ? value.value : undefined;
}

/** Python's `==`: `1`, `1.0` and `True` are equal, key order does not count, and a tuple is no list. */
export function equals(a: Value, b: Value): boolean {
  if (a instanceof Opaque) return a.equals(b);
  if (b instanceof Opaque) return b.equals(a);
  if (a === b) return true;
  if (typeof a === 'string' || typeof b === 'string') return false;
  if (Array.isArray(a)) {
    return areSameSequenceType(a, b) && a.length === b.length && a.every((item, at) => equals(item, b[at] ?? null));
  }
  if (a instanceof Map) {
    if (!(b instanceof Map) || a.size !== b.size) return false;
    for (const [key, item] of a) if (!b.has(key) || !equals(item, b.get(key) ?? null)) return false;
    return true;
  }
  if (a instanceof Uint8Array) return b instanceof Uint8Array && Buffer.compare(a, b) === 0;
  const [left, right] = [numberOf(a), numberOf(b)];
  return left !== undefined && right !== undefined && compareNumbers(left, right) === 0;
}

/** Python's order: negative, zero or positive, and `NaN` where a float `nan` leaves it open. */
export function compare(a: Value, b: Value): number {
  if (typeof a === 'string' && typeof b === 'string') return compareText(a, b);
  if (Array.isArray(a) && areSameSequenceType(a, b)) {
    const at = a.findIndex((item, index) => index >= b.length || !equals(item, b[index] ?? null));
    return at < 0 || at >= b.length ? a.length - b.length : compare(a[at] ?? null, b[at] ?? null);
  }
  if (a instanceof Uint8Array && b instanceof Uint8Array) return Buffer.compare(a, b);
  const [left, right] = [numberOf(a), numberOf(b)];
  if (left !== undefined && right !== undefined) return compareNumbers(left, right);
  throw new PinchError(`${typeName(a)} and ${typeName(b)} cannot be put in order`);
}

function areSameSequenceType(a: Value[], b: Value): b is Value[] {
  return Array.isArray(b) && a instanceof Tuple === b instanceof Tuple;
}

function compareNumbers(a: number | bigint, b: number | bigint): number {
  if (a < b) return -1;
  if (a > b) return 1;
  return a <= b ? 0 : Number.NaN;
}

/** By code point. JavaScript's `<` goes by UTF-16 unit, which misplaces emoji. */
function compareText(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a.charCodeAt(at) === b.charCodeAt(at)) at += 1;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}
