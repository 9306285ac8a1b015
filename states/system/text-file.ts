// "This text file should now have this content": what every state that edits a file shares.
import { isUtf8 } from 'node:buffer';
import { dirname } from 'node:path';
import type { Context } from '../context.ts';
import { type Attributes, readIfExists, writeAtomically } from './atomic.ts';
import { unifiedDiff } from './diff.ts';
import { makeFolders } from './entries.ts';
import { resolveLinks } from './paths.ts';

const SEQUENCE = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;
const STRAY_BYTE = /([\udc80-\udcff])/u;

/** UTF-8, with each stray byte as a lone surrogate, so that an edit keeps the bytes that it does not touch. */
export function decodeText(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return bytes.toString('latin1').replace(SEQUENCE, (sequence) => {
    const piece = Buffer.from(sequence, 'latin1');
    return isUtf8(piece) ? piece.toString() : String.fromCharCode(...Array.from(piece, (byte) => 0xdc00 + byte));
  });
}

/** The reverse of `decodeText`. */
export function encodeText(text: string): Buffer {
  const pieces = text.split(STRAY_BYTE);
  // Latin-1 keeps a character's low byte, which is the stray one.
  return Buffer.concat(pieces.map((piece, index) => Buffer.from(piece, index % 2 === 0 ? 'utf8' : 'latin1')));
}

/** Nothing if there is no such file. */
export function readText(path: string): string | undefined {
  const bytes = readIfExists(path);
  return bytes && decodeText(bytes);
}

export interface TextOptions extends Attributes {
  /** Creates missing folders. */
  readonly makedirs?: boolean;
}

export interface TextChange {
  readonly diff: string;
  write(): void;
}

/** Plans to turn `before`, as `readText` gave it, into `after`. Nothing if they are the same. */
export function planText(
  context: Context,
  path: string,
  before: string | undefined,
  after: string,
  options: TextOptions = {},
): TextChange | undefined {
  if (before === after) return undefined;
  return {
    get diff(): string {
      return encodeText(unifiedDiff(before ?? '', after)).toString();
    },
    write: () => writeText(context, path, after, options),
  };
}

/** Writes through links, atomically, and so that the change can be undone. */
export function writeText(context: Context, path: string, text: string, options: TextOptions = {}): void {
  const real = resolveLinks(path);
  if (options.makedirs) makeFolders(context, dirname(real));
  context.host.beforeChange(real);
  writeAtomically(real, encodeText(text), options);
}
