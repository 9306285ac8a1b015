// States in running order, one for each name ("low data").
import type { Location } from '../errors.ts';
import { repr, str } from '../values/print.ts';
import { type Dict, isDict, isInt, type Value, WholeFloat } from '../values/value.ts';
import { applyExcludes, applyExtensions, applyLinks } from './extend.ts';
import { allDeclarations, argumentsOf, type Block, type Declaration, functionsOf, type High } from './high.ts';
import { verifyHigh } from './verify.ts';

export interface Chunk {
  readonly module: string;
  readonly fun: string;
  readonly id: string;
  readonly name: string;
  /** Absent for `state.single`. */
  readonly sls?: string;
  readonly saltenv: string;
  readonly location?: Location;
  /** All of the above and the arguments, as `state.show_lowstate` prints them. */
  readonly low: Dict;
}

const LAST = 1_000_000;

/** The key of a state's result. */
export function tagOf({ module, id, name, fun }: Chunk): string {
  return `${module}_|-${id}_|-${name}_|-${fun}`;
}

/** The whole way from declarations to chunks. It gives none if `high` has or gains problems. */
export function compileHigh(high: High): Chunk[] {
  for (const step of [applyExtensions, verifyHigh, applyLinks, applyExcludes])
    if (high.problems.length === 0) step(high);
  return high.problems.length === 0 ? toChunks(high) : [];
}

export function toChunks(high: High): Chunk[] {
  const chunks = Array.from(allDeclarations(high)).flatMap(([block, declaration]) => expand(block, declaration));
  let unordered = 1;
  for (const { low } of chunks) {
    const order = low.get('order');
    if (isInt(order) && order >= unordered) unordered = Number(order) + 100;
  }
  const ranked = chunks.map((chunk) => ({
    chunk,
    order: settleOrder(chunk.low, unordered),
    tieBreak: chunk.module + chunk.name + chunk.fun,
  }));
  ranked.sort((a, b) => a.order - b.order || Number(a.tieBreak > b.tieBreak) - Number(a.tieBreak < b.tieBreak));
  return ranked.map(({ chunk }) => chunk);
}

/** Replaces `order` with a number. `unordered` lies beyond every number given, and negative ones count from last. */
function settleOrder(low: Dict, unordered: number): number {
  const given = low.get('order');
  let order = unordered;
  if (given === 'first') order = 0;
  else if (given === 'last') order += LAST;
  else if (given instanceof WholeFloat) order = given.value;
  else if (typeof given === 'number' || typeof given === 'boolean') order = Number(given);
  order += Number(low.get('name_order') ?? 0) / 10_000;
  if (order < 0) order += unordered + LAST;
  low.delete('name_order');
  low.set('order', order);
  return order;
}

function expand({ id, sls, saltenv }: Block, declaration: Declaration): Chunk[] {
  const { module, location } = declaration;
  const [fun] = functionsOf(declaration);
  if (fun === undefined) return [];
  const shared: Dict = new Map();
  shared.set('state', module).set('name', id).set('__sls__', sls).set('__env__', saltenv).set('__id__', id);
  const names = new Map<string, Value>();
  for (const [key, value] of argumentsOf(declaration)) {
    if (key === 'names' && Array.isArray(value)) for (const entry of value) names.set(repr(entry), entry);
    else if (key === 'name') shared.set(key, typeof value === 'string' ? value : id);
    else if (key !== 'state') shared.set(key, value);
  }
  const lows =
    names.size === 0 ? [shared] : Array.from(names.values(), (entry, index) => withName(shared, entry, index));
  return lows.map((low) => {
    return { module, fun, id, name: str(low.get('name') ?? null), sls, saltenv, location, low: low.set('fun', fun) };
  });
}

function withName(shared: Dict, entry: Value, index: number): Dict {
  const [[name, own] = [entry, null]] = isDict(entry) ? entry : [];
  const low = new Map(shared).set('name', name);
  for (const item of Array.isArray(own) ? own : [own])
    if (isDict(item)) for (const [key, value] of item) low.set(key, value);
  return low.set('name_order', index + 1);
}
