// What authorized_keys and known_hosts share: public keys, and files that belong to a user.
import { createHash } from 'node:crypto';
import { dirname, isAbsolute, join } from 'node:path';
import type { Context } from '../../../context.ts';
import type { Plan } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { defaulted, oneOf } from '../../../params.ts';
import { findUser, requireUser, type User } from '../../../system/accounts.ts';
import { makeFolders } from '../../../system/entries.ts';
import { planLines } from '../../../system/lines.ts';
import { inspect, resolveLinks } from '../../../system/paths.ts';
import { dict } from '../../../values/value.ts';
import { settle } from '../plan.ts';

export const fingerprintHashType = defaulted(
  oneOf('sha256', 'md5', 'sha1', 'sha512'),
  'sha256',
  'The hash of fingerprints.',
);

/** The type that a public key states in its own first field. Nothing if it is not a whole key. */
export function typeOfKey(key: string): string | undefined {
  if (!/^[A-Za-z\d+/]+={0,2}$/.test(key)) return undefined;
  const bytes = Buffer.from(key, 'base64');
  const type = bytes.length > 4 ? bytes.toString('latin1', 4, 4 + bytes.readUInt32BE(0)) : '';
  return /^(ssh|ecdsa|sk)-[\w@.-]+$/.test(type) ? type : undefined;
}

/** In Salt's form: hexadecimal pairs with colons. */
export function fingerprintOf(key: string, hashType: string): string {
  return createHash(hashType)
    .update(key, 'base64')
    .digest('hex')
    .replace(/..(?!$)/g, '$&:');
}

export class KeyFile {
  readonly path: string;
  private readonly user: User | undefined;

  /** `config` is relative to the home, and may use sshd's %h and %u. */
  constructor(userName: string | undefined, config: string) {
    const user = userName === undefined ? undefined : requireUser(userName);
    const tokens: Record<string, string | undefined> = { '%h': user?.home, '%u': user?.name, '%%': '%' };
    const path = config.replace(/%./g, (token) => tokens[token] ?? token);
    if (!user && !isAbsolute(path)) throw new PinchError("without 'user', 'config' must be an absolute path");
    this.user = user;
    this.path = isAbsolute(path) ? path : join(user?.home ?? '', path);
  }

  /** Returns what writes the edit, or nothing if it changes nothing. A new file belongs to the user. */
  plan(context: Context, edit: (lines: readonly string[]) => readonly string[]): (() => void) | undefined {
    const { user } = this;
    const real = resolveLinks(this.path);
    const owner = user && { uid: user.uid, gid: user.gid };
    const change = planLines(context, this.path, edit, inspect(real) ? {} : { ...owner, mode: user ? 0o600 : 0o644 });
    const atHome = user !== undefined && this.path.startsWith(join(user.home, '/'));
    if (!change) return undefined;
    return () => {
      if (atHome && !inspect(user.home, true)) throw new PinchError(`the home folder ${user.home} does not exist`);
      makeFolders(context, dirname(real), atHome ? { ...owner, mode: 0o700 } : {});
      change.write();
    };
  }
}

/** In a dry run, the user may be one that an earlier state would create. */
export function planForUser(context: Context, user: string | undefined, plan: () => Plan): Plan {
  if (!context.test || user === undefined || findUser(user)) return plan();
  return {
    comment: `It would be added, if the user ${user} exists by then`,
    changes: dict({ [user]: 'New' }),
    apply: () => settle(plan()),
  };
}
