import type { Duplex } from 'node:stream';

/**
 * Aedes calls `read(null)` once and takes that for all that has come, but Node gives one chunk at a time.
 * A packet that lay in several chunks would wait for ever.
 */
export function withWholeReads(stream: Duplex): Duplex {
  const read = stream.read.bind(stream);
  stream.read = (size?: number | null): Buffer | null => {
    if (size !== null || stream.readableLength === 0) return read(size ?? undefined);
    const chunks: Buffer[] = [];
    while (stream.readableLength > 0) chunks.push(read());
    return Buffer.concat(chunks);
  };
  return stream;
}
