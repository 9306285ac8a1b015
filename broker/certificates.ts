// The master's own certificate authority, and the certificate that it serves.
import 'reflect-metadata';
import { createPrivateKey, createPublicKey, generateKeyPairSync, randomBytes, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const AUTHORITY_NAME = 'CN=Pinch authority';
// Valid at any time, for clients whose clock is unset.
const VALIDITY = { notBefore: new Date(0), notAfter: new Date('9999-12-31T23:59:59Z') };

/** Both in PEM. */
export interface Identity {
  readonly key: string;
  readonly cert: string;
}

export async function makeAuthority(): Promise<Identity> {
  const key = makeKey();
  const cert = await issue(key, key, AUTHORITY_NAME, [
    new x509.BasicConstraintsExtension(true, 0, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
  ]);
  return { key, cert };
}

/** `vouch` gives a URI that ties the new certificate's key to the master's. */
export async function makeServerCertificate(
  authority: Identity,
  names: readonly string[],
  vouch: (publicKeyInfo: Uint8Array) => string,
): Promise<Identity> {
  const key = makeKey();
  const cert = await issue(key, authority.key, 'CN=Pinch master', [
    new x509.BasicConstraintsExtension(false, undefined, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
    new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
    await x509.AuthorityKeyIdentifierExtension.create(publicKeyInfo(authority.key)),
    new x509.SubjectAlternativeNameExtension([
      ...names.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value }) as const),
      { type: 'url', value: vouch(publicKeyInfo(key)) },
    ]),
  ]);
  return { key, cert };
}

function makeKey(): string {
  return generateKeyPairSync('ec', {
    namedCurve: ALGORITHM.namedCurve,
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
    publicKeyEncoding: { type: 'spki', format: 'pem' },
  }).privateKey;
}

function publicKeyInfo(key: string): Uint8Array<ArrayBuffer> {
  return new Uint8Array(createPublicKey(key).export({ type: 'spki', format: 'der' }));
}

async function issue(key: string, issuerKey: string, subject: string, extensions: x509.Extension[]): Promise<string> {
  const issuerDer = createPrivateKey(issuerKey).export({ type: 'pkcs8', format: 'der' });
  const certificate = await x509.X509CertificateGenerator.create({
    serialNumber: `01${randomBytes(15).toString('hex')}`,
    subject,
    issuer: AUTHORITY_NAME,
    ...VALIDITY,
    signingAlgorithm: ALGORITHM,
    publicKey: publicKeyInfo(key),
    signingKey: await webcrypto.subtle.importKey('pkcs8', issuerDer, ALGORITHM, false, ['sign']),
    extensions: [...extensions, await x509.SubjectKeyIdentifierExtension.create(publicKeyInfo(key))],
  });
  return `${certificate.toString('pem')}\n`;
}
