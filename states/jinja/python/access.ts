// `owner.name`, `owner[key]` and `owner[start:stop:step]`.
import { PinchError } from '../../errors.ts';
import { didYouMean } from '../../suggest.ts';
import { repr } from '../../values/print.ts';
import { isDict, isInt, Tuple, tuple, typeName, type Value } from '../../values/value.ts';
import type { Session } from '../session.ts';
import { type Builtins, entryOf, runBuiltin } from './builtin.ts';
import { BYTES_METHODS, DICT_METHODS, LIST_METHODS, SET_METHODS, TUPLE_METHODS } from './container-methods.ts';
import { codePoints, defined, expectInt, keyOf, wrongType } from './convert.ts';
import { Callable, Collection, Range, TemplateObject } from './objects.ts';
import { STRING_METHODS } from './string-methods.ts';

/** A tuple whose items have names too, as `groupby` returns. */
export class NamedTuple extends Tuple {
  names: readonly string[] = [];
}

/** With a dot, a method comes before a key of the same name. */
export function getAttribute(owner: Value, name: string, session: Session): Value {
  let found = findAttribute(owner, name, session);
  if (found === undefined) found = findItem(owner, name);
  return found === undefined ? missing(owner, name, session) : found;
}

/** With brackets, a key comes before a method. */
export function getItem(owner: Value, key: Value, session: Session): Value {
  let found = findItem(defined(owner), key);
  if (found === undefined && typeof key === 'string') found = findAttribute(owner, key, session);
  return found === undefined ? missing(owner, key, session) : found;
}

function missing(owner: Value, key: Value, session: Session): Value {
  return session.missing(() => {
    const shown = repr(defined(key));
    if (isDict(owner)) {
      // Past any subclass: pillar's grains note what is read, and a suggestion must not count as reading them all.
      const known = Array.from(Map.prototype.keys.call(owner), String);
      return `the dict has no key ${shown}${didYouMean(String(key), known)}`;
    }
    return `${owner === null ? '' : 'the '}${typeName(owner)} has no ${typeof key === 'string' ? 'attribute' : 'item'} ${shown}`;
  });
}

export function findAttribute(owner: Value, name: string, session: Session): Value | undefined {
  if (isDict(owner)) return boundMethod(DICT_METHODS, owner, name);
  if (typeof owner === 'string') return boundMethod(STRING_METHODS, owner, name);
  if (owner instanceof NamedTuple && owner.names.includes(name)) return owner[owner.names.indexOf(name)];
  if (Array.isArray(owner)) return boundMethod(owner instanceof Tuple ? TUPLE_METHODS : LIST_METHODS, owner, name);
  if (owner instanceof Uint8Array) return boundMethod(BYTES_METHODS, owner, name);
  if (owner instanceof Collection && owner.typeName === 'set') return boundMethod(SET_METHODS, owner.items(), name);
  return owner instanceof TemplateObject ? owner.attribute?.(name, session) : undefined;
}

function boundMethod<Owner>(methods: Builtins<Owner>, owner: Owner, name: string): Callable | undefined {
  const method = entryOf(methods, name);
  return method && new Callable(name, (args, session) => runBuiltin(name, method, owner, args, session));
}

function findItem(owner: Value, key: Value): Value | undefined {
  if (isDict(owner)) {
    const known = keyOf(owner, key);
    return known === undefined ? undefined : owner.get(known);
  }
  if (!isInt(key) && typeof key !== 'boolean') return undefined;
  if (typeof owner === 'string') return codePoints(owner).at(Number(key));
  if (owner instanceof Range) return owner.items().at(Number(key));
  return Array.isArray(owner) || owner instanceof Uint8Array ? owner.at(Number(key)) : undefined;
}

export function getSlice(owner: Value, [start = null, stop = null, stride = null]: readonly Value[]): Value {
  const step = stride === null ? 1 : expectInt(stride);
  if (step === 0) throw new PinchError('the step of a slice cannot be zero');

  function bounds(length: number): [number, number] {
    const [lowest, highest] = step > 0 ? [0, length] : [-1, length - 1];
    const clamp = (bound: Value, fallback: number): number => {
      if (bound === null) return fallback;
      const index = expectInt(bound);
      return Math.min(highest, Math.max(lowest, index < 0 ? index + length : index));
    };
    return step > 0 ? [clamp(start, lowest), clamp(stop, highest)] : [clamp(start, highest), clamp(stop, lowest)];
  }

  function pick<T>(items: ArrayLike<T>): T[] {
    const [from, to] = bounds(items.length);
    return Array.from({ length: Math.ceil((to - from) / step) }, (_, index) => items[from + index * step] as T);
  }

  if (typeof owner === 'string') {
    const characters = codePoints(owner);
    return step === 1 && characters === owner ? owner.slice(...bounds(owner.length)) : pick(characters).join('');
  }
  if (Array.isArray(owner)) return owner instanceof Tuple ? tuple(pick(owner)) : pick(owner);
  if (owner instanceof Uint8Array) return Buffer.from(pick(owner));
  if (!(owner instanceof Range)) return wrongType('a list or a string to slice', owner);
  const [from, to] = bounds(owner.size());
  return new Range(owner.start + from * owner.step, owner.start + to * owner.step, owner.step * step);
}
