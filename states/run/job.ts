import { callFunction } from '../call.ts';
import type { Context } from '../context.ts';
import { explainUnknown, loadCustomModules } from '../custom/load.ts';
import { InputUnavailable, messageOf, PinchError } from '../errors.ts';
import { pinnedEnvironment } from '../top/assign.ts';
import { type Dict, truthy, type Value } from '../values/value.ts';

export interface JobResult {
  readonly return: Value;
  readonly retcode: number;
}

/** Runs one function as a whole job. Only `InputUnavailable` is thrown, since that job may be tried again. */
export function runJob(context: Context, fun: string, positional: readonly Value[], keywords: Dict): JobResult {
  context.job.fun = fun;
  try {
    loadCustomModules(context, pinnedEnvironment(context.opts) ?? context.saltenv);
    if (!context.registry.functions.has(fun)) throw new PinchError(explainUnknown(context, 'functions', fun));
    const value = callFunction(context, fun, positional, keywords);
    return { return: value, retcode: context.job.retcode };
  } catch (error) {
    if (error instanceof InputUnavailable) throw error;
    if (!(error instanceof PinchError) && error instanceof Error) context.log.debug(error.stack ?? error.message);
    return { return: `ERROR: ${messageOf(error)}`, retcode: 1 };
  }
}

const STATE_RUNS = /^state\.(?:apply|highstate|reapply|single|sls|sls_id|test|top)$/;

/** Whether a job runs states, if only as a dry run. A device allows one such job at a time. */
export function runsStates(fun: string): boolean {
  return STATE_RUNS.test(fun);
}

/** Whether a job applies everything that the top file assigns. With `test`, it may still be a dry run. */
export function isHighstate(fun: string, positional: readonly Value[], keywords: Dict): boolean {
  if (fun === 'state.highstate') return true;
  return (fun === 'state.apply' || fun === 'state.test') && !truthy(positional[0] ?? keywords.get('mods'));
}
