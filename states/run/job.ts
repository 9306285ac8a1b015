import { callFunction } from '../call.ts';
import type { Context } from '../context.ts';
import { explainUnknown, loadCustomModules } from '../custom/load.ts';
import { InputUnavailable, messageOf, PinchError } from '../errors.ts';
import { pinnedEnvironment } from '../top/assign.ts';
import type { Dict, Value } from '../values/value.ts';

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
