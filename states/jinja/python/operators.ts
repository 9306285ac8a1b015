import { PinchError } from '../../errors.ts';
import { compare, equals } from '../../values/compare.ts';
import { isDict, isInt, Tuple, tuple, typeName, type Value } from '../../values/value.ts';
import { checkItemCount, checkTextSize } from '../limits.ts';
import type { Arithmetic, Comparison } from '../syntax/tree.ts';
import { defined, expectKey, isIterable, iterate, toList } from './convert.ts';
import { formatPercent } from './format-percent.ts';
import { calculate } from './numbers.ts';
import { Collection } from './objects.ts';
import { toSet, without } from './sets.ts';

export function operate(operator: Arithmetic, left: Value, right: Value): Value {
  const result = calculate(operator, left, right) ?? operateOnSequences(operator, left, right);
  if (result !== undefined) return result;
  const types = `${typeName(defined(left))} and ${typeName(defined(right))}`;
  const hint =
    operator === '+' && (typeof left === 'string' || typeof right === 'string') ? " ('~' joins as text)" : '';
  throw new PinchError(`'${operator}' does not work on ${types}${hint}`);
}

function operateOnSequences(operator: Arithmetic, left: Value, right: Value): Value | undefined {
  if (operator === '+') return concatenate(left, right);
  if (operator === '*') return repeat(left, right) ?? repeat(right, left);
  if (operator === '%' && typeof left === 'string') return formatPercent(left, right);
  if (operator === '-' && [left, right].some((side) => side instanceof Collection && side.isSetLike)) {
    return toSet(without(toList(left), toList(right)));
  }
  return undefined;
}

function concatenate(left: Value, right: Value): Value | undefined {
  if (typeof left === 'string' && typeof right === 'string') {
    checkTextSize(left.length + right.length);
    return left + right;
  }
  if (left instanceof Uint8Array && right instanceof Uint8Array) {
    checkTextSize(left.length + right.length);
    return Buffer.concat([left, right]);
  }
  if (!Array.isArray(left) || !Array.isArray(right) || left instanceof Tuple !== right instanceof Tuple)
    return undefined;
  checkItemCount(left.length + right.length);
  return left instanceof Tuple ? tuple(left.concat(right)) : [...left, ...right];
}

function repeat(sequence: Value, times: Value): Value | undefined {
  if (!isInt(times) && typeof times !== 'boolean') return undefined;
  const count = Math.max(0, Number(times));
  if (typeof sequence === 'string') {
    checkTextSize(sequence.length * count);
    return sequence.repeat(count);
  }
  if (!Array.isArray(sequence)) return undefined;
  const length = sequence.length * count;
  checkItemCount(length);
  const items = Array.from({ length }, (_, index) => sequence[index % sequence.length] ?? null);
  return sequence instanceof Tuple ? tuple(items) : items;
}

export function contains(container: Value, item: Value): boolean {
  if (isDict(container)) return !(item instanceof Tuple) && container.has(expectKey(container, item));
  if (typeof container === 'string') {
    if (typeof item === 'string') return container.includes(item);
    throw new PinchError(`only a string can be looked for in a string, not ${typeName(defined(item))}`);
  }
  if (!isIterable(container)) throw new PinchError(`'in' cannot look inside ${typeName(container)}`);
  if (container instanceof Uint8Array && item instanceof Uint8Array)
    return Buffer.from(container).includes(Buffer.from(item));
  for (const each of iterate(container)) if (equals(each, item)) return true;
  return false;
}

export function order(left: Value, right: Value): number {
  return compare(defined(left), defined(right));
}

export const COMPARISONS: Readonly<Record<Comparison, (left: Value, right: Value) => boolean>> = {
  '==': equals,
  '!=': (left, right) => !equals(left, right),
  '<': (left, right) => order(left, right) < 0,
  '<=': (left, right) => order(left, right) <= 0,
  '>': (left, right) => order(left, right) > 0,
  '>=': (left, right) => order(left, right) >= 0,
  in: (left, right) => contains(right, left),
  'not in': (left, right) => !contains(right, left),
};

/** A stable sort into a new list, as Python's `sorted`. */
export function sortBy(items: readonly Value[], keyOf: (item: Value) => Value, reverse = false): Value[] {
  const keyed = items.map((item) => ({ item, key: keyOf(item) }));
  return keyed.sort((a, b) => (reverse ? order(b.key, a.key) : order(a.key, b.key))).map(({ item }) => item);
}
