// The kinds of argument that file states share.
import { homedir } from 'node:os';
import { PinchError } from '../../errors.ts';
import { defaulted, flag, type Kind, listOf, oneOf, optional, type Param, required, text } from '../../params.ts';
import { findUser } from '../../system/accounts.ts';
import { str } from '../../values/print.ts';
import { truthy } from '../../values/value.ts';

export function expandHome(path: string): string {
  return path.replace(/^~([^/]*)/, (tilde, user: string) => (user ? (findUser(user)?.home ?? tilde) : homedir()));
}

export const anyPath: Kind<string> = {
  name: 'a path',
  read(value) {
    const path = text.read(value);
    return path === undefined || path.includes('\0') ? undefined : expandHome(path);
  },
};

/** Without a final slash, which would make a link at its end stand for the link's target. */
export const absolutePath: Kind<string> = {
  name: 'an absolute path',
  read(value) {
    const path = anyPath.read(value);
    return path?.startsWith('/') ? path.replace(/\/{2,}/g, '/').replace(/(.)\/$/, '$1') : undefined;
  },
};

/** The digits are octal however YAML read them: `644`, `0644` and `'0o644'` are the same. */
export const fileMode: Kind<number> = {
  name: 'an octal mode such as 644',
  read(value) {
    const digits = /^['"]?(?:0o)?0*([0-7]{1,4})['"]?$/.exec(str(value))?.[1];
    return digits === undefined ? undefined : Number.parseInt(digits, 8);
  },
};

export const modeOrKeep: Kind<number | 'keep'> = {
  name: `${fileMode.name}, or keep`,
  read: (value) => (str(value).toLowerCase() === 'keep' ? 'keep' : fileMode.read(value)),
};

export const account: Kind<string | number> = {
  name: 'a name or an ID',
  read: (value) => (typeof value === 'number' ? value : text.read(value)),
};

/** Trees turn an argument off with `False`, `''` or `[]`, whatever its kind. */
export function orOff<T>(kind: Kind<T>, off: T): Kind<T> {
  return { name: kind.name, read: (value) => (truthy(value) ? kind.read(value) : off) };
}

export const textOrOff = orOff(text, '');

/** `k` and `KiB` are 1024; `kB` is 1000. */
export const byteSize: Kind<number> = {
  name: 'a size such as 500, 10k or 2GB',
  read(value) {
    const [, amount, prefix = '', unit] = /^(\d+(?:\.\d+)?) ?([kmgt])?(i?b)?$/.exec(str(value).toLowerCase()) ?? [];
    const power = prefix === '' ? 0 : 'kmgt'.indexOf(prefix) + 1;
    return amount === undefined ? undefined : Math.floor(Number(amount) * (unit === 'b' ? 1000 : 1024) ** power);
  },
};

export function oneOfAnyCase<const T extends string>(...choices: T[]): Kind<T> {
  const { name, read } = oneOf(...choices);
  return { name, read: (value) => read(str(value).toLowerCase()) };
}

export function pathParam(doc: string): Param<string> {
  return required(absolutePath, doc);
}

export const ownerParams = {
  user: optional(account, 'The owner.'),
  owner: optional(account, 'An older name for `user`.'),
  group: optional(account, 'The group.'),
};

export const makedirs = defaulted(flag, false, 'Creates missing parent directories.');
export const showChanges = defaulted(flag, true, 'Reports a diff. Turn it off for secrets.');
export const backupSuffix = defaulted(textOrOff, '.bak', 'The old content is kept under the name plus this suffix.');

export function patternsParam(doc: string): Param<string[] | undefined> {
  return optional(orOff(listOf(text), []), `${doc} Each is a glob, or a regular expression after \`E@\`.`);
}

export const filePath = required(anyPath, 'The file.');

/** Refuses a call that gives more than one of these arguments. */
export function atMostOne(given: Readonly<Record<string, unknown>>): void {
  const names = Object.keys(given).filter((name) => given[name] !== undefined && given[name] !== false);
  if (names.length > 1) throw new PinchError(`'${names.join("' and '")}' cannot be used together`);
}
