// Parameters before their references are resolved. Merging never changes them, so nodes share their classes' parts.
import { type Location, PinchError } from '../../states/errors.ts';
import { lineOf } from '../../states/formats/yaml.ts';
import { str } from '../../states/values/print.ts';
import { type Dict, isDict, type Key, type Value } from '../../states/values/value.ts';
import { parseQuery, type Query } from './query.ts';
import { hasMarks, type PathPart, parseParts } from './references.ts';

export type Branch = Map<Key, Parameter>;
export type Parameter = Exclude<Value, Dict | Value[]> | Branch | Parameter[] | Template | Layers;

export type Piece = PathPart | Query;

/** A text with references or queries. */
export class Template {
  constructor(
    readonly pieces: readonly Piece[],
    readonly path: string,
    readonly location: Location,
  ) {}
}

export interface Layer {
  readonly value: Parameter;
  /** Written as `~key`: it replaces what came before. */
  readonly replaces?: boolean;
  /** Written as `=key`: nothing may come after. */
  readonly constant?: boolean;
}

/** The values that were given for one key, which can be merged only once their references are known. */
export class Layers {
  constructor(
    readonly layers: readonly Layer[],
    readonly path: string,
  ) {}
}

function childKey(path: string, key: Key): string {
  return path === '' ? str(key) : `${path}:${str(key)}`;
}

export function parseText(text: string, path: string, location: Location): Parameter {
  try {
    const pieces = parseParts(text).map((part) =>
      typeof part === 'object' && 'query' in part ? parseQuery(part.query) : part,
    );
    const [first] = pieces;
    return pieces.length === 1 && typeof first === 'string' ? first : new Template(pieces, path, location);
  } catch (error) {
    throw error instanceof PinchError ? new PinchError(`in '${path}', ${error.reason}`, location) : error;
  }
}

/** The `parameters` or `exports` of a file. */
export function readParameters(data: Dict, file: string): Branch {
  function read(container: Dict | Value[], key: Key, value: Value, above: string): Parameter {
    if (typeof value === 'string' && hasMarks(value)) {
      return parseText(value, childKey(above, key), { file, line: lineOf(container, key) });
    }
    if (Array.isArray(value)) return value.map((item, index) => read(value, index, item, childKey(above, key)));
    return isDict(value) ? branch(value, childKey(above, key)) : value;
  }
  function branch(mapping: Dict, path: string): Branch {
    const result: Branch = new Map();
    for (const [key, value] of mapping) result.set(key, read(mapping, key, value, path));
    return result;
  }
  return readKeys(branch(data, ''), '');
}

/**
 * Turns keys into text and acts on their `~` and `=`, as reclass does with every mapping that it merges.
 * Mappings in lists and below such a key stay as they are written.
 */
export function readKeys(written: Branch, path: string): Branch {
  const result: Branch = new Map();
  for (const [key, value] of written) {
    const text = str(key);
    const [replaces, constant] = [text.startsWith('~'), text.startsWith('=')];
    const name = replaces || constant ? text.slice(1) : text;
    let read = value;
    if (name !== text) read = new Layers([{ value, replaces, constant }], childKey(path, name));
    else if (value instanceof Map) read = readKeys(value, childKey(path, name));
    put(result, name, read, path);
  }
  return result;
}

export function mergeBranches(base: Branch, over: Branch, path: string): Branch {
  if (over.size === 0) return base;
  if (base.size === 0) return over;
  const result = new Map(base);
  over.forEach((value, key) => void put(result, key, value, path));
  return result;
}

function put(target: Branch, key: Key, value: Parameter, path: string): void {
  const old = target.get(key);
  if (old === undefined) target.set(key, value);
  else if (old instanceof Map && value instanceof Map) target.set(key, mergeBranches(old, value, childKey(path, key)));
  else target.set(key, new Layers(layersOf(old).concat(layersOf(value)), childKey(path, key)));
}

function layersOf(parameter: Parameter): readonly Layer[] {
  return parameter instanceof Layers ? parameter.layers : [{ value: parameter }];
}

/** A mapping that a reference brought in: its own `~` and `=` have done their work, and do not act where it lands. */
export function sealed(branch: Branch): Branch {
  const result: Branch = new Map();
  for (const [key, value] of branch) {
    if (value instanceof Layers) result.set(key, new Layers([{ value }], value.path));
    else result.set(key, value instanceof Map ? sealed(value) : value);
  }
  return result;
}
