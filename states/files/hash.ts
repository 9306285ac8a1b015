import { createHash } from 'node:crypto';
import { closeSync, openSync, readSync } from 'node:fs';

/** One for all calls: a run may hash thousands of small files. */
const buffer = Buffer.allocUnsafe(256 * 1024);

export function sha256(content: string | Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}

/** Hashes a file of any size in little memory. `onChunk` sees the very bytes that are hashed. */
export function sha256OfFile(path: string, onChunk?: (chunk: Buffer) => void): string {
  const hash = createHash('sha256');
  const descriptor = openSync(path, 'r');
  try {
    for (let length = readSync(descriptor, buffer); length > 0; length = readSync(descriptor, buffer)) {
      hash.update(buffer.subarray(0, length));
      onChunk?.(buffer.subarray(0, length));
    }
  } finally {
    closeSync(descriptor);
  }
  return hash.digest('hex');
}
