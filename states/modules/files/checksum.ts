// The forms of `source_hash`: a hash, `type=hash`, or a file of hashes.
import { basename } from 'node:path';
import { PinchError } from '../../errors.ts';
import { type Content, HASH_LENGTHS, hashOf } from './content.ts';

export interface Checksum {
  readonly type: string;
  /** In lower case. */
  readonly hex: string;
}

function fromHex(hex: string): Checksum | undefined {
  const type = Object.keys(HASH_LENGTHS).find((name) => HASH_LENGTHS[name] === hex.length);
  return type === undefined ? undefined : { type, hex: hex.toLowerCase() };
}

export function parseChecksum(given: string): Checksum {
  const [, type, hex = ''] = /^(?:(\w+)\s*[=:]\s*)?([\da-f]+)$/i.exec(given.trim()) ?? [];
  const checksum = fromHex(hex);
  if (checksum && (type === undefined || type.toLowerCase() === checksum.type)) return checksum;
  const forms = Object.entries(HASH_LENGTHS).map(([name, length]) => `${name} has ${length}`);
  throw new PinchError(`'${given}' is not a hash, nor type=hash with the right number of digits (${forms.join(', ')})`);
}

/**
 * Reads the output of `sha256sum` and its kin, in GNU or BSD form. The first of `names` that
 * has a line wins, by its whole path or else by its last part; failing that, the first hash does.
 */
export function findChecksum(listing: string, names: readonly string[]): Checksum | undefined {
  const entries = listing.split('\n').flatMap((line) => {
    const match = /(?<![\w.-])[\da-f]{32,128}(?![\w.-])/i.exec(line);
    const checksum = match && fromHex(match[0]);
    if (!match || !checksum) return [];
    const rest = line.replace(match[0], '').trim();
    return [{ checksum, file: /^\w+ ?\((.*)\) ?=$/.exec(rest)?.[1] ?? rest.replace(/^\*/, '') }];
  });
  for (const name of names) {
    const entry =
      entries.find(({ file }) => file === name) ?? entries.find(({ file }) => basename(file) === basename(name));
    if (entry) return entry.checksum;
  }
  return entries[0]?.checksum;
}

export function hasChecksum(content: Content, { type, hex }: Checksum): boolean {
  return hashOf(content, type) === hex;
}

export function verifyChecksum(content: Content, { type, hex }: Checksum, label: string): void {
  const actual = hashOf(content, type);
  if (actual !== hex) throw new PinchError(`the ${type} hash of ${label} is ${actual}, but source_hash says ${hex}`);
}
