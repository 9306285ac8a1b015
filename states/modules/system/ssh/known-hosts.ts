import { createHash, createHmac, randomBytes } from 'node:crypto';
import type { Context } from '../../../context.ts';
import { defineState, type Module, type Outcome, type Plan } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { type ArgsOf, defaulted, flag, integer, optional, required, text } from '../../../params.ts';
import { findUser } from '../../../system/accounts.ts';
import { run } from '../../../system/command.ts';
import { readLines, toLines, words } from '../../../system/lines.ts';
import { type Dict, dict } from '../../../values/value.ts';
import { word } from '../kinds.ts';
import { planAction } from '../plan.ts';
import { fingerprintHashType, fingerprintOf, KeyFile, planForUser, typeOfKey } from './key-file.ts';

interface HostKey {
  readonly hosts: string;
  readonly type: string;
  readonly key: string;
}

/** Nothing for a comment, or for a line with a marker such as `@revoked`, which is never touched. */
function parseHostKey(line: string): HostKey | undefined {
  const [hosts = '', type = '', key] = words(line);
  return key === undefined || /^[#@]/.test(hosts) ? undefined : { hosts, type, key };
}

function hashHost(host: string, salt: Buffer): string {
  return `|1|${salt.toString('base64')}|${createHmac('sha1', salt).update(host).digest('base64')}`;
}

function isHost(pattern: string, host: string): boolean {
  if (!pattern.startsWith('|1|')) return pattern.toLowerCase() === host;
  return pattern === hashHost(host, Buffer.from(pattern.split('|')[2] ?? '', 'base64'));
}

function isFor({ hosts }: HostKey, host: string): boolean {
  return hosts.split(',').some((pattern) => isHost(pattern, host));
}

/** Other hosts that share a line keep it. */
function withoutHost(lines: readonly string[], host: string, isAffected: (entry: HostKey) => boolean): string[] {
  return lines.flatMap((line) => {
    const entry = parseHostKey(line);
    if (!entry || !isFor(entry, host) || !isAffected(entry)) return line;
    const others = entry.hosts.split(',').filter((pattern) => !isHost(pattern, host));
    return others.length > 0 ? line.replace(entry.hosts, () => others.join(',')) : [];
  });
}

const place = {
  name: required(word, 'The host.'),
  user: optional(text, "The user. Without one, the system's file is meant."),
  port: defaulted(integer, 22, "The host's SSH port."),
  config: optional(text, 'The file: .ssh/known_hosts or /etc/ssh/ssh_known_hosts unless given.'),
};

const params = {
  ...place,
  fingerprint: optional(text, 'The fingerprint that the scanned key must have: `SHA256:…`, or hexadecimal.'),
  key: optional(word, 'The key itself, so that the host is not scanned.'),
  enc: optional(word, 'The type of key, such as ssh-ed25519.'),
  hash_known_hosts: defaulted(flag, true, "Stores a hash of the host's name."),
  timeout: defaulted(integer, 5, 'The seconds to wait for the host.'),
  fingerprint_hash_type: fingerprintHashType,
};

type Args = ArgsOf<typeof params>;

function lookUp({ name, user, port, config }: ArgsOf<typeof place>): { file: KeyFile; host: string; known: HostKey[] } {
  const file = new KeyFile(user, config ?? (user === undefined ? '/etc/ssh/ssh_known_hosts' : '.ssh/known_hosts'));
  const host = (port === 22 ? name : `[${name}]:${port}`).toLowerCase();
  const entries = readLines(file.path).flatMap((line) => parseHostKey(line) ?? []);
  return { file, host, known: entries.filter((entry) => isFor(entry, host)) };
}

function describe(entries: readonly HostKey[], hashType = 'sha256'): Dict[] | null {
  if (entries.length === 0) return null;
  return entries.map(({ hosts, type, key }) =>
    dict({ hostname: hosts, enc: type, key, fingerprint: fingerprintOf(key, hashType) }),
  );
}

function isWanted({ key, fingerprint, enc, fingerprint_hash_type }: Args, entry: HostKey): boolean {
  if (key !== undefined) return entry.key === key;
  if (fingerprint === undefined) return enc === undefined || entry.type.includes(enc);
  const openSsh = `SHA256:${createHash('sha256').update(entry.key, 'base64').digest('base64').replace(/=+$/, '')}`;
  const hexadecimal = fingerprint.toLowerCase().replace(/^md5:/, '');
  return (
    fingerprint === openSsh ||
    ['md5', fingerprint_hash_type].some((type) => fingerprintOf(entry.key, type) === hexadecimal)
  );
}

/** With a fingerprint, only the key that has it is trusted. */
function obtainKeys(args: Args): HostKey[] {
  const { name, key, port, enc, timeout } = args;
  if (key !== undefined) return [{ hosts: name, type: typeOfKey(key) ?? '', key }];
  const argv = ['ssh-keyscan', '-p', String(port), '-T', String(timeout), ...(enc ? ['-t', enc] : []), name];
  const offered = toLines(run(argv).stdout).flatMap((line) => parseHostKey(line) ?? []);
  if (offered.length === 0) throw new PinchError(`${name} offered no SSH key on port ${port}`);
  const wanted = offered.filter((entry) => isWanted(args, entry));
  if (wanted.length === 0) throw new PinchError(`no key that ${name} offered has the given fingerprint`);
  return wanted;
}

function planPresent(args: Args, context: Context): Plan {
  const { file, host, known } = lookUp(args);
  if (known.some((entry) => isWanted(args, entry))) return { comment: `${host} is already in ${file.path}` };
  const old = describe(known, args.fingerprint_hash_type);
  const apply = (): Outcome => {
    const hosts = (): string => (args.hash_known_hosts ? hashHost(host, randomBytes(20)) : host);
    const added = obtainKeys(args).map((entry) => ({ ...entry, hosts: hosts() }));
    const isReplaced = (entry: HostKey): boolean => added.some(({ type }) => type === entry.type);
    const newLines = added.map(({ hosts, type, key }) => `${hosts} ${type} ${key}`);
    file.plan(context, (lines) => [...withoutHost(lines, host, isReplaced), ...newLines])?.();
    return {
      comment: `${host} is now in ${file.path}`,
      changes: dict({ old, new: describe(added, args.fingerprint_hash_type) }),
    };
  };
  return {
    comment: `${host} would be added to ${file.path}`,
    changes: dict({ old, new: [dict({ hostname: host })] }),
    apply,
  };
}

export const knownHosts: Module = {
  states: [
    defineState({
      name: 'ssh_known_hosts.present',
      doc: "Records a host's public key. Without `key` or `fingerprint`, it trusts what the host first offers.",
      params,
      check(args, context) {
        if (args.key !== undefined && args.fingerprint !== undefined) {
          throw new PinchError("give either 'key' or 'fingerprint'");
        }
        if (args.key !== undefined && !typeOfKey(args.key)) throw new PinchError("'key' is not a public SSH key");
        return planForUser(context, args.user, () => planPresent(args, context));
      },
    }),
    defineState({
      name: 'ssh_known_hosts.absent',
      doc: "Forgets a host's public keys.",
      params: place,
      check(args, context) {
        if (args.user !== undefined && !findUser(args.user)) return { comment: `There is no user ${args.user}` };
        const { file, host, known } = lookUp(args);
        const write = file.plan(context, (lines) => withoutHost(lines, host, () => true));
        return planAction(host, `absent from ${file.path}`, dict({ old: describe(known), new: null }), write);
      },
    }),
  ],
};
