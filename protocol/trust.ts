// How a device recognises its master, given only a fingerprint.
import { createHash, type X509Certificate } from 'node:crypto';
import * as v from 'valibot';
import { BadMessage } from './errors.ts';
import { type KeyPair, PublicKey } from './keys.ts';
import { conform, parseJson } from './parse.ts';

export const LONGEST_CHAIN = 64;

/** The master's keys, oldest first. Each but the first is endorsed by the one before it. */
export const KeyChain = v.pipe(
  v.array(v.object({ key: v.string(), endorsement: v.optional(v.string()) })),
  v.maxLength(LONGEST_CHAIN),
);
export type KeyChain = v.InferOutput<typeof KeyChain>;

export class WrongMaster extends BadMessage {}

export function extendChain(chain: KeyChain, current: KeyPair, next: PublicKey): KeyChain {
  return [...chain, { key: next.text, endorsement: current.sign('successor', next.text) }];
}

/** The newest key of a chain that passes through the trusted one. */
export function followChain(chain: KeyChain, trusted: string): PublicKey {
  let current: PublicKey | undefined;
  for (const { key, endorsement = '' } of chain) {
    const next = new PublicKey(key);
    if (current && !current.verifies('successor', key, endorsement)) {
      throw new WrongMaster('its newer key is not endorsed by the trusted one');
    }
    if (current || next.fingerprint === trusted) current = next;
  }
  if (!current) throw new WrongMaster(`its key does not have the fingerprint ${trusted} (see master_finger)`);
  return current;
}

const URI_SCHEME = 'pinch:';
const CertificateProof = v.object({ chain: KeyChain, signature: v.string() });

/** A URI for the TLS certificate, by which the master's key vouches for the certificate's. */
export function vouchForCertificate(master: KeyPair, chain: KeyChain, publicKeyInfo: Uint8Array): string {
  const proof = { chain, signature: master.sign('certificate', digest(publicKeyInfo)) };
  return URI_SCHEME + Buffer.from(JSON.stringify(proof)).toString('base64url');
}

/** Needs no clock and no authority. */
export function checkCertificate(certificate: X509Certificate | undefined, trusted: string): void {
  const encoded = new RegExp(`URI:${URI_SCHEME}([\\w-]+)`).exec(certificate?.subjectAltName ?? '')?.[1];
  if (!certificate || !encoded) {
    const issuer = JSON.stringify(certificate?.issuer?.slice(0, 200) ?? 'nobody');
    const causes = 'a captive portal or a firewall intercepts TLS, or another server has this address';
    throw new WrongMaster(`its certificate, issued by ${issuer}, is not a Pinch master's: ${causes}`);
  }
  const { chain, signature } = conform(CertificateProof, parseJson(Buffer.from(encoded, 'base64url').toString()));
  const publicKeyInfo = certificate.publicKey.export({ type: 'spki', format: 'der' });
  if (!followChain(chain, trusted).verifies('certificate', digest(publicKeyInfo), signature)) {
    throw new WrongMaster("the master's key does not vouch for its certificate");
  }
}

function digest(data: Uint8Array): Buffer {
  return createHash('sha256').update(data).digest();
}
