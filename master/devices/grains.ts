// What a device says of itself, and the part of it that pillar may believe.

import { LIMITS } from '../../protocol/limits.ts';
import { excessOf } from '../../protocol/parse.ts';
import { PinchError } from '../../states/errors.ts';
import { compileGlob } from '../../states/text/glob.ts';
import { firstLabel, isHostname } from '../../states/text/hostname.ts';
import { equals } from '../../states/values/compare.ts';
import { pack, unpackDict } from '../../states/values/pack.ts';
import { str } from '../../states/values/print.ts';
import { type Dict, isDict, type Key, type Value } from '../../states/values/value.ts';
import type { PillarValues } from '../access/pillar-values.ts';
import type { StoredGrains } from '../store/devices.ts';

const HOST_NAME_GRAINS = ['host', 'nodename', 'localhost', 'fqdn'];

/** Checks the grains that a device sent, and gives them the form in which they are stored. */
export function grainsText(packed: unknown): string {
  const grains = unpackDict(packed);
  // The name is the master's to give.
  grains.delete('id');
  const repacked = pack(grains);
  const excess = excessOf(repacked, LIMITS.grains);
  if (excess) throw new PinchError(`the grains are ${excess}`);
  return JSON.stringify(repacked);
}

export function readGrains(text: string): Dict {
  return unpackDict(JSON.parse(text));
}

export function ownGrains({ reported }: StoredGrains): Dict {
  return readGrains(reported);
}

/** Those that the master gives the device. They override its own, here and on the device. */
export function givenGrains({ fetched, granted }: StoredGrains): Dict {
  return new Map([...readGrains(fetched ?? '{}'), ...readGrains(granted)]);
}

/** Those that it has from the device that it replaced. Its own override them. */
export function inheritedGrains({ inherited, approved }: StoredGrains): Dict {
  const names: unknown[] = JSON.parse(inherited);
  return new Map(names.length === 0 ? [] : [...readGrains(approved)].filter(([name]) => names.includes(name)));
}

export function reportedGrains(id: string, stored: StoredGrains): Dict {
  const grains = ownGrains(stored);
  if (stored.hostFollows && isHostname(id)) foreseeHostname(grains, id);
  for (const [key, value] of givenGrains(stored)) grains.set(key, value);
  return grains.set('id', id);
}

/** In a pillar template, such a value could add lines of YAML, leave a folder or extend a command. */
function couldSteer(value: Value): boolean {
  if (isDict(value)) return [...value].some(couldSteer);
  if (Array.isArray(value)) return value.some(couldSteer);
  return /[\p{Cc};|&$<>`'"\\{}]|\.\./u.test(str(value));
}

/** As anyone but an operator sees them. */
export function shownGrains(id: string, stored: StoredGrains): Dict {
  const grains = reportedGrains(id, stored);
  for (const name of JSON.parse(stored.hidden)) grains.delete(name);
  return grains;
}

/** Only a grain that changes is looked into, since what a device had before cannot have come from pillar. */
export function grainsToHide(before: StoredGrains, reported: string, pillarValues: PillarValues): string {
  const [earlier, hidden] = [ownGrains(before), new Set(JSON.parse(before.hidden))];
  const holdsPillar = ([name, value]: [Key, Value]): boolean => {
    const old = earlier.get(name);
    if (old !== undefined && equals(old, value)) return hidden.has(name);
    return pillarValues.areIn(value) || pillarValues.areIn(name);
  };
  return JSON.stringify([...readGrains(reported)].filter(holdsPillar).map(([name]) => name));
}

/** The device takes its new hostname before it runs anything, so pillar need not wait to hear of it. */
function foreseeHostname(grains: Dict, id: string): void {
  const short = firstLabel(id);
  if (grains.get('nodename') === short) return;
  for (const name of HOST_NAME_GRAINS) grains.set(name, name === 'fqdn' ? id : short);
  grains.set('domain', id.slice(short.length + 1));
}

/** `trusted` holds globs for the grains that need no approval. */
export function approvedGrains(id: string, stored: StoredGrains, reported: Dict, trusted: readonly string[]): Dict {
  const approved = new Map([...readGrains(stored.approved), ...givenGrains(stored)]);
  const patterns = trusted.map(compileGlob);
  for (const [key, value] of reported) {
    const name = String(key);
    const isOwnName = HOST_NAME_GRAINS.includes(name) && (value === id || value === firstLabel(id));
    const isTrusted = patterns.some((matches) => matches(name)) && !couldSteer(value);
    if (isOwnName || isTrusted) approved.set(key, value);
  }
  return approved.set('id', id);
}
