// What the master must know about a function in order to send it.

import { PinchError } from '../../states/errors.ts';
import { isDryRun, isHighstate } from '../../states/run/kinds.ts';
import { unpack, unpackDict } from '../../states/values/pack.ts';
import type { JobSpec } from '../store/jobs.ts';

type Call = Pick<JobSpec, 'fun' | 'arg' | 'kwarg'>;

const READ_ONLY = /^(?:test\.(?:ping|version|echo)|grains\.(?:items?|get|ls)|status\.uptime)$/;

/** Modules that read neither pillar nor `salt://` unless an argument says so. They work while the sources are broken. */
const SELF_CONTAINED = new Set(
  'test cmd grains pkg service system status disk network user group file environ timezone sysctl mount raspi minion schedule'.split(
    ' ',
  ),
);

export function checkFunctionName(fun: string): void {
  if (!/^[\w-]{1,100}\.[\w.-]{1,100}$/.test(fun)) throw new PinchError(`'${fun}' is not a function such as test.ping`);
}

export function isReadOnly({ fun }: Call): boolean {
  return READ_ONLY.test(fun);
}

/** A full highstate that is not a dry run. */
export function publishes({ fun, arg, kwarg }: Call): boolean {
  const call = [fun, arg.map(unpack), unpackDict(kwarg)] as const;
  return fun !== 'state.reapply' && isHighstate(...call) && !isDryRun(...call);
}

/** A real run of the device's own publication. */
export function reapplies({ fun, arg, kwarg }: Call): boolean {
  return fun === 'state.reapply' && arg.length === 0 && unpackDict(kwarg).size === 0;
}

export function needsSnapshot({ fun, arg, kwarg }: Call): boolean {
  if (fun === 'state.reapply') return false;
  const namesSources = JSON.stringify([arg, kwarg]).includes('salt://') || unpackDict(kwarg).has('template');
  return namesSources || !SELF_CONTAINED.has(fun.split('.')[0] ?? '');
}

export function carriesPillar({ kwarg }: Call): boolean {
  return unpackDict(kwarg).has('pillar');
}
