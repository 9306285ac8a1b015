// What a device says of itself, and the part of it that pillar may believe.

import { LIMITS } from '../../protocol/limits.ts';
import { PinchError } from '../../states/errors.ts';
import { globMatch } from '../../states/text/glob.ts';
import { pack, unpackDict } from '../../states/values/pack.ts';
import type { Dict, Value } from '../../states/values/value.ts';
import type { StoredGrains } from '../store/devices.ts';

const HOST_NAME_GRAINS = ['host', 'nodename', 'localhost', 'fqdn'];

/** Checks the grains that a device sent, and gives them the form in which they are stored. */
export function grainsText(packed: unknown): string {
  const grains = unpackDict(packed);
  // The name is the master's to give.
  grains.delete('id');
  const text = JSON.stringify(pack(grains));
  if (text.length > LIMITS.grains) throw new PinchError(`the grains are larger than ${LIMITS.grains} bytes`);
  return text;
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

export function reportedGrains(id: string, stored: StoredGrains): Dict {
  const grains = ownGrains(stored);
  for (const [key, value] of givenGrains(stored)) grains.set(key, value);
  return grains.set('id', id);
}

/** Printed in a pillar file, such a value could add lines of its own, an `include` among them. */
function hasLineBreak(value: Value): boolean {
  return /\\[nr]/.test(JSON.stringify(pack(value)));
}

/** `trusted` holds globs for the grains that need no approval. */
export function approvedGrains(id: string, stored: StoredGrains, reported: Dict, trusted: readonly string[]): Dict {
  const approved = new Map([...readGrains(stored.approved), ...givenGrains(stored)]);
  for (const [key, value] of reported) {
    const name = String(key);
    const isOwnName = value === id && HOST_NAME_GRAINS.includes(name);
    const isTrusted = trusted.some((pattern) => globMatch(pattern, name)) && !hasLineBreak(value);
    if (isOwnName || isTrusted) approved.set(key, value);
  }
  return approved.set('id', id);
}
