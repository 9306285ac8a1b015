import { PinchError } from '../errors.ts';
import { equals } from './compare.ts';
import { type Dict, isDict, type Value } from './value.ts';

export interface MergeOptions {
  /** `smart` (the default) or `recurse`, `overwrite`, `list` or `none`. */
  readonly strategy?: string;
  /** Appends the items that a list lacks, instead of replacing the list. */
  readonly mergeLists?: boolean;
}

/** Changes neither argument, but the result shares with them whatever needed no merging. */
export function merge(base: Dict, over: Dict, { strategy = 'smart', mergeLists = false }: MergeOptions = {}): Dict {
  switch (strategy) {
    case 'smart':
    case 'recurse':
      return overlay(new Map(base), over, mergeLists, (inner) => new Map(inner));
    case 'none':
      return merge(base, over);
    case 'overwrite':
      return new Map([...base, ...over]);
    case 'list':
      return new Map(Array.from(base, ([key, value]) => [key, over.has(key) ? [value, over.get(key) ?? null] : value]));
    default:
      throw new PinchError(
        `the merge strategy '${strategy}' is not supported: use smart, recurse, overwrite, list or none`,
      );
  }
}

/** Merges recursively into `target` and the mappings inside it. */
export function mergeInto(target: Dict, over: Dict, mergeLists = false): Dict {
  return overlay(target, over, mergeLists, (inner) => inner);
}

function overlay(target: Dict, over: Dict, mergeLists: boolean, writable: (inner: Dict) => Dict): Dict {
  for (const [key, value] of over) {
    const old = target.get(key);
    if (isDict(old) && isDict(value)) target.set(key, overlay(writable(old), value, mergeLists, writable));
    else if (mergeLists && Array.isArray(old) && Array.isArray(value)) target.set(key, withNewItems(old, value));
    else target.set(key, value);
  }
  return target;
}

/** The list, followed by the items that it lacks. */
export function withNewItems(list: readonly Value[], items: readonly Value[]): Value[] {
  const known = new Set(list);
  const isKnown = (item: Value): boolean =>
    typeof item === 'string' ? known.has(item) : list.some((other) => equals(other, item));
  return [...list, ...items.filter((item) => !isKnown(item))];
}
