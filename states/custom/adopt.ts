// Checks what a user's module exports and returns, since no compiler has.
import type { FunctionDeclaration, Module, Outcome, Plan, StateDeclaration } from '../declare.ts';
import { PinchError } from '../errors.ts';
import { type Dict, int, isDict, type Key, Opaque, Tuple, type Value, WholeFloat } from '../values/value.ts';
import { blaming } from './script.ts';

type Loose = Readonly<Record<string, unknown>>;

function isObject(value: unknown): value is Loose {
  return typeof value === 'object' && value !== null;
}

export function adoptModule(exported: unknown, file: string): Module {
  const { states = [], functions = [] } = isObject(exported) ? exported : ({} as Loose);
  if (!Array.isArray(states) || !Array.isArray(functions) || states.length + functions.length === 0) {
    throw new PinchError('a module must set module.exports to { functions: [...] } or { states: [...] }', { file });
  }
  for (const each of states) verify(each, 'check', file);
  for (const each of functions) verify(each, 'run', file);
  return {
    states: states.map((each) => adoptState(each, file)),
    functions: functions.map((each) => adoptFunction(each, file)),
  };
}

function verify(declaration: unknown, method: string, file: string): void {
  const { name, params = {}, [method]: body } = isObject(declaration) ? declaration : ({} as Loose);
  const fail = (reason: string): never => {
    throw new PinchError(reason, { file });
  };
  if (typeof name !== 'string' || !/^[\w-]+\.[\w-]+$/.test(name))
    fail("each declaration needs a name such as 'led.on'");
  if (typeof body !== 'function') fail(`${name} needs a function '${method}'`);
  if (!isObject(params) || !Object.values(params).every((param) => isObject(param) && isObject(param.kind))) {
    fail(`each of the params of ${name} must be made by required(), optional() or defaulted()`);
  }
}

function adoptFunction(declaration: FunctionDeclaration, file: string): FunctionDeclaration {
  const { doc = '', params = {} } = declaration;
  return { ...declaration, doc, params, run: (...given) => blaming(file, () => toValue(declaration.run(...given))) };
}

function adoptState(declaration: StateDeclaration, file: string): StateDeclaration {
  const { doc = '', params = {}, onWatch, sources } = declaration;
  const planned = (work: () => unknown): Plan => blaming(file, () => toPlan(work(), file));
  return {
    ...declaration,
    doc,
    params,
    sources: sources && ((args) => blaming(file, () => sources.call(declaration, args))),
    check: (...given) => planned(() => declaration.check(...given)),
    onWatch: onWatch && ((...given) => planned(() => onWatch.apply(declaration, given))),
  };
}

function toPlan(plan: unknown, file: string): Plan {
  const outcome = toOutcome(plan);
  const { apply } = plan as Loose;
  if (typeof apply !== 'function') return outcome;
  const { comment, changes = new Map() } = outcome;
  return { comment, changes, apply: () => blaming(file, () => toOutcome(apply.call(plan) ?? { comment })) };
}

function toOutcome(outcome: unknown): Outcome {
  refusePromise(outcome);
  if (!isObject(outcome)) throw new PinchError('a state must return an object with a comment');
  const changes = toValue(outcome.changes);
  if (changes !== null && !isDict(changes)) throw new PinchError("a state's changes must be a mapping");
  return {
    result: outcome.result === undefined || Boolean(outcome.result),
    comment: String(outcome.comment ?? ''),
    changes: changes ?? undefined,
    warnings: Array.isArray(outcome.warnings) ? outcome.warnings.map(String) : undefined,
  };
}

function refusePromise(value: unknown): void {
  if (!(value instanceof Promise)) return;
  value.catch(() => undefined);
  throw new PinchError('functions and states are synchronous, so they cannot be async or return a promise');
}

/** Plain objects become mappings, and `undefined` becomes None. */
function toValue(value: unknown): Value {
  refusePromise(value);
  if (typeof value === 'function' || typeof value === 'symbol') throw new PinchError(`cannot return a ${typeof value}`);
  if (typeof value === 'bigint') return int(value);
  if (!isObject(value)) return (value ?? null) as Key;
  if (value instanceof WholeFloat || value instanceof Uint8Array || value instanceof Opaque || value instanceof Tuple)
    return value;
  if (value instanceof Date) return value.toISOString();
  if (Array.isArray(value) || value instanceof Set) return Array.from(value, toValue);
  const result: Dict = new Map();
  for (const [key, item] of value instanceof Map ? value : Object.entries(value)) result.set(key, toValue(item));
  return result;
}
