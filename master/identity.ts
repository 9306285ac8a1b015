// The master's keys and certificates on disk.
import { X509Certificate } from 'node:crypto';
import { existsSync } from 'node:fs';
import { isIP } from 'node:net';
import { hostname, networkInterfaces } from 'node:os';
import { join } from 'node:path';
import type { Identity as Certificate } from '../broker/certificates.ts';
import type { MasterKeys } from '../protocol/handshake.ts';
import { KeyPair } from '../protocol/keys.ts';
import { extendChain, type KeyChain, LONGEST_CHAIN, vouchForCertificate } from '../protocol/trust.ts';
import { PinchError } from '../states/errors.ts';
import { writeAtomically } from '../states/system/atomic.ts';
import { readRecord, writeRecord } from '../states/system/record.ts';
import type { MasterConfig } from './config.ts';
import { KEYS_FILE, STORE_FILE } from './data-files.ts';

interface StoredKeys {
  readonly seed: string;
  readonly chain: KeyChain;
  readonly authority: Certificate;
  readonly server: Certificate;
}

/** Its keys change when they are rotated, so they are read at each use. */
export class MasterIdentity implements MasterKeys {
  current: KeyPair;

  private constructor(
    private readonly config: MasterConfig,
    private stored: StoredKeys,
  ) {
    this.current = new KeyPair(stored.seed);
    this.writePublicFiles();
  }

  /** Makes the keys on the first start. */
  static async load(config: MasterConfig): Promise<MasterIdentity> {
    const file = join(config.paths.data, KEYS_FILE);
    const stored = readRecord<StoredKeys>(file);
    if (!stored && existsSync(join(config.paths.data, STORE_FILE))) {
      const remedy = "put the file back, use 'pinch-run master.restore', or empty the folder to start a new fleet";
      throw new PinchError(`it is missing, and no device would trust new keys: ${remedy}`, { file });
    }
    if (stored && !isWhole(stored)) throw new PinchError('it is damaged', { file });
    if (stored && covers(stored.server, ownNames(config.settings.public_names))) {
      return new MasterIdentity(config, stored);
    }
    const keys = new KeyPair(stored?.seed);
    const made = await certify(config, keys, stored?.chain ?? [{ key: keys.public.text }], stored?.authority);
    writeRecord(file, made);
    return new MasterIdentity(config, made);
  }

  get chain(): KeyChain {
    return this.stored.chain;
  }

  get tls(): Certificate {
    return this.stored.server;
  }

  /** The file with which stock clients verify the master. */
  get caFile(): string {
    return join(this.config.paths.data, 'ca.pem');
  }

  /** The old key endorses a new one, and is forgotten. */
  async rotate(newAuthority: boolean): Promise<void> {
    const { config, stored, current } = this;
    if (stored.chain.length >= LONGEST_CHAIN) throw new PinchError(`a master can have ${LONGEST_CHAIN} keys in all`);
    const next = new KeyPair();
    const chain = extendChain(stored.chain, current, next.public);
    const made = await certify(config, next, chain, newAuthority ? undefined : stored.authority);
    if (this.current !== current) throw new PinchError('the key was rotated by someone else just now');
    writeRecord(join(config.paths.data, KEYS_FILE), made);
    [this.stored, this.current] = [made, next];
  }

  writePublicFiles(): void {
    writeAtomically(this.caFile, this.stored.authority.cert, { mode: 0o644 });
    writeAtomically(join(this.config.paths.data, 'master.finger'), `${this.current.fingerprint}\n`, { mode: 0o644 });
  }
}

function isWhole({ seed, chain, authority, server }: Partial<StoredKeys>): boolean {
  const isCertified = authority?.key && authority.cert && server?.key && server.cert;
  return Boolean(isCertified && typeof seed === 'string' && chain?.at?.(-1)?.key === new KeyPair(seed).public.text);
}

async function certify(config: MasterConfig, keys: KeyPair, chain: KeyChain, kept?: Certificate): Promise<StoredKeys> {
  const { makeAuthority, makeServerCertificate } = await import('../broker/certificates.ts');
  const authority = kept ?? (await makeAuthority());
  const names = ownNames(config.settings.public_names);
  const server = await makeServerCertificate(authority, names, (key) => vouchForCertificate(keys, chain, key));
  return { seed: keys.seed, chain, authority, server };
}

/** The address that a device's config should name. */
export function publicAddress({ settings }: MasterConfig): string {
  const listensEverywhere = ['0.0.0.0', '::'].includes(settings.interface);
  return settings.public_names[0] ?? (listensEverywhere ? hostname() : settings.interface);
}

export function ownNames(configured: readonly string[]): string[] {
  const addresses = Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address));
  return [...new Set([...configured, 'localhost', '127.0.0.1', hostname(), `${hostname()}.local`, ...addresses])];
}

function covers({ cert }: Certificate, names: readonly string[]): boolean {
  const certificate = new X509Certificate(cert);
  return names.every((name) => (isIP(name) ? certificate.checkIP(name) : certificate.checkHost(name)));
}
