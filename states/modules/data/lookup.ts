// What the functions that read grains, pillar and config have in common.
import { PinchError } from '../../errors.ts';
import { anything, defaulted, type Kind, mapping, optional, required, text } from '../../params.ts';
import { globMatch } from '../../text/glob.ts';
import { mergeInto } from '../../values/merge.ts';
import { str } from '../../values/print.ts';
import { traverse } from '../../values/traverse.ts';
import { type Dict, deepCopy, isDict, isKey, type Key, truthy, type Value } from '../../values/value.ts';

export const keyPath: Kind<string | Key[]> = {
  name: 'a path such as a:b, or a list of keys',
  read(value) {
    if (!Array.isArray(value)) return text.read(value);
    return value.every(isKey) ? value : undefined;
  },
};

export const keyParam = required(keyPath, 'The key, or a path to a nested one.');
export const defaultParam = defaulted(anything, '', 'The result for a key that is absent.');
export const delimiterParam = defaulted(text, ':', 'What separates the keys of a path.');

/** A value of `None` is found, so it is not replaced by the fallback. */
export function lookUp(data: Value, path: string | readonly Key[], fallback: Value, delimiter?: string): Value {
  const found = traverse(data, path, delimiter);
  return found === undefined ? fallback : found;
}

export function pick(data: Dict, paths: readonly Value[], fallback: Value, delimiter: string): Dict {
  return new Map(paths.map(str).map((path) => [path, lookUp(data, path, fallback, delimiter)]));
}

export const choicesParam = required(mapping, 'The choices, by value or glob.');

export const filterParams = {
  merge: optional(anything, 'A mapping to merge over the choice.'),
  default: defaulted(anything, 'default', 'The key of the choice to take when none matches.'),
  base: optional(anything, 'The key of a choice to merge beneath the chosen one.'),
};

interface FilterOptions {
  readonly merge: Value | undefined;
  readonly default: Value;
  readonly base: Value | undefined;
}

/** As in Salt, `merge` changes the chosen mapping itself unless there is a `base`. Formulas rely on that. */
export function filterBy(choices: Dict, found: Value | undefined, options: FilterOptions): Value {
  let chosen = choose(choices, found === undefined ? [] : found) ?? choices.get(options.default as Key) ?? null;
  const base = truthy(options.base) ? choices.get(options.base as Key) : undefined;
  if (chosen === null) chosen = base ?? null;
  else if (isDict(base)) chosen = mergeInto(deepCopy(base), asMapping(chosen, "with 'base', the choice"));
  return mergeOver(chosen, options.merge, false);
}

export function mergeOver(chosen: Value, over: Value | undefined, mergeLists: boolean): Value {
  if (over === undefined || !truthy(over)) return chosen;
  const extra = asMapping(over, "'merge'");
  return chosen === null
    ? extra
    : mergeInto(asMapping(chosen, "with 'merge', the choice"), deepCopy(extra), mergeLists);
}

function choose(choices: Dict, found: Value): Value {
  for (const candidate of Array.isArray(found) ? found : [found]) {
    const [, choice = null] = [...choices].find(([key]) => globMatch(str(key), str(candidate))) ?? [];
    if (choice !== null) return choice;
  }
  return null;
}

export function asMapping(value: Value, what: string): Dict {
  if (isDict(value)) return value;
  throw new PinchError(`${what} must be a mapping`);
}
