// Authenticated encryption and compression, for sealed documents and session frames.
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import { BadMessage } from './errors.ts';

// ChaCha20 is fast on the Pis that lack AES instructions.
const ALGORITHM = 'chacha20-poly1305';
export const NONCE_BYTES = 12;
const TAG_BYTES = 16;

export function encrypt(key: Buffer, nonce: Buffer, plain: Buffer): Buffer {
  const cipher = createCipheriv(ALGORITHM, key, nonce, { authTagLength: TAG_BYTES });
  return Buffer.concat([cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
}

export function decrypt(key: Buffer, nonce: Buffer, sealed: Buffer): Buffer {
  try {
    const decipher = createDecipheriv(ALGORITHM, key, nonce, { authTagLength: TAG_BYTES });
    decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(sealed.subarray(0, -TAG_BYTES)), decipher.final()]);
  } catch {
    throw new BadMessage('it was altered, or sealed to another key');
  }
}

export function compress(data: Buffer): Buffer {
  const { BROTLI_PARAM_QUALITY, BROTLI_PARAM_LGWIN } = constants;
  // A window no larger than the data keeps the encoder's memory small.
  const window = Math.min(22, Math.max(10, Math.ceil(Math.log2(data.length + 16))));
  const quality = data.length > 2 ** 19 ? 1 : 5;
  return brotliCompressSync(data, { params: { [BROTLI_PARAM_QUALITY]: quality, [BROTLI_PARAM_LGWIN]: window } });
}

export function decompress(data: Buffer, maxOutputLength?: number): Buffer {
  try {
    return brotliDecompressSync(data, { maxOutputLength });
  } catch {
    throw new BadMessage('it is damaged, or expands past the size limit');
  }
}

export function seal(key: Buffer, text: string): string {
  const nonce = randomBytes(NONCE_BYTES);
  return Buffer.concat([nonce, encrypt(key, nonce, compress(Buffer.from(text)))]).toString('base64url');
}

export function unseal(key: Buffer, sealed: string, maxBytes: number): string {
  const bytes = Buffer.from(sealed, 'base64url');
  return decompress(decrypt(key, bytes.subarray(0, NONCE_BYTES), bytes.subarray(NONCE_BYTES)), maxBytes).toString();
}
