import { sha256 } from '../../states/files/hash.ts';
import { pack } from '../../states/values/pack.ts';
import type { Dict } from '../../states/values/value.ts';

/** Tells whether grains are those that the master has. The ID is not the device's to report. */
export function grainsDigest(grains: Dict): string {
  return sha256(JSON.stringify(pack(new Map(grains).set('id', null))));
}
