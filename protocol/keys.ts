import {
  createHash,
  createPrivateKey,
  createPublicKey,
  diffieHellman,
  hkdfSync,
  type KeyObject,
  randomBytes,
  sign,
  verify,
} from 'node:crypto';
import { BadMessage } from './errors.ts';

type Curve = 'Ed25519' | 'X25519';

const KEY_BYTES = 32;

/** From RFC 8410. A private JWK would need the public half, which is not known yet. */
const PKCS8_HEADERS: Record<Curve, string> = {
  Ed25519: '302e020100300506032b657004220420',
  X25519: '302e020100300506032b656e04220420',
};

/** An Ed25519 key that checks signatures, followed by an X25519 key to seal to. */
export class PublicKey {
  readonly fingerprint: string;
  private readonly bytes: Buffer;

  constructor(readonly text: string) {
    this.bytes = Buffer.from(text, 'base64url');
    if (this.bytes.length !== 2 * KEY_BYTES || this.bytes.toString('base64url') !== text) {
      throw new BadMessage('the public key is malformed');
    }
    this.fingerprint = createHash('sha256').update(this.bytes).digest('hex');
  }

  verifies(purpose: string, data: Uint8Array | string, signature: string): boolean {
    const key = importPublic('Ed25519', this.bytes.subarray(0, KEY_BYTES).toString('base64url'));
    const bytes = Buffer.from(signature, 'base64url');
    // Decoding skips stray characters, which would give one signature many spellings.
    return bytes.toString('base64url') === signature && verify(null, labelled(purpose, data), key, bytes);
  }

  get exchangeKey(): string {
    return this.bytes.subarray(KEY_BYTES).toString('base64url');
  }
}

/** The identity of a master or a device. All of it follows from one seed. */
export class KeyPair {
  readonly public: PublicKey;
  private readonly signing: KeyObject;
  private readonly exchange: KeyObject;

  constructor(readonly seed: string = randomBytes(KEY_BYTES).toString('base64url')) {
    const secret = Buffer.from(seed, 'base64url');
    this.signing = importPrivate('Ed25519', deriveKey(secret, 'signing'));
    this.exchange = importPrivate('X25519', deriveKey(secret, 'exchange'));
    const halves = [this.signing, this.exchange].map((key) => Buffer.from(exportPublic(key), 'base64url'));
    this.public = new PublicKey(Buffer.concat(halves).toString('base64url'));
  }

  get fingerprint(): string {
    return this.public.fingerprint;
  }

  /** A signature for one purpose is worthless for any other. */
  sign(purpose: string, data: Uint8Array | string): string {
    return sign(null, labelled(purpose, data), this.signing).toString('base64url');
  }

  /** The secret that only this key and the other can work out. */
  sharedKey(other: PublicKey): Buffer {
    return deriveKey(agree(this.exchange, other.exchangeKey), 'sealing');
  }
}

/** A key for one handshake. Its public half is that handshake's nonce. */
export class EphemeralKey {
  private readonly key = importPrivate('X25519', randomBytes(KEY_BYTES));
  readonly nonce = exportPublic(this.key);

  agree(otherNonce: string): Buffer {
    return agree(this.key, otherNonce);
  }
}

export function deriveKey(secret: Uint8Array, label: string): Buffer {
  return Buffer.from(hkdfSync('sha256', secret, '', `pinch ${label}`, KEY_BYTES));
}

/** Accepts a fingerprint as people paste it: with colons, in either case. */
export function readFingerprint(text: string): string | undefined {
  const plain = text.replace(/[:\s]/g, '').toLowerCase();
  return /^[0-9a-f]{64}$/.test(plain) ? plain : undefined;
}

export function randomToken(): string {
  return randomBytes(12).toString('base64url');
}

function labelled(purpose: string, data: Uint8Array | string): Buffer {
  return Buffer.concat([Buffer.from(`pinch ${purpose}\0`), Buffer.from(data)]);
}

function agree(privateKey: KeyObject, otherKey: string): Buffer {
  try {
    return diffieHellman({ privateKey, publicKey: importPublic('X25519', otherKey) });
  } catch {
    throw new BadMessage('the exchange key is unusable');
  }
}

// OpenSSL 3 reads a JWK many times faster than DER.
function importPublic(crv: Curve, x: string): KeyObject {
  return createPublicKey({ key: { kty: 'OKP', crv, x }, format: 'jwk' });
}

function importPrivate(crv: Curve, secret: Buffer): KeyObject {
  const key = Buffer.concat([Buffer.from(PKCS8_HEADERS[crv], 'hex'), secret]);
  return createPrivateKey({ key, format: 'der', type: 'pkcs8' });
}

function exportPublic(privateKey: KeyObject): string {
  return String(privateKey.export({ format: 'jwk' }).x);
}
