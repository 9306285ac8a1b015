// Passwords and their ageing. A password or a hash reaches other programs only on their standard input.
import { randomBytes } from 'node:crypto';
import type { Context } from '../../../context.ts';
import { PinchError } from '../../../errors.ts';
import { runOrFail } from '../../../system/command.ts';
import { readLines } from '../../../system/lines.ts';

export interface Shadow {
  readonly passwd: string;
  readonly lstchg: number;
  readonly min: number;
  readonly max: number;
  readonly warn: number;
  readonly inact: number;
  readonly expire: number;
}

export const REDACTED = 'XXX-REDACTED-XXX';

/** An empty field is -1. */
export function readShadow(name: string): Shadow | undefined {
  const fields = readLines('/etc/shadow')
    .find((line) => line.startsWith(`${name}:`))
    ?.split(':');
  if (!fields) return undefined;
  const days = (index: number): number => Number(fields[index] || -1);
  return {
    passwd: fields[1] ?? '',
    lstchg: days(2),
    min: days(3),
    max: days(4),
    warn: days(5),
    inact: days(6),
    expire: days(7),
  };
}

/** Runs one of the programs that rewrite the account files. */
export function changeAccounts(context: Context, argv: readonly string[], input?: string): void {
  for (const name of ['passwd', 'shadow', 'group', 'gshadow']) context.host.beforeChange(`/etc/${name}`);
  runOrFail(argv, { input });
}

export function checkHash(hash: string): string {
  if (/[:\r\n\0]/.test(hash)) throw new PinchError('a password hash cannot hold a colon or a line break');
  return hash;
}

export function setHash(context: Context, name: string, hash: string): void {
  changeAccounts(context, ['chpasswd', '--encrypted'], `${name}:${checkHash(hash)}\n`);
}

export function newSetting(method = '6', salt = randomBytes(12).toString('base64').replaceAll('+', '.')): string {
  return `$${method}$${salt}`;
}

/**
 * `setting` is an existing hash, or the start of one. Perl is part of every Debian, and calls the system's
 * own crypt(3), which knows every method that the system can have used.
 */
export function crypt(password: string, setting: string): string {
  const script = 'local $/; my ($setting, $password) = split /\\n/, <STDIN>, 2; print crypt($password, $setting)';
  const hash = runOrFail(['perl', '-e', script], { input: `${setting}\n${password}` });
  if (!hash.startsWith('$')) throw new PinchError('the system cannot hash a password with this method and salt');
  return hash;
}
