import { createHash, randomBytes } from 'node:crypto';
import { decodeBase64, encodeBase64, hexDigest, hmac, sameDigest, textOrBytes } from '../../text/digest.ts';
import { Random } from '../../values/random.ts';
import { checkTextSize } from '../limits.ts';
import { type Builtin, type Builtins, plain, takes } from '../python/builtin.ts';
import { encode } from '../python/codecs.ts';
import { expectBytes, expectInt, expectText } from '../python/convert.ts';

/** Salt's own, so that a name keeps its UUID. */
const UUID_NAMESPACE = '91633ebf1c865e33935a28061f4b480e';

function digest(algorithm: string): Builtin {
  return plain((value) => hexDigest(expectBytes(value), algorithm));
}

function uuidVersion5(name: Buffer): string {
  const hash = createHash('sha1').update(UUID_NAMESPACE, 'hex').update(name).digest();
  hash.writeUInt8((hash.readUInt8(6) & 0x0f) | 0x50, 6);
  hash.writeUInt8((hash.readUInt8(8) & 0x3f) | 0x80, 8);
  return hash.toString('hex', 0, 16).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

const randomHash = takes('hash_type', (size, algorithm = null) =>
  hexDigest(String(new Random().below(expectInt(size) + 1)), expectText(algorithm ?? 'md5')),
);

export const HASH_FILTERS: Builtins = {
  md5: digest('md5'),
  sha1: digest('sha1'),
  sha256: digest('sha256'),
  sha512: digest('sha512'),
  base64_encode: plain((value) => encodeBase64(expectBytes(value))),
  base64_decode: plain((value) => textOrBytes(decodeBase64(expectBytes(value)))),
  hmac_compute: takes('shared_secret', (value, secret) =>
    hmac(expectBytes(value), expectBytes(secret)).toString('hex'),
  ),
  hmac: takes('shared_secret challenge_hmac', (value, secret, challenge) =>
    sameDigest(Buffer.from(encodeBase64(hmac(expectBytes(value), expectBytes(secret)))), expectBytes(challenge)),
  ),
  uuid: plain((name) => uuidVersion5(expectBytes(name))),
  to_bytes: takes('encoding errors', (value, encoding = null, errors = 'strict') =>
    value instanceof Uint8Array
      ? value
      : encode(expectText(value), expectText(encoding ?? 'utf-8'), expectText(errors)),
  ),
  rand_str: randomHash,
  random_hash: randomHash,
  random_str: plain((size) => {
    const length = expectInt(size);
    checkTextSize(length);
    return encodeBase64(randomBytes(length)).slice(0, length);
  }),
};
