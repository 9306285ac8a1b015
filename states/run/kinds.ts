// What kind of job a call is. It imports no engine, so the master and the idle minion can ask too.
import { type Dict, truthy, type Value } from '../values/value.ts';

const STATE_RUNS = /^state\.(?:apply|highstate|reapply|single|sls|sls_id|test|top)$/;

/** Whether a job runs states, if only as a dry run. A device allows one such job at a time. */
export function runsStates(fun: string): boolean {
  return STATE_RUNS.test(fun);
}

/** Whether a job applies everything that the top file assigns. With `test`, it may still be a dry run. */
export function isHighstate(fun: string, positional: readonly Value[], keywords: Dict): boolean {
  if (fun === 'state.highstate' || fun === 'state.reapply') return true;
  return (fun === 'state.apply' || fun === 'state.test') && !truthy(positional[0] ?? keywords.get('mods'));
}

/** `byDefault` is the device's `test` setting. */
export function isDryRun(fun: string, positional: readonly Value[], keywords: Dict, byDefault = false): boolean {
  const first = fun === 'state.highstate' || fun === 'state.reapply' ? positional[0] : undefined;
  return fun === 'state.test' || truthy(keywords.get('test') ?? first ?? byDefault);
}
