import { PinchError } from '../errors.ts';
import { isDict, type Value } from '../values/value.ts';

export const LIMITS = {
  /** Characters in a template. */
  source: 16 * 1024 * 1024,
  /** Tags and brackets inside each other. */
  nesting: 100,
  /** Macros, imports, includes and recursive loops inside each other. */
  depth: 200,
  /** Turns of loops and calls of macros in one render. */
  steps: 5_000_000,
  /** Of one render, without the time that execution functions take. */
  seconds: 30,
  /** Characters in a string or in the output. */
  text: 64 * 1024 * 1024,
  /** Items in a list, or in all of a printed value. */
  items: 2_000_000,
  /** Items in a `range`, as in Jinja's sandbox. */
  range: 100_000,
  /** Bits in an int: about the 4,300 digits that Python prints. */
  intBits: 14_300,
} as const;

export function checkTextSize(length: number): void {
  if (length > LIMITS.text) throw new PinchError(`a text would be longer than ${LIMITS.text} characters`);
}

export function checkItemCount(count: number): void {
  if (count > LIMITS.items) throw new PinchError(`a value would have more than ${LIMITS.items} items`);
}

/** Visits all of a value. It refuses one that holds itself, or that repeats its parts beyond the limits. */
export function walkWithinLimits(root: Value, visitLeaf?: (leaf: Value) => void): void {
  let [count, characters] = [0, 0];
  const walk = (value: Value, depth: number): void => {
    count += 1;
    checkItemCount(count);
    if (depth > LIMITS.depth) throw new PinchError(`a value holds itself, or is more than ${LIMITS.depth} levels deep`);
    if (Array.isArray(value) || isDict(value)) for (const item of value.values()) walk(item, depth + 1);
    else if (typeof value !== 'string') visitLeaf?.(value);
    else {
      characters += value.length;
      checkTextSize(characters);
    }
  };
  walk(root, 0);
}
