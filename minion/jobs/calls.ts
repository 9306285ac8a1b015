// How the device treats a call.
import type { Offer } from '../../protocol/messages.ts';
import { isDryRun, runsStates } from '../../states/run/kinds.ts';
import { unpack, unpackDict } from '../../states/values/pack.ts';

export type Call = Pick<Offer, 'fun' | 'arg' | 'kwarg' | 'lifeline'>;

export const UPGRADE = 'minion.upgrade';

export function appliesStates({ fun, arg, kwarg }: Call): boolean {
  return runsStates(fun) && !isDryRun(fun, arg.map(unpack), unpackDict(kwarg));
}

/** Whether no other job of its kind may run beside it. */
export function runsAlone({ fun, lifeline }: Pick<Call, 'fun' | 'lifeline'>): boolean {
  return runsStates(fun) || fun === UPGRADE || lifeline !== undefined;
}

/** Whether windows and locks can postpone it. Other commands always run, so that a device can be mended. */
export function disturbs(call: Call): boolean {
  return appliesStates(call) || call.fun === 'system.reboot';
}
