// How a requisite names other states.
import { repr, str } from '../values/print.ts';
import { isDict, type Value } from '../values/value.ts';

export interface Reference {
  /** A module, `sls`, or `id` for a state of any module. */
  readonly kind: string;
  /** An ID or a name, or a glob for either. */
  readonly target: string;
}

/** Reads `[id, {module: id}, …]` or a single entry. A function after the module is dropped; so is an empty target. */
export function readReferences(value: Value | undefined): Reference[] {
  const references: Reference[] = [];
  for (const entry of Array.isArray(value) ? value : [value ?? null]) {
    for (const [kind, target] of isDict(entry) ? entry : [['id', entry] as const]) {
      if (target !== null) references.push({ kind: str(kind).split('.')[0] ?? '', target: str(target) });
    }
  }
  return references;
}

/** Says what is wrong with one entry of a requisite, if anything. */
export function faultOfEntry(entry: Value): string | undefined {
  if (!isDict(entry)) return typeof entry === 'string' ? undefined : `${repr(entry)} is neither an ID nor 'module: ID'`;
  for (const [key, target] of entry) {
    const [module, fun] = str(key).split('.');
    if (fun !== undefined) return `'${str(key)}' must name only the module (did you mean '${module}'?)`;
    if (Array.isArray(target) || isDict(target)) return `'${module}' must be followed by one ID or name`;
  }
  return undefined;
}

export function describeReference({ kind, target }: Reference): string {
  return kind === 'id' ? target : `${kind}: ${target}`;
}

export function addTo<K, V>(groups: Map<K, V[]>, key: K, item: V): void {
  const group = groups.get(key);
  if (group) group.push(item);
  else groups.set(key, [item]);
}
