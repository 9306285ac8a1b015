// Typed, documented arguments: one form for states, functions, API requests and config keys.
import { PinchError } from './errors.ts';
import { repr, str } from './values/print.ts';
import { type Dict, isDict, truthy, typeName, type Value, WholeFloat } from './values/value.ts';

export interface Kind<T> {
  /** How the docs and messages name it. */
  readonly name: string;
  /** Returns `undefined` for a value of another kind. */
  read(value: Value): T | undefined;
}

export interface Param<T> {
  readonly kind: Kind<T>;
  readonly doc: string;
  readonly required: boolean;
  readonly fallback?: Value;
}

export type Params = Readonly<Record<string, Param<unknown>>>;
export type ArgsOf<P extends Params> = { readonly [Name in keyof P]: P[Name] extends Param<infer T> ? T : never };

export function required<T>(kind: Kind<T>, doc: string): Param<T> {
  return { kind, doc, required: true };
}

export function optional<T>(kind: Kind<T>, doc: string): Param<T | undefined> {
  return { kind, doc, required: false };
}

/** The fallback is written as a user would write it, and is read by the kind. */
export function defaulted<T>(kind: Kind<T>, fallback: Value, doc: string): Param<T> {
  return { kind, doc, required: false, fallback };
}

/** The only kind for which `None` is a value. For the others it means "not given". */
export const anything: Kind<Value> = { name: 'any value', read: (value) => value };

export const text: Kind<string> = {
  name: 'text',
  read: (value) => (Array.isArray(value) || isDict(value) ? undefined : str(value)),
};

/** Python's truth, as Salt reads its switches. */
export const flag: Kind<boolean> = { name: 'true or false', read: truthy };

export const number: Kind<number> = {
  name: 'a number',
  read(value) {
    if (value instanceof WholeFloat) return value.value;
    const parsed = typeof value === 'string' && value.trim() !== '' ? Number(value) : value;
    return typeof parsed === 'number' && !Number.isNaN(parsed) ? parsed : undefined;
  },
};

export const integer: Kind<number> = {
  name: 'a whole number',
  read(value) {
    const parsed = number.read(value);
    return Number.isInteger(parsed) ? parsed : undefined;
  },
};

export const port: Kind<number> = {
  name: 'a port number up to 65535',
  read(value) {
    const parsed = integer.read(value);
    return parsed !== undefined && parsed >= 0 && parsed <= 65_535 ? parsed : undefined;
  },
};

const SECONDS_PER: Readonly<Record<string, number>> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

export const seconds: Kind<number> = {
  name: 'seconds, or a duration such as 90s, 10m, 12h or 7d',
  read(value) {
    const [, amount, unit = 's'] = /^(\d+(?:\.\d+)?) ?([smhdw])?$/.exec(str(value).toLowerCase()) ?? [];
    return amount === undefined ? undefined : Number(amount) * (SECONDS_PER[unit] ?? 1);
  },
};

export const share: Kind<string> = {
  name: 'a count, or a share such as 10%',
  read: (value) => /^(?:\d+|\d+(?:\.\d+)?%)$/.exec(str(value))?.[0],
};

export const octalMask: Kind<number> = {
  name: 'an octal mask such as 022',
  read: (value) => (/^0*[0-7]{1,3}$/.test(str(value)) ? Number.parseInt(str(value), 8) : undefined),
};

export const mapping: Kind<Dict> = { name: 'a mapping', read: (value) => (isDict(value) ? value : undefined) };

/** A single item counts as a list of one. */
export function listOf<T>(item: Kind<T>): Kind<T[]> {
  return {
    name: `${item.name}, or a list`,
    read(value) {
      const items = (Array.isArray(value) ? value : [value]).map((each) => item.read(each));
      return items.includes(undefined) ? undefined : (items as T[]);
    },
  };
}

export function oneOf<const T extends string>(...choices: T[]): Kind<T> {
  return { name: `one of ${choices.join(', ')}`, read: (value) => choices.find((choice) => choice === value) };
}

export function readParam<T>(name: string, param: Param<T>, given: Value | undefined): T {
  const absent = given === undefined || (given === null && param.kind !== anything);
  const value = absent ? param.fallback : given;
  if (value === undefined) {
    if (param.required) throw new PinchError(`'${name}' is required`);
    return undefined as T;
  }
  const result = param.kind.read(value);
  if (result !== undefined) return result;
  // Containers may hold secrets, so only their type is named.
  const shown = Array.isArray(value) || isDict(value) ? `a ${typeName(value)}` : repr(value);
  throw new PinchError(`'${name}' must be ${param.kind.name}, not ${shown}`);
}

export function describeFunction({ doc, params }: { readonly doc: string; readonly params: Params }): string {
  return [doc, ...Object.entries(params).map(([name, param]) => `  ${name}: ${param.doc}`)].join('\n');
}

export interface Bound<P extends Params> {
  readonly args: ArgsOf<P>;
  /** What no parameter took. */
  readonly rest: Rest;
}

export interface Rest {
  readonly positional: readonly Value[];
  readonly keywords: Dict;
}

/** Positional values fill the parameters in their declared order. */
export function bind<P extends Params>(params: P, positional: readonly Value[], keywords: Dict): Bound<P> {
  const args: Record<string, unknown> = {};
  let index = 0;
  for (const name in params) {
    const byPosition = index < positional.length;
    if (byPosition && keywords.has(name)) throw new PinchError(`'${name}' is given twice`);
    args[name] = readParam(name, params[name] as Param<unknown>, byPosition ? positional[index] : keywords.get(name));
    index += 1;
  }
  const others: Dict = new Map();
  for (const [key, value] of keywords) if (!Object.hasOwn(params, String(key))) others.set(key, value);
  return { args: args as ArgsOf<P>, rest: { positional: positional.slice(index), keywords: others } };
}
