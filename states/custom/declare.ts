// The declaration forms as users write them: ours, but a plain object may stand for a mapping.
import type { Context } from '../context.ts';
import type * as own from '../declare.ts';
import type { ArgsOf, Params, Rest } from '../params.ts';
import type { Dict, Value } from '../values/value.ts';

export type Data = Value | undefined | readonly Data[] | Mapping;
export type Mapping = Dict | { readonly [key: string]: Data };

export interface Outcome extends Omit<own.Outcome, 'changes'> {
  readonly changes?: Mapping;
}

export interface Pending {
  /** What would happen. */
  readonly comment: string;
  readonly changes: Mapping;
  apply(): Outcome;
}

export type Plan = Outcome | Pending;

export interface StateDeclaration<P extends Params = Params>
  extends Omit<own.StateDeclaration<P>, 'check' | 'onWatch'> {
  /** Looks at the system and changes nothing. */
  check(args: ArgsOf<P>, context: own.StateContext): Plan;
  /** The reaction to `watch` and `listen`. It changes nothing either. */
  onWatch?(args: ArgsOf<P>, context: own.StateContext): Plan;
}

export interface FunctionDeclaration<P extends Params = Params> extends Omit<own.FunctionDeclaration<P>, 'run'> {
  run(args: ArgsOf<P>, context: Context, rest: Rest): Data;
}

export function defineState<P extends Params>(declaration: StateDeclaration<P>): StateDeclaration<P> {
  return declaration;
}

export function defineFunction<P extends Params>(declaration: FunctionDeclaration<P>): FunctionDeclaration<P> {
  return declaration;
}
