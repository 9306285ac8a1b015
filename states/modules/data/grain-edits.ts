// Changes to grains are worked out first and stored afterwards, so that a dry run can tell what would happen.
import type { Context } from '../../context.ts';
import { equals } from '../../values/compare.ts';
import { traverse } from '../../values/traverse.ts';
import { type Dict, deepCopy, isDict, type Value } from '../../values/value.ts';
import { lookUp } from './lookup.ts';

/** The new value of a top-level grain; `undefined` removes it. */
export interface Edit {
  readonly grain: string;
  readonly value: Value | undefined;
}

/** Says why nothing can be changed. */
export type Refusal = string;

interface SetOptions {
  readonly force: boolean;
  readonly destructive: boolean;
  readonly delimiter: string;
}

/** Returns the change in the shape that Salt reports. */
export function store(context: Context, { grain, value }: Edit): Dict {
  context.host.storeGrain(grain, value);
  if (value === undefined) context.grains.delete(grain);
  else context.grains.set(grain, value);
  return new Map([[grain, value ?? null]]);
}

export function contains(list: readonly Value[], value: Value): boolean {
  return list.some((item) => equals(item, value));
}

/** Returns `undefined` if the grain has that value already. */
export function planSet(grains: Dict, path: string, value: Value, options: SetOptions): Edit | Refusal | undefined {
  const old = traverse(grains, path, options.delimiter);
  const removes = value === null && options.destructive;
  if (old === undefined ? removes : !removes && equals(old, value)) return undefined;
  const isCollection = (each: Value): boolean => Array.isArray(each) || isDict(each);
  if (!options.force && old !== undefined && old !== null && (isCollection(old) || isCollection(value))) {
    return `The grain '${path}' exists, and it or its new value is a list or a mapping: replacing it needs force=True`;
  }
  return planReplace(grains, path, removes ? undefined : value, options);
}

/** Builds the top-level grain anew, from the changed value outwards. */
export function planReplace(
  grains: Dict,
  path: string,
  value: Value | undefined,
  { force, delimiter }: Omit<SetOptions, 'destructive'>,
): Edit | Refusal {
  const keys = path.split(delimiter);
  let inner = value;
  while (keys.length > 1) {
    const key = keys.pop() ?? '';
    const outer = deepCopy(lookUp(grains, keys, new Map()));
    if (isDict(outer) || Array.isArray(outer)) inner = withKey(outer, key, inner);
    else if (outer === key || force) inner = withKey(new Map(), key, inner);
    else return `The grain '${keys.join(delimiter)}' is not a mapping: putting '${key}' into it needs force=True`;
  }
  return { grain: keys[0] ?? '', value: inner };
}

function withKey(container: Dict | Value[], key: string, value: Value | undefined): Value {
  if (isDict(container)) {
    if (value === undefined) container.delete(key);
    else container.set(key, value);
    return container;
  }
  // In a list, the key is an item or belongs to one.
  const holds = (item: Value): boolean => item === key || (isDict(item) && item.has(key));
  const items = container.some(holds) ? container : [...container, key];
  return items.flatMap((item) => {
    if (!holds(item)) return [item];
    const changed = withKey(isDict(item) ? item : new Map(), key, value);
    return isDict(changed) && changed.size === 0 ? [] : [changed];
  });
}

/** The list at a path; an absent grain is an empty one. */
export function listAt(grains: Dict, path: string, delimiter: string, convert = false): readonly Value[] | Refusal {
  const found = lookUp(grains, path, [], delimiter);
  if (Array.isArray(found)) return found;
  if (convert) return found === null ? [] : [found];
  return `The grain '${path}' is not a list`;
}
