import type { Context } from '../../../context.ts';
import { defineFunction, defineState, type Module, type Plan } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { type ArgsOf, defaulted, listOf, optional, required, text } from '../../../params.ts';
import { findUser } from '../../../system/accounts.ts';
import { readLines, replaceLines, toLines } from '../../../system/lines.ts';
import { type Dict, dict } from '../../../values/value.ts';
import { readSource, treeSources } from '../../files/source.ts';
import { oneLine } from '../kinds.ts';
import { planAction } from '../plan.ts';
import { fingerprintHashType, fingerprintOf, KeyFile, planForUser, typeOfKey } from './key-file.ts';

interface AuthorizedKey {
  readonly options: string;
  readonly type: string;
  readonly key: string;
  readonly comment: string;
}

/** Up to the first blank that is outside quotes. */
const FIELD = /(?:"(?:\\.|[^"\\])*"|[^\s"])+/g;
const OPTION = /(?:"(?:\\.|[^"\\])*"|[^,"])+/g;

/** Reads `[[options] type] key [comment]`. Nothing for a comment, or a line without a key. */
export function parseKey(line: string): AuthorizedKey | undefined {
  if (line.trimStart().startsWith('#')) return undefined;
  const before: string[] = [];
  for (const { 0: field, index = 0 } of line.matchAll(FIELD)) {
    const type = typeOfKey(field);
    if (type)
      return { options: before.at(-2) ?? '', type, key: field, comment: line.slice(index + field.length).trim() };
    if (before.push(field) > 2) break;
  }
  return undefined;
}

function formatKey({ options, type, key, comment }: AuthorizedKey): string {
  return [options, type, key, comment].filter(Boolean).join(' ');
}

const params = {
  name: required(text, 'The key, alone or as a whole line. With `source`, only a label.'),
  user: required(text, 'The user.'),
  enc: optional(text, 'Not needed: the type is read from the key.'),
  comment: defaulted(oneLine, '', 'The comment, for a key that brings none.'),
  source: optional(text, 'A file of keys.'),
  options: defaulted(listOf(oneLine), [], "sshd's options, for a key that brings none."),
  config: defaulted(text, '.ssh/authorized_keys', 'The file, from the home folder. It may use %h and %u.'),
  fingerprint_hash_type: fingerprintHashType,
};

type Args = ArgsOf<typeof params>;

function keysOf({ source, options, comment }: Args, context: Context, given: readonly string[]): AuthorizedKey[] {
  const lines = source
    ? toLines(readSource(context, { source, hashOptional: true }).toString())
    : given.flatMap((each) => toLines(each));
  const keys = lines.flatMap((line, index) => {
    if (/^\s*(#|$)/.test(line)) return [];
    const key = parseKey(line);
    // The line is not shown, as it may be a private key.
    if (!key)
      throw new PinchError('this is not a public SSH key', source ? { file: source, line: index + 1 } : undefined);
    return {
      ...key,
      options: key.options || options.join(','),
      comment: key.comment || (source ? '' : comment.trim()),
    };
  });
  return [...new Map(keys.map((key) => [key.key, key])).values()];
}

function planKeys(
  args: Args,
  context: Context,
  wanted: readonly AuthorizedKey[],
  isUnwanted: (key: string) => boolean,
  label?: string,
): Plan {
  const file = new KeyFile(args.user, args.config);
  const changes: Dict = new Map();
  const write = file.plan(context, (before) => {
    const parsed = new Map(before.map((line) => [line, parseKey(line)]));
    const listed = new Map([...parsed.values()].flatMap((entry) => (entry ? [[entry.key, entry] as const] : [])));
    const unwanted = new Set([...listed.keys()].filter(isUnwanted));
    for (const key of unwanted) changes.set(label ?? key, 'Removed');
    let lines = before.filter((line) => !unwanted.has(parsed.get(line)?.key ?? ''));
    for (const entry of wanted) {
      const old = listed.get(entry.key);
      if (old && formatKey(old) === formatKey(entry)) continue;
      changes.set(label ?? entry.key, old ? 'Updated' : 'New');
      lines = replaceLines(lines, (line) => parsed.get(line)?.key === entry.key, [formatKey(entry)]);
    }
    return lines;
  });
  return planAction(file.path, 'up to date', changes, write);
}

export const authorizedKeys: Module = {
  states: [
    defineState({
      name: 'ssh_auth.present',
      doc: "Lets a public key log in as a user. A link that leads out of the user's own files is refused.",
      params,
      sources: treeSources,
      check(args, context) {
        const keys = keysOf(args, context, [args.name]);
        if (keys.length === 0) throw new PinchError(`${args.source ?? "'name'"} holds no key`);
        return planForUser(context, args.user, () =>
          planKeys(args, context, keys, () => false, args.source && args.name),
        );
      },
    }),
    defineState({
      name: 'ssh_auth.absent',
      doc: "Removes a public key from a user's authorized keys.",
      params,
      sources: treeSources,
      check(args, context) {
        if (!findUser(args.user)) return { comment: `There is no user ${args.user}` };
        const keys = keysOf(args, context, [args.name]).map(({ key }) => key);
        return planKeys(args, context, [], (key) => keys.includes(key), args.source && args.name);
      },
    }),
    defineState({
      name: 'ssh_auth.manage',
      doc: 'Gives a user exactly these authorized keys.',
      params: { ...params, name: required(text, 'A label.'), ssh_keys: required(listOf(text), 'The keys.') },
      sources: treeSources,
      check(args, context) {
        const keys = keysOf({ ...args, source: undefined }, context, args.ssh_keys).concat(keysOf(args, context, []));
        const isUnwanted = (key: string): boolean => !keys.some((each) => each.key === key);
        return planForUser(context, args.user, () => planKeys(args, context, keys, isUnwanted));
      },
    }),
  ],
  functions: [
    defineFunction({
      name: 'ssh.auth_keys',
      doc: "A user's authorized keys.",
      params: { user: params.user, config: params.config, fingerprint_hash_type: fingerprintHashType },
      run({ user, config, fingerprint_hash_type }) {
        const keys = readLines(new KeyFile(user, config).path).flatMap((line) => parseKey(line) ?? []);
        const describe = ({ type, comment, options, key }: AuthorizedKey): Dict =>
          dict({
            enc: type,
            comment,
            options: [...(options.match(OPTION) ?? [])],
            fingerprint: fingerprintOf(key, fingerprint_hash_type),
          });
        return new Map(keys.map((entry) => [entry.key, describe(entry)]));
      },
    }),
  ],
};
