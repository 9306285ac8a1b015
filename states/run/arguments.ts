// Sorts a state's arguments into its function's, the runner's and stray ones.
import type { Chunk } from '../compile/chunks.ts';
import { GLOBAL_ARGUMENTS, isGlobalArgument } from '../compile/keywords.ts';
import type { Context } from '../context.ts';
import type { StateDeclaration } from '../declare.ts';
import { PinchError } from '../errors.ts';
import { bind, octalMask, optional, readParam, seconds } from '../params.ts';
import { didYouMean, ignoredArgument } from '../suggest.ts';
import { str } from '../values/print.ts';
import { type Dict, typeName } from '../values/value.ts';

export interface StateArguments {
  readonly args: Parameters<StateDeclaration['check']>[0];
  readonly extra: Dict;
  readonly warnings: string[];
}

export function declarationOf({ registry }: Context, { module, fun }: Chunk): StateDeclaration | undefined {
  return registry.states.get(`${module}.${fun}`);
}

export function umaskOf(low: Dict): number | undefined {
  return readParam('umask', optional(octalMask, ''), low.get('umask'));
}

export function bindState(declaration: StateDeclaration, low: Dict): StateArguments {
  const name = low.get('name') ?? null;
  if (typeof name !== 'string') throw new PinchError(`the name ${str(name)} is a ${typeName(name)}; put it in quotes`);
  // A mistyped lifeline must stop the state before it changes anything.
  readParam('lifeline', optional(seconds, ''), low.get('lifeline'));
  const extra: Dict = new Map();
  for (const [key, value] of low) {
    if (!isGlobalArgument(str(key)) && !Object.hasOwn(declaration.params, str(key))) extra.set(key, value);
  }
  const warnings = strayWarnings(declaration, extra);
  try {
    return { args: bind(declaration.params, [], low).args, extra, warnings };
  } catch (error) {
    throw error instanceof PinchError ? new PinchError([error.reason, ...warnings].join('; ')) : error;
  }
}

function strayWarnings({ name, params, extra: meaning }: StateDeclaration, extra: Dict): string[] {
  const warnings: string[] = [];
  for (const key of extra.keys()) {
    const known = [...Object.keys(params), ...Object.keys(GLOBAL_ARGUMENTS)];
    // Where any argument has a meaning, only a near miss of a real one is worth a word.
    const hint = didYouMean(str(key), known, Math.min(Math.floor((str(key).length - 4) / 2), 2));
    if (key === 'fire_event') warnings.push("'fire_event' has no effect: Pinch sends no events from states");
    else if (meaning === undefined) warnings.push(ignoredArgument(name, str(key), known));
    else if (hint && !name.startsWith('module.')) warnings.push(`'${key}' is not an argument of ${name} itself${hint}`);
  }
  return warnings;
}
