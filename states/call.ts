import type { Context } from './context.ts';
import { PinchError } from './errors.ts';
import { bind, type Params, type Rest } from './params.ts';
import { didYouMean } from './suggest.ts';
import type { Dict, Value } from './values/value.ts';

/** Calls an execution function, as `salt['name'](...)` does. */
export function callFunction(
  context: Context,
  name: string,
  positional: readonly Value[] = [],
  keywords: Dict = new Map(),
): Value {
  const { functions } = context.registry;
  const declaration = functions.get(name);
  if (!declaration) throw new PinchError(`there is no function '${name}'${didYouMean(name, functions.keys())}`);
  const { args, rest } = bindCall(declaration, positional, keywords);
  return declaration.run(args, context, rest);
}

/** Calls a function for its own exit code, which then does not become the job's. */
export function callWithStatus(
  context: Context,
  name: string,
  positional: readonly Value[],
  keywords: Dict,
): { value: Value; retcode: number } {
  const job = { retcode: 0, memo: context.job.memo };
  const value = callFunction({ ...context, job }, name, positional, keywords);
  return { value, retcode: job.retcode };
}

/** Binds a call's arguments, and names the function in any complaint about them. */
export function bindCall<P extends Params>(
  declaration: { readonly name: string; readonly params: P; readonly rest?: string },
  positional: readonly Value[],
  keywords: Dict,
): ReturnType<typeof bind<P>> {
  try {
    const bound = bind(declaration.params, positional, keywords);
    if (declaration.rest === undefined) refuseRest(bound.rest, Object.keys(declaration.params));
    return bound;
  } catch (error) {
    throw error instanceof PinchError ? new PinchError(`${declaration.name}: ${error.reason}`) : error;
  }
}

function refuseRest({ positional, keywords }: Rest, names: readonly string[]): void {
  if (positional.length > 0) throw new PinchError(`it takes at most ${names.length} arguments`);
  for (const key of keywords.keys()) {
    throw new PinchError(`there is no argument '${key}'${didYouMean(String(key), names)}`);
  }
}
