import * as fc from 'fast-check';
import { SEEDED } from '../support/values.ts';

/** For properties that sign or compress at each run. */
export const FEW = { ...SEEDED, numRuns: 100 };

/** The bytes with one of them changed, or with a stretch cut out, put in or replaced. */
export function damaged(bytes: Buffer) {
  const position = fc.nat(bytes.length - 1);
  const flipped = fc
    .tuple(position, fc.nat(7))
    .map(([at, bit]) => Buffer.from(bytes.map((byte, index) => (index === at ? byte ^ (1 << bit) : byte))));
  const spliced = fc
    .tuple(position, fc.nat(bytes.length), fc.uint8Array({ maxLength: 4 }))
    .map(([at, cut, added]) => Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + cut)]));
  return fc.oneof(flipped, spliced).filter((other) => !other.equals(bytes));
}
