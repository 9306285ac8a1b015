import { defineFunction, type Module } from '../../../declare.ts';
import { defaulted, oneOf, optional, required, text } from '../../../params.ts';
import {
  allGroups,
  allUsers,
  findGroup,
  findUser,
  type Group,
  requireUser,
  type User,
} from '../../../system/accounts.ts';
import { type Dict, dict } from '../../../values/value.ts';
import { matching } from '../kinds.ts';
import { crypt, newSetting, readShadow, setHash } from './shadow.ts';

export const accountName = matching('the name of a user or group', /^[^\s:,/\0+~-][^\s:,/\0]*$/);

export const GECOS_FIELDS = ['fullname', 'roomnumber', 'workphone', 'homephone', 'other'] as const;

export function gecosOf({ gecos }: User): string[] {
  const fields = gecos.split(',');
  return GECOS_FIELDS.map((name, index) => (name === 'other' ? fields.slice(index).join(',') : (fields[index] ?? '')));
}

/** The groups that list the user as a member. */
export function membershipsOf(name: string): string[] {
  return allGroups().flatMap((group) => (group.members.includes(name) ? group.name : []));
}

export function groupsOf({ name, gid }: User): string[] {
  const primary = findGroup(gid);
  return [...new Set([...(primary ? [primary.name] : []), ...membershipsOf(name)])].sort();
}

export function describeUser(user: User | undefined): Dict {
  if (!user) return dict();
  const { name, uid, gid, home, shell } = user;
  const gecos = Object.fromEntries(gecosOf(user).map((value, index) => [GECOS_FIELDS[index], value]));
  return dict({ gid, groups: groupsOf(user), home, name, passwd: 'x', shell, uid, ...gecos });
}

export function describeGroup(group: Group | undefined): Dict {
  return group ? dict({ name: group.name, passwd: 'x', gid: group.gid, members: [...group.members] }) : dict();
}

const METHODS = { sha512: '6', sha256: '5', md5: '1' } as const;
const user = { name: required(text, 'The user.') };

export const accountInfo: Module = {
  functions: [
    defineFunction({
      name: 'user.info',
      doc: "A user's IDs, groups, home, shell and personal details. Empty if there is no such user.",
      params: user,
      run: ({ name }) => describeUser(findUser(name)),
    }),
    defineFunction({
      name: 'user.getent',
      doc: '`user.info` of every local user.',
      params: {},
      run: () => allUsers().map(describeUser),
    }),
    defineFunction({
      name: 'user.list_users',
      doc: 'The names of the local users.',
      params: {},
      run: () =>
        allUsers()
          .map(({ name }) => name)
          .sort(),
    }),
    defineFunction({
      name: 'user.list_groups',
      doc: 'The groups of a user.',
      params: user,
      run({ name }) {
        const found = findUser(name);
        return found ? groupsOf(found) : [];
      },
    }),
    defineFunction({
      name: 'user.primary_group',
      doc: "The name of a user's primary group.",
      params: user,
      run: ({ name }) => findGroup(requireUser(name).gid)?.name ?? null,
    }),
    defineFunction({
      name: 'group.info',
      doc: "A group's ID and members. Empty if there is no such group.",
      params: { name: required(text, 'The group.') },
      run: ({ name }) => describeGroup(findGroup(name)),
    }),
    defineFunction({
      name: 'group.getent',
      doc: '`group.info` of every local group.',
      params: {},
      run: () => allGroups().map(describeGroup),
    }),
    defineFunction({
      name: 'shadow.info',
      doc: "A user's password hash and its ageing.",
      params: user,
      run({ name }) {
        const found = readShadow(name);
        const none = { name: '', passwd: '', lstchg: '', min: '', max: '', warn: '', inact: '', expire: '' };
        return dict(found ? { name, ...found } : none);
      },
    }),
    defineFunction({
      name: 'shadow.gen_password',
      doc: 'Hashes a password for `user.present`.',
      params: {
        password: required(text, 'The password.'),
        crypt_salt: optional(matching('letters, digits, dots and slashes', /^[\w./=$]+$/), 'Random unless given.'),
        algorithm: defaulted(oneOf('sha512', 'sha256', 'md5'), 'sha512', 'The method.'),
      },
      run: ({ password, crypt_salt, algorithm }) => crypt(password, newSetting(METHODS[algorithm], crypt_salt)),
    }),
    defineFunction({
      name: 'shadow.set_password',
      doc: "Sets a user's password hash.",
      params: { ...user, password: required(text, 'The hash.') },
      run({ name, password }, context) {
        setHash(context, requireUser(name).name, password);
        return true;
      },
    }),
  ],
};
