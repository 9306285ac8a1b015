// File content of any size: compared, hashed, described and copied in bounded memory.
import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { readFileSync, readSync, writeFileSync } from 'node:fs';
import { PinchError } from '../../errors.ts';
import { type Writable, withRegularFile } from '../../system/atomic.ts';
import { unifiedDiff } from '../../system/diff.ts';
import { attempt, resolveLinks } from '../../system/paths.ts';

/** Content up to this size is held in memory, and gets a diff. */
export const SMALL_BYTES = 4 * 2 ** 20;
const CHUNK_BYTES = 2 ** 20;
const MAX_TEXT_BYTES = 128 * 2 ** 20;
const MAX_DIFF_CHARACTERS = 256 * 1024;

export interface LargeFile {
  /** Resolved. */
  readonly path: string;
  readonly size: number;
}

export type Content = Buffer | LargeFile;

/** Takes a resolved path. */
export function contentAt(path: string): Content {
  return withRegularFile(path, (fd, { size }) => (size <= SMALL_BYTES ? readFileSync(fd) : { path, size }));
}

export function contentThroughLinks(path: string): Content {
  return contentAt(resolveLinks(path));
}

export function sizeOf(content: Content): number {
  return Buffer.isBuffer(content) ? content.length : content.size;
}

/** All of it at once, for what has to be handled as text. */
export function bytesOf(content: Content): Buffer {
  if (Buffer.isBuffer(content)) return content;
  if (content.size > MAX_TEXT_BYTES) {
    throw new PinchError(`${content.path} is too large to handle as text (the limit is ${MAX_TEXT_BYTES >> 20} MiB)`);
  }
  return withRegularFile(content.path, (fd) => readFileSync(fd));
}

/** A chunk is valid only until the next one. */
function eachChunk(content: Content, take: (chunk: Buffer) => void): void {
  if (Buffer.isBuffer(content)) {
    take(content);
    return;
  }
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  withRegularFile(content.path, (fd) => {
    for (let length = readSync(fd, buffer); length > 0; length = readSync(fd, buffer)) take(buffer.subarray(0, length));
  });
}

/** For `writeAtomically`; `target` is named if the disk is full. */
export function writableOf(content: Content, target: string): Writable {
  return (fd) => eachChunk(content, (chunk) => attempt('write', target, () => writeFileSync(fd, chunk)));
}

export const HASH_LENGTHS: Readonly<Record<string, number>> = {
  md5: 32,
  sha1: 40,
  sha224: 56,
  sha256: 64,
  sha384: 96,
  sha512: 128,
};

export function hashOf(content: Content, type = 'sha256'): string {
  if (!Object.hasOwn(HASH_LENGTHS, type)) {
    throw new PinchError(`the hash type '${type}' is not one of ${Object.keys(HASH_LENGTHS).join(', ')}`);
  }
  const hash = createHash(type);
  eachChunk(content, (chunk) => hash.update(chunk));
  return hash.digest('hex');
}

export function sameContent(one: Content, other: Content): boolean {
  if (sizeOf(one) !== sizeOf(other)) return false;
  if (Buffer.isBuffer(one)) return one.equals(bytesOf(other));
  if (Buffer.isBuffer(other)) return sameContent(other, one);
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  let isSame = true;
  withRegularFile(one.path, (fd) =>
    eachChunk(other, (chunk) => {
      isSame &&= chunk.equals(buffer.subarray(0, readSync(fd, buffer, 0, chunk.length, null)));
    }),
  );
  return isSame;
}

/** Text has no NUL, and is UTF-8 or mostly ASCII. */
export function isBinary(bytes: Buffer): boolean {
  const start = bytes.subarray(0, 512);
  if (start.includes(0)) return true;
  return !isUtf8(bytes) && start.filter((byte) => byte > 126 || byte < 8).length > start.length * 0.3;
}

/** The `diff` of a state's changes. */
export function describeChange(before: Content, after: Content): string {
  if (!Buffer.isBuffer(before) || !Buffer.isBuffer(after) || Math.max(before.length, after.length) > SMALL_BYTES) {
    return `Replace large file (${sizeOf(before)} bytes with ${sizeOf(after)})`;
  }
  const [wasBinary, willBeBinary] = [isBinary(before), isBinary(after)];
  if (wasBinary) return willBeBinary ? 'Replace binary file' : 'Replace binary file with text file';
  if (willBeBinary) return 'Replace text file with binary file';
  // Lines are compared byte by byte, so that a change shows whatever the encoding.
  const diff = Buffer.from(unifiedDiff(before.toString('latin1'), after.toString('latin1')), 'latin1').toString();
  if (diff.length <= MAX_DIFF_CHARACTERS) return diff;
  return `${diff.slice(0, diff.lastIndexOf('\n', MAX_DIFF_CHARACTERS) + 1)}[the rest of the diff is left out]\n`;
}
