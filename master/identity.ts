// The master's keys and certificates on disk.
import { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { hostname, networkInterfaces } from 'node:os';
import { join } from 'node:path';
import type { Identity as Certificate } from '../broker/certificates.ts';
import type { MasterKeys } from '../protocol/handshake.ts';
import { KeyPair } from '../protocol/keys.ts';
import { type KeyChain, vouchForCertificate } from '../protocol/trust.ts';
import { writeAtomically } from '../states/system/atomic.ts';
import { readRecord, writeRecord } from '../states/system/record.ts';
import type { MasterConfig } from './config.ts';

interface StoredKeys {
  readonly seed: string;
  readonly chain: KeyChain;
  readonly authority?: Certificate;
  readonly server?: Certificate;
}

export interface MasterIdentity extends MasterKeys {
  readonly tls: Certificate;
  /** The file with which stock clients verify the master. */
  readonly caFile: string;
}

export async function loadIdentity({ paths, settings }: MasterConfig): Promise<MasterIdentity> {
  const file = join(paths.data, 'keys.json');
  const stored = readRecord<StoredKeys>(file);
  const current = new KeyPair(stored?.seed);
  const chain = stored?.chain ?? [{ key: current.public.text }];
  const names = certificateNames(settings.public_names);
  let { authority, server } = stored ?? {};
  if (!authority || !server || !covers(server, names)) {
    const { makeAuthority, makeServerCertificate } = await import('../broker/certificates.ts');
    authority ??= await makeAuthority();
    server = await makeServerCertificate(authority, names, (key) => vouchForCertificate(current, chain, key));
    writeRecord<StoredKeys>(file, { seed: current.seed, chain, authority, server });
  }
  const caFile = join(paths.data, 'ca.pem');
  writeAtomically(caFile, authority.cert, { mode: 0o644 });
  writeAtomically(join(paths.data, 'master.finger'), `${current.fingerprint}\n`, { mode: 0o644 });
  return { current, chain, tls: server, caFile };
}

/** The address that a device's config should name. */
export function publicAddress({ settings }: MasterConfig): string {
  const listensEverywhere = ['0.0.0.0', '::'].includes(settings.interface);
  return settings.public_names[0] ?? (listensEverywhere ? hostname() : settings.interface);
}

function certificateNames(configured: readonly string[]): string[] {
  const addresses = Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address));
  return [...new Set([...configured, 'localhost', '127.0.0.1', hostname(), `${hostname()}.local`, ...addresses])];
}

function covers({ cert }: Certificate, names: readonly string[]): boolean {
  const certificate = new X509Certificate(cert);
  return names.every((name) => (isIP(name) ? certificate.checkIP(name) : certificate.checkHost(name)));
}
