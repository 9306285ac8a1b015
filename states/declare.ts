// How a state function or an execution function is declared, by us and by users.
import type { Context } from './context.ts';
import type { ArgsOf, Params, Rest } from './params.ts';
import type { Dict, Value } from './values/value.ts';

/** The end of a state. `result` is true unless it says otherwise; throwing a `PinchError` fails the state too. */
export interface Outcome {
  readonly result?: boolean;
  readonly comment: string;
  readonly changes?: Dict;
  readonly warnings?: readonly string[];
}

/** Work that a check found. A dry run reports it; a real run calls `apply`. */
export interface Pending {
  /** What would happen. */
  readonly comment: string;
  readonly changes: Dict;
  /** These changes do not stand in for the reaction to a `watch`, as a state's own changes usually do. */
  readonly stillReacts?: boolean;
  /** Unless the outcome has changes of its own, the predicted ones are reported. */
  apply(): Outcome;
}

export type Plan = Outcome | Pending;

export interface StateContext extends Context {
  /** The state's ID, and the SLS that declares it. */
  readonly id: string;
  readonly sls: string;
  /** The arguments that neither the function nor the runner declares. */
  readonly extra: Dict;
  /** Every argument as written, with the runner's own, such as `check_cmd`. */
  readonly low: Dict;
  /** The same, of each state that this one names by ID or name in `require`. */
  requiredStates?(): readonly Dict[];
}

export interface StateDeclaration<P extends Params = Params> {
  /** Such as `file.managed`. */
  readonly name: string;
  readonly aliases?: readonly string[];
  readonly doc: string;
  readonly params: P;
  /** Says what undeclared arguments mean here. Without it, each gets a warning. */
  readonly extra?: string;
  /** The `salt://` files or folders that it will read, so that they are fetched before the run's first change. */
  sources?(args: ArgsOf<P>): readonly string[];
  /** Called before the run starts, so that one look at the system can serve many states. */
  announce?(args: ArgsOf<P>, context: Context): void;
  /** Looks at the system and changes nothing. */
  check(args: ArgsOf<P>, context: StateContext): Plan;
  /** The reaction to `watch` and `listen`. It changes nothing either. */
  onWatch?(args: ArgsOf<P>, context: StateContext): Plan;
}

export interface FunctionDeclaration<P extends Params = Params> {
  /** Such as `pillar.get`. */
  readonly name: string;
  readonly aliases?: readonly string[];
  readonly doc: string;
  /** In positional order. */
  readonly params: P;
  /** Says what further arguments mean. Without it, they are an error. */
  readonly rest?: string;
  run(args: ArgsOf<P>, context: Context, rest: Rest): Value;
}

export interface Module {
  readonly states?: readonly StateDeclaration[];
  readonly functions?: readonly FunctionDeclaration[];
}

export function defineState<P extends Params>(declaration: StateDeclaration<P>): StateDeclaration {
  return declaration as unknown as StateDeclaration;
}

export function defineFunction<P extends Params>(declaration: FunctionDeclaration<P>): FunctionDeclaration {
  return declaration as unknown as FunctionDeclaration;
}
