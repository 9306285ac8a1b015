// What an operator asks of a rollout.
import type { ApiRequest } from '../../../protocol/api.ts';
import { PinchError } from '../../../states/errors.ts';
import { parseArguments } from '../../../states/formats/arguments.ts';
import { defaulted, readParam, seconds, share } from '../../../states/params.ts';
import { pack } from '../../../states/values/pack.ts';
import type { Plan } from '../../store/rollouts.ts';
import { checkFunctionName, publishes } from '../kinds.ts';

export type Staging = Pick<ApiRequest, 'batch' | 'max_fail' | 'batch_wait' | 'health_check'>;

/** Any of the options stages a job. Without `batch`, the connected devices are one batch. */
export function readPlan({ batch, max_fail, batch_wait, health_check }: Staging): Plan | undefined {
  if ([batch, max_fail, batch_wait, health_check].every((option) => option === undefined)) return undefined;
  const plan: Plan = {
    batch: readParam('batch', defaulted(share, '100%', ''), batch),
    maxFail: readParam('max_fail', defaulted(share, 0, ''), max_fail),
    wait: readParam('batch_wait', defaulted(seconds, 0, ''), batch_wait),
    healthCheck: health_check && readHealthCheck(health_check),
  };
  if (Number.parseFloat(plan.batch) === 0) throw new PinchError("'batch' must be more than 0");
  return plan;
}

function readHealthCheck([fun = '', ...words]: readonly string[]): Plan['healthCheck'] {
  checkFunctionName(fun);
  const { positional, keywords } = parseArguments(words);
  const call = { fun, arg: positional.map(pack), kwarg: pack(keywords) };
  if (publishes(call)) throw new PinchError('a health check cannot be a highstate, unless it is a dry run');
  return call;
}

/** A share is rounded down. */
export function amountOf(amount: string, total: number): number {
  const number = Number.parseFloat(amount);
  return amount.endsWith('%') ? Math.floor((number * total) / 100) : number;
}
