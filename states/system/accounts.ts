// Users and groups by name and by number.
import { readFileSync, statSync } from 'node:fs';
import { PinchError } from '../errors.ts';
import { run, which } from './command.ts';

export interface User {
  readonly name: string;
  readonly uid: number;
  readonly gid: number;
  readonly gecos: string;
  readonly home: string;
  readonly shell: string;
}

export interface Group {
  readonly name: string;
  readonly gid: number;
  readonly members: readonly string[];
}

/** One of the account files. It is read again only after it changed. */
class Database<Entry> {
  private version = '';
  private entries: Entry[] = [];
  private index = new Map<string | number, Entry | undefined>();

  constructor(
    private readonly name: string,
    private readonly parse: (fields: readonly string[]) => Entry,
  ) {}

  all(): readonly Entry[] {
    const path = `/etc/${this.name}`;
    const { ino, size, ctimeMs } = statSync(path);
    const version = `${ino} ${size} ${ctimeMs}`;
    if (version === this.version) return this.entries;
    [this.version, this.entries, this.index] = [version, [], new Map()];
    for (const line of readFileSync(path, 'utf8').split('\n')) {
      const fields = line.split(':');
      if (fields.length < 4 || /^[#+-]/.test(line)) continue;
      const entry = this.parse(fields);
      this.entries.push(entry);
      for (const key of [fields[0] ?? '', Number(fields[2])]) if (!this.index.has(key)) this.index.set(key, entry);
    }
    return this.entries;
  }

  find(key: string | number): Entry | undefined {
    this.all();
    if (!this.index.has(key)) this.index.set(key, this.askNameService(key));
    return this.index.get(key);
  }

  /** Accounts from LDAP and the like are in no file. */
  private askNameService(key: string | number): Entry | undefined {
    if (key === '' || !which('getent')) return undefined;
    const { status, stdout } = run(['getent', this.name, '--', String(key)]);
    const fields = stdout.trimEnd().split(':');
    return status === 0 && fields[typeof key === 'string' ? 0 : 2] === String(key) ? this.parse(fields) : undefined;
  }
}

const users = new Database<User>('passwd', ([name = '', , uid, gid, gecos = '', home = '', shell = '']) => ({
  name,
  uid: Number(uid),
  gid: Number(gid),
  gecos,
  home,
  shell,
}));

const groups = new Database<Group>('group', ([name = '', , gid, members = '']) => ({
  name,
  gid: Number(gid),
  members: members.split(',').filter(Boolean),
}));

/** By name if given text, by ID if given a number. */
export function findUser(key: string | number): User | undefined {
  return users.find(key);
}

export function findGroup(key: string | number): Group | undefined {
  return groups.find(key);
}

/** Those in /etc/passwd. */
export function allUsers(): readonly User[] {
  return users.all();
}

/** Those in /etc/group. */
export function allGroups(): readonly Group[] {
  return groups.all();
}

export function requireUser(key: string | number): User {
  const user = findUser(key);
  if (!user) throw new PinchError(`there is no user '${key}'`);
  return user;
}

export function requireGroup(key: string | number): Group {
  const group = findGroup(key);
  if (!group) throw new PinchError(`there is no group '${key}'`);
  return group;
}
