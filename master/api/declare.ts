// How a function of the master is declared. `pinch-run` and `pinch-key` call these.
import type { ApiChannel } from '../../protocol/api-server.ts';
import type { ArgsOf, Params, Rest } from '../../states/params.ts';
import type { Value } from '../../states/values/value.ts';
import type { Caller } from '../access/caller.ts';
import type { Master } from '../master.ts';

export interface Call extends ApiChannel {
  readonly master: Master;
  readonly caller: Caller;
}

export interface MasterFunction<P extends Params = Params> {
  readonly name: string;
  readonly doc: string;
  readonly params: P;
  readonly rest?: string;
  /** Whether it only looks, and shows no secret to a viewer (see `Masking`). Any login may then call it. */
  readonly readOnly?: boolean;
  /** `operator` if it shows secrets. `local` if it manages logins, or touches files or runs programs on the master. */
  readonly only?: 'operator' | 'local';
  /** Whether it keeps to a login's targets by itself, with `mayReach`. One with a `tgt` or `id` need not. */
  readonly scoped?: boolean;
  readonly view?: 'table' | 'text';
  /** What it writes before its first `await` is one transaction. */
  run(args: ArgsOf<P>, call: Call, rest: Rest): Value | Promise<Value>;
}

export function defineMasterFunction<P extends Params>(declaration: MasterFunction<P>): MasterFunction {
  return declaration as unknown as MasterFunction;
}
