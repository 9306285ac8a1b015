import { equals, numberOf } from '../../values/compare.ts';
import { isDict, isInt, Tuple, type Value } from '../../values/value.ts';
import { walkWithinLimits } from '../limits.ts';
import { defined, wrongType } from './convert.ts';
import { Collection } from './objects.ts';

/** The same for equal values, and seldom for others. */
function fingerprint(value: Value): string {
  if (typeof value === 'string') return value;
  if (Array.isArray(value)) return value.map(fingerprint).join();
  if (isDict(value)) return Array.from(value, fingerprint).sort().join();
  return String(Number(numberOf(value)));
}

/** Membership by Python's `==`, without comparing each pair. */
class Members {
  private readonly buckets = new Map<string, Value[]>();

  add(value: Value): void {
    const bucket = this.bucketOf(value);
    if (!bucket.some((other) => equals(other, value))) bucket.push(value);
  }

  has(value: Value): boolean {
    return this.bucketOf(value).some((other) => equals(other, value));
  }

  private bucketOf(value: Value): Value[] {
    if (typeof value === 'object') walkWithinLimits(value);
    const key = fingerprint(value);
    const bucket = this.buckets.get(key) ?? [];
    this.buckets.set(key, bucket);
    return bucket;
  }
}

export function distinct(items: readonly Value[]): Value[] {
  const seen = new Members();
  return items.filter((item) => {
    if (seen.has(item)) return false;
    seen.add(item);
    return true;
  });
}

export function without(items: readonly Value[], unwanted: readonly Value[]): Value[] {
  const members = new Members();
  for (const item of unwanted) members.add(item);
  return items.filter((item) => !members.has(item));
}

export function isHashable(value: Value): boolean {
  if (Array.isArray(value)) return value instanceof Tuple;
  return !isDict(value) && !(value instanceof Collection && value.isSetLike);
}

/** Python leaves a set's order open. Here ints ascend, as small ones do there, and the rest keep their order. */
export function toSet(items: readonly Value[]): Collection {
  for (const item of items) if (!isHashable(defined(item))) wrongType('items that a set can hold', item);
  const members = distinct(items);
  if (members.every(isInt)) members.sort((a, b) => Number(a) - Number(b));
  return new Collection('set', () => members);
}
