// The checksum and the traditional password scheme of zip archives. Node 18 offers neither.
let table: Int32Array | undefined;

function crcStep(crc: number, byte: number): number {
  table ??= Int32Array.from({ length: 256 }, (_, index) => {
    let entry = index;
    for (let bit = 0; bit < 8; bit += 1) entry = (entry >>> 1) ^ (entry & 1 ? 0xedb88320 : 0);
    return entry;
  });
  return (table[(crc ^ byte) & 0xff] ?? 0) ^ (crc >>> 8);
}

export function crc32(bytes: Uint8Array, previous = 0): number {
  let crc = ~previous;
  for (let index = 0; index < bytes.length; index += 1) crc = crcStep(crc, bytes[index] ?? 0);
  return ~crc >>> 0;
}

/** Returns a function that decrypts one member's chunks, in order and in place. */
export function decrypter(password: string): (chunk: Buffer) => Buffer {
  let [first, second, third] = [0x12345678, 0x23456789, 0x34567890];
  const absorb = (byte: number): void => {
    first = crcStep(first, byte);
    second = (Math.imul(second + (first & 0xff), 134775813) + 1) | 0;
    third = crcStep(third, second >>> 24);
  };
  Buffer.from(password).forEach(absorb);
  return (chunk) => {
    chunk.forEach((byte, index) => {
      const key = (third & 0xffff) | 2;
      const plain = (byte ^ (Math.imul(key, key ^ 1) >>> 8)) & 0xff;
      chunk[index] = plain;
      absorb(plain);
    });
    return chunk;
  };
}
