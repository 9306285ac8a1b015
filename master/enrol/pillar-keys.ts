// Which pillar keys each device has ever been sent, so that a stolen one's secrets can be changed.
import type { Inputs } from '../../protocol/messages.ts';
import { unpackDict } from '../../states/values/pack.ts';
import { type Dict, isDict } from '../../states/values/value.ts';
import type { JobSpec } from '../store/jobs.ts';
import type { Store } from '../store/store.ts';

/** A key stands for all that lies deeper. */
const DEPTH = 3;

export function notePillarSent(store: Store, key: string, inputs: Inputs, spec: JobSpec | undefined): void {
  const known = store.devices.pillarKeys(key);
  const sent = [unpackDict(inputs.pillar), unpackDict(spec?.kwarg ?? {}).get('pillar')].filter(isDict);
  const all = new Set(known);
  for (const pillar of sent) addPaths(all, pillar, '', DEPTH);
  if (all.size > known.length) store.devices.setPillarKeys(key, [...all].sort());
}

function addPaths(paths: Set<string>, mapping: Dict, prefix: string, levels: number): void {
  for (const [key, value] of mapping) {
    if (isDict(value) && levels > 1) addPaths(paths, value, `${prefix}${key}:`, levels - 1);
    else paths.add(`${prefix}${key}`);
  }
}
