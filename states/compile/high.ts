// States as the SLS files declare them ("high data"), before they are put in order.
import { describeLocation, type Location } from '../errors.ts';
import { str } from '../values/print.ts';
import { type Dict, dict, isDict, type Value } from '../values/value.ts';

/** One module's list under an ID. */
export interface Declaration {
  readonly module: string;
  /** The function's name as text, and the arguments as mappings. */
  readonly items: Value[];
  readonly location: Location;
}

/** Everything under one ID. */
export interface Block {
  readonly id: string;
  readonly sls: string;
  readonly saltenv: string;
  readonly location: Location;
  /** By module. */
  readonly declarations: Map<string, Declaration>;
}

export interface Problem {
  readonly reason: string;
  readonly location?: Location;
  /** The SLS that did not render because of it, as `saltenv:name`. */
  readonly rendering?: string;
}

export interface High {
  /** By ID. */
  readonly blocks: Map<string, Block>;
  readonly extensions: Block[];
  /** As written: an SLS pattern, `{sls: pattern}` or `{id: name}`. */
  readonly excludes: Value[];
  /** While there is one, nothing runs. */
  readonly problems: Problem[];
  /** What Salt passes over in silence. */
  readonly warnings: Problem[];
}

export function emptyHigh(): High {
  return { blocks: new Map(), extensions: [], excludes: [], problems: [], warnings: [] };
}

export function describeProblem({ reason, location, rendering }: Problem): string {
  const message = location ? `${describeLocation(location)}: ${reason}` : reason;
  return rendering === undefined ? message : `Cannot render '${rendering}': ${message}`;
}

export function* allDeclarations(high: High): Generator<[Block, Declaration]> {
  for (const block of high.blocks.values()) for (const each of block.declarations.values()) yield [block, each];
}

/** In written order, repeats included. */
export function argumentsOf({ items }: Declaration): [string, Value][] {
  const found: [string, Value][] = [];
  for (const item of items) if (isDict(item)) for (const [key, value] of item) found.push([str(key), value]);
  return found;
}

export function hasArgument({ items }: Declaration, key: string): boolean {
  return items.some((item) => isDict(item) && item.has(key));
}

export function functionsOf({ items }: Declaration): string[] {
  return items.filter((item) => typeof item === 'string');
}

/** The shape that `state.show_sls` prints. */
export function showHigh({ blocks, extensions, excludes }: High): Dict {
  const shown: Dict = new Map(Array.from(blocks.values(), showBlock));
  if (extensions.length > 0)
    shown.set(
      '__extend__',
      extensions.map((block) => new Map([showBlock(block)])),
    );
  if (excludes.length > 0) shown.set('__exclude__', excludes);
  return shown;
}

function showBlock({ id, sls, saltenv, declarations }: Block): [string, Dict] {
  const modules = Array.from(declarations, ([module, { items }]) => [module, items] as const);
  return [id, new Map([...modules, ...dict({ __sls__: sls, __env__: saltenv })])];
}
