import { equals, numberOf } from '../../values/compare.ts';
import { isDict, isInt, Tuple, type Value } from '../../values/value.ts';
import { defined, wrongType } from './convert.ts';
import { Collection } from './objects.ts';

/** Membership by Python's `==`, in constant time for strings and numbers. */
class Members {
  private readonly scalars = new Set<Value>();
  private readonly others: Value[] = [];

  add(value: Value): void {
    const key = numberOf(value) ?? value;
    if (typeof key === 'object') this.others.push(value);
    else this.scalars.add(key);
  }

  has(value: Value): boolean {
    const key = numberOf(value) ?? value;
    return typeof key === 'object' ? this.others.some((other) => equals(other, value)) : this.scalars.has(key);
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
