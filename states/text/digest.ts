// Hashes and base64 of text or bytes, as Salt's functions and filters give them.
import { isUtf8 } from 'node:buffer';
import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import { PinchError } from '../errors.ts';

type Data = string | Uint8Array;

const ALGORITHMS = [
  'md5',
  'sha1',
  'sha224',
  'sha256',
  'sha384',
  'sha512',
  'sha3_224',
  'sha3_256',
  'sha3_384',
  'sha3_512',
];

function nodeName(algorithm: string): string {
  if (ALGORITHMS.includes(algorithm)) return algorithm.replace('_', '-');
  throw new PinchError(`the hash '${algorithm}' is not one of ${ALGORITHMS.join(', ')}`);
}

export function hexDigest(data: Data, algorithm: string): string {
  return createHash(nodeName(algorithm)).update(data).digest('hex');
}

export function hmac(data: Data, secret: Data, algorithm = 'sha256'): Buffer {
  return createHmac(nodeName(algorithm), secret).update(data).digest();
}

export function sameDigest(one: Uint8Array, other: Uint8Array): boolean {
  return one.length === other.length && timingSafeEqual(one, other);
}

export function textOrBytes(bytes: Buffer): string | Buffer {
  return isUtf8(bytes) ? bytes.toString() : bytes;
}

export function encodeBase64(data: Data): string {
  return Buffer.from(data).toString('base64');
}

/** In lines of 76 characters, each with its newline. */
export function encodeBase64Lines(data: Data): string {
  return encodeBase64(data).replace(/.{1,76}/g, '$&\n');
}

/** As in Python, stray characters are passed over but missing padding is an error. */
export function decodeBase64(data: Data): Buffer {
  const clean = Buffer.from(data)
    .toString()
    .replace(/[^A-Za-z\d+/=]/g, '');
  const digits = clean.replaceAll('=', '').length;
  if (digits % 4 === 1 || clean.length < Math.ceil(digits / 4) * 4)
    throw new PinchError('the text is not complete base64');
  return Buffer.from(clean, 'base64');
}
