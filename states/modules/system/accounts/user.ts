import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Context } from '../../../context.ts';
import { defineState, type Module, type Outcome, type Plan } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { type ArgsOf, defaulted, flag, integer, listOf, optional, required, text } from '../../../params.ts';
import { findGroup, findUser, requireGroup, requireUser, type User } from '../../../system/accounts.ts';
import { makeFolders } from '../../../system/entries.ts';
import { resolveLinks } from '../../../system/paths.ts';
import { dict, type Value } from '../../../values/value.ts';
import { matching } from '../kinds.ts';
import { planSteps, type Step, settle } from '../plan.ts';
import { accountName, describeUser, GECOS_FIELDS, gecosOf, groupsOf, membershipsOf } from './info.ts';
import { changeAccounts, checkHash, crypt, newSetting, REDACTED, readShadow, setHash } from './shadow.ts';

const detail = matching('one line without commas or colons', /^[^,:\n]*$/);

const params = {
  name: required(accountName, 'The user.'),
  uid: optional(integer, 'The user ID.'),
  gid: optional(accountName, 'The primary group, by name or ID.'),
  usergroup: optional(flag, "Whether the primary group has the user's name."),
  groups: optional(listOf(accountName), 'The other groups, which must exist.'),
  optional_groups: defaulted(listOf(accountName), [], 'Groups to join if they exist.'),
  remove_groups: defaulted(flag, true, 'Leaves the groups that are not listed, if any are.'),
  home: optional(text, 'The home folder. An old one is not moved.'),
  createhome: defaulted(flag, true, 'Creates the home folder.'),
  password: optional(text, 'The password hash.'),
  hash_password: defaulted(flag, false, 'Takes `password` as plain text, and hashes it.'),
  enforce_password: defaulted(flag, true, 'False sets the password only while the user has none.'),
  empty_password: defaulted(flag, false, 'Lets the user log in without a password.'),
  password_lock: optional(flag, 'Locks or unlocks the password.'),
  shell: optional(text, 'The login shell.'),
  unique: defaulted(flag, true, 'False allows a user ID that is in use.'),
  system: defaulted(flag, false, "Takes a new user's ID from the system's range."),
  nologinit: defaulted(flag, false, 'Leaves a new user out of lastlog and faillog.'),
  fullname: optional(detail, 'The full name.'),
  roomnumber: optional(detail, 'The room number.'),
  workphone: optional(detail, 'The work phone.'),
  homephone: optional(detail, 'The home phone.'),
  other: optional(text, 'Other details.'),
  date: optional(integer, "The day of the password's last change, counted from 1970."),
  mindays: optional(integer, 'The fewest days between password changes.'),
  maxdays: optional(integer, 'The most days between password changes.'),
  inactdays: optional(integer, 'The days after a password expires until the account is locked.'),
  warndays: optional(integer, 'The days of warning before a password expires.'),
  expire: optional(integer, 'The day on which the account expires, counted from 1970; -1 for never.'),
  allow_uid_change: defaulted(flag, false, 'Allows an existing user to get another `uid`.'),
  allow_gid_change: defaulted(flag, false, 'Allows an existing user to get another `gid`.'),
};

type Args = ArgsOf<typeof params>;

/** The argument, its field in /etc/shadow, and its option of chage. */
const AGEING = [
  ['date', 'lstchg', '--lastday'],
  ['mindays', 'min', '--mindays'],
  ['maxdays', 'max', '--maxdays'],
  ['inactdays', 'inact', '--inactive'],
  ['warndays', 'warn', '--warndays'],
  ['expire', 'expire', '--expiredate'],
] as const;

function option(name: string, value: string | number | undefined): string[] {
  return value === undefined || value === '' ? [] : [name, String(value)];
}

function primaryGid({ name, gid, usergroup }: Args): number | undefined {
  const own = usergroup ? findGroup(name) : undefined;
  if (own || gid === undefined) return own?.gid;
  return /^\d+$/.test(gid) ? Number(gid) : requireGroup(gid).gid;
}

function listedGroups({ groups = [], optional_groups }: Args): string[] {
  const missing = groups.filter((group) => !findGroup(group));
  if (missing.length > 0) throw new PinchError(`there is no group ${missing.map((name) => `'${name}'`).join(' or ')}`);
  return [...new Set([...groups, ...optional_groups.filter((group) => findGroup(group))])];
}

function gecosLine(fields: readonly string[]): string {
  return fields.join(',').replace(/,+$/, '');
}

/** What the password field of /etc/shadow should hold, given what it holds. */
function wantedHash(args: Args, current: string): string {
  const { password, hash_password, enforce_password, empty_password, password_lock } = args;
  const unlocked = current.replace(/^!+/, '');
  const hasNone = current === '!' || current === '*' || current === '!*';
  let hash = current;
  if (empty_password) hash = '';
  else if (password && (enforce_password || hasNone)) {
    const isSame = hash_password && unlocked.startsWith('$') && crypt(password, unlocked) === unlocked;
    hash = isSame ? unlocked : hash_password ? crypt(password, newSetting()) : checkHash(password);
  }
  if (password_lock) return hash.startsWith('!') ? hash : `!${hash}`;
  // Unlocking a bare "!" would let anyone in.
  return password_lock === false && hash !== '!' ? hash.replace(/^!+(?=[^!])/, '') : hash;
}

function shadowSteps(args: Args, context: Context): Step[] {
  const ageing = AGEING.filter(
    ([argument]) => args[argument] !== undefined && !(argument === 'expire' && !args.expire),
  );
  const setsPassword = args.password || args.empty_password || args.password_lock !== undefined;
  if (!setsPassword && ageing.length === 0) return [];
  const shadow = readShadow(args.name);
  if (!shadow) throw new PinchError(`${args.name} is not in /etc/shadow`);
  const hash = wantedHash(args, shadow.passwd);
  const newHash = hash !== shadow.passwd;
  const steps: Step[] = newHash
    ? [{ key: 'passwd', value: hash && REDACTED, run: () => setHash(context, args.name, hash) }]
    : [];
  for (const [argument, field, chageOption] of ageing) {
    const value = args[argument] ?? -1;
    // Setting a password also sets the day of its last change.
    if (value === shadow[field] && !(newHash && field === 'lstchg')) continue;
    steps.push({
      key: field,
      value,
      run: () => changeAccounts(context, ['chage', chageOption, String(value), args.name]),
    });
  }
  return steps;
}

function planNewUser(args: Args, context: Context): Plan {
  const { name, uid, home, shell, createhome, usergroup } = args;
  const groups = listedGroups(args);
  const ownGroup = usergroup === false ? undefined : findGroup(name);
  const gid = primaryGid(args) ?? ownGroup?.gid;
  if (args.password && !args.hash_password) checkHash(args.password);
  const argv = [
    'useradd',
    createhome ? '--create-home' : '--no-create-home',
    ...option('--uid', uid),
    ...option('--gid', gid),
    ...(gid !== undefined || usergroup === undefined ? [] : [usergroup ? '--user-group' : '--no-user-group']),
    ...option('--groups', groups.join(',')),
    ...option('--home-dir', home),
    ...option('--shell', shell),
    ...option('--comment', gecosLine(GECOS_FIELDS.map((field) => args[field] ?? ''))),
    ...(args.unique || uid === undefined ? [] : ['--non-unique']),
    ...(args.system ? ['--system'] : []),
    ...(args.nologinit ? ['--no-log-init'] : []),
    name,
  ];
  const apply = (): Outcome => {
    changeAccounts(context, argv);
    const changes = describeUser(requireUser(name));
    if (!createhome) changes.set('home', '');
    for (const step of shadowSteps(args, context)) {
      step.run();
      changes.set(AGEING.find(([, field]) => field === step.key)?.[0] ?? 'password', step.value);
    }
    return { comment: `The user ${name} is created`, changes };
  };
  return {
    comment: `The user ${name} would be created`,
    changes: dict({ name, uid, gid, groups, home, shell }),
    apply,
  };
}

function planExistingUser(args: Args, context: Context, user: User): Plan {
  const { name, uid = user.uid } = args;
  const gid = primaryGid(args) ?? user.gid;
  const home = args.home || user.home;
  const shell = args.shell || user.shell;
  if (uid !== user.uid && !args.allow_uid_change) throw refusal(name, 'uid', user.uid, uid);
  if (gid !== user.gid && !args.allow_gid_change) throw refusal(name, 'gid', user.gid, gid);
  const usermod = (key: string, value: Value, ...options: string[]): Step => ({
    key,
    value,
    run: () => changeAccounts(context, ['usermod', ...options, name]),
  });
  const oldGecos = gecosOf(user);
  const gecos = GECOS_FIELDS.map((field, index) => args[field] ?? oldGecos[index] ?? '');
  const groups = wantedMemberships(args, gid);
  const primary = findGroup(gid)?.name ?? [];
  const createHome = (): void => {
    makeFolders(context, dirname(resolveLinks(home)));
    makeFolders(context, resolveLinks(home), { uid, gid, mode: 0o755 });
  };
  return planSteps(`The user ${name}`, 'up to date', [
    uid !== user.uid && usermod('uid', uid, '--uid', String(uid), ...(args.unique ? [] : ['--non-unique'])),
    gid !== user.gid && usermod('gid', gid, '--gid', String(gid)),
    groups && usermod('groups', [...new Set(groups.concat(primary))].sort(), '--groups', groups.join(',')),
    home !== user.home && usermod('home', home, '--home', home),
    args.createhome && !existsSync(home) && { key: 'home', value: home, run: createHome },
    shell !== user.shell && usermod('shell', shell, '--shell', shell),
    ...GECOS_FIELDS.map(
      (field, index) =>
        gecos[index] !== oldGecos[index] && usermod(field, gecos[index] ?? '', '--comment', gecosLine(gecos)),
    ),
    ...shadowSteps(args, context),
  ]);
}

function refusal(name: string, id: string, old: number, wanted: number): PinchError {
  return new PinchError(
    `${name} has the ${id} ${old}, not ${wanted}; 'allow_${id}_change: True' would change it, but not the owner of files outside the home`,
  );
}

/** Nothing if they are right. The primary group and the user's namesake need no listing. */
function wantedMemberships(args: Args, gid: number): string[] | undefined {
  const listed = listedGroups(args);
  const primary = findGroup(gid)?.name;
  const current = membershipsOf(args.name);
  const exact = args.remove_groups && (args.groups !== undefined || listed.length > 0);
  const kept = current.filter((group) => !exact || listed.includes(group) || group === primary || group === args.name);
  const added = listed.filter((group) => group !== primary && !current.includes(group));
  return kept.length === current.length && added.length === 0 ? undefined : [...kept, ...added];
}

export const users: Module = {
  states: [
    defineState({
      name: 'user.present',
      doc: 'Creates a user, or brings one up to date. What is not given is left as it is.',
      params,
      check(args, context) {
        const user = findUser(args.name);
        const plan = (): Plan => (user ? planExistingUser(args, context, user) : planNewUser(args, context));
        const named = [args.gid ?? [], args.groups ?? []].flat();
        const missing = named.filter((group) => !/^\d+$/.test(group) && !findGroup(group));
        if (!context.test || missing.length === 0) return plan();
        // In a real run, an earlier state may create them.
        return {
          comment: `The user ${args.name} would be set up, if these groups exist by then: ${missing.join(', ')}`,
          changes: dict({ groups: missing }),
          apply: () => settle(plan()),
        };
      },
    }),
    defineState({
      name: 'user.absent',
      doc: 'Removes a user.',
      params: {
        name: required(accountName, 'The user.'),
        purge: defaulted(flag, false, 'Deletes the home folder too.'),
        force: defaulted(flag, false, 'Removes a user who is logged in.'),
      },
      check({ name, purge, force }, context) {
        const user = findUser(name);
        if (!user) return { comment: `There is no user ${name}` };
        const apply = (): Outcome => {
          const groups = groupsOf(user);
          changeAccounts(context, ['userdel', ...(purge ? ['--remove'] : []), ...(force ? ['--force'] : []), name]);
          const removed = [...groups.filter((group) => !findGroup(group)).map((group) => `${group} group`), name];
          return { comment: `The user ${name} is removed`, changes: new Map(removed.map((key) => [key, 'removed'])) };
        };
        return { comment: `The user ${name} would be removed`, changes: dict({ [name]: 'removed' }), apply };
      },
    }),
  ],
};
