// The owner and mode that a state asks for, against those that a path has.
import type { Stats } from 'node:fs';
import { dirname } from 'node:path';
import type { Context } from '../../context.ts';
import { PinchError } from '../../errors.ts';
import { findGroup, findUser, requireGroup, requireUser } from '../../system/accounts.ts';
import type { Attributes } from '../../system/atomic.ts';
import { makeFolders, setAttributes } from '../../system/entries.ts';
import { inspect } from '../../system/paths.ts';
import type { Dict } from '../../values/value.ts';

type Account = string | number;

export interface Owner {
  readonly user?: Account;
  readonly owner?: Account;
  readonly group?: Account;
}

/** The names as the state gave them, for its report, beside their numbers. */
export interface Ownership extends Owner, Attributes {}

/** Stands for an account that an earlier state of a dry run may be about to create. */
const FUTURE_ID = -2;

export function ownershipOf(context: Context, { owner, user = owner, group }: Owner, mode?: number): Ownership {
  const uid = idOf(user, (name) => (context.test ? findUser(name) : requireUser(name))?.uid);
  const gid = idOf(group, (name) => (context.test ? findGroup(name) : requireGroup(name))?.gid);
  return { user, group, uid, gid, mode };
}

function idOf(account: Account | undefined, lookUp: (name: string) => number | undefined): number | undefined {
  if (account === '') return undefined;
  return typeof account === 'string' ? (lookUp(account) ?? FUTURE_ID) : account;
}

/** For what is new and never ownerless: the user defaults to ours, and the group to that user's own. */
export function withDefaultOwner({ owner, user = owner ?? userName(ownAttributes().uid), group }: Owner): Owner {
  const gid = findUser(user)?.gid;
  return { user, group: group ?? (gid === undefined ? undefined : groupName(gid)) };
}

export function ownAttributes(mode = 0o600): Required<Attributes> {
  return { uid: process.geteuid?.() ?? 0, gid: process.getegid?.() ?? 0, mode };
}

export function attributesOf({ uid, gid, mode }: Stats): Required<Attributes> {
  return { uid, gid, mode: mode & 0o7777 };
}

export function userName(uid: number): Account {
  return findUser(uid)?.name ?? uid;
}

export function groupName(gid: number): Account {
  return findGroup(gid)?.name ?? gid;
}

export function printMode(mode: number): string {
  return (mode & 0o7777).toString(8).padStart(4, '0');
}

/** What has to change, as Salt reports it. A link has no mode. */
export function ownershipChanges(wanted: Ownership, found: Stats | Required<Attributes>): Dict {
  const changes: Dict = new Map();
  if (wanted.uid !== undefined && wanted.uid !== found.uid) changes.set('user', wanted.user ?? wanted.uid);
  if (wanted.gid !== undefined && wanted.gid !== found.gid) changes.set('group', wanted.group ?? wanted.gid);
  const isLink = 'isSymbolicLink' in found && found.isSymbolicLink();
  if (wanted.mode !== undefined && !isLink && wanted.mode !== (found.mode & 0o7777)) {
    changes.set('mode', printMode(wanted.mode));
  }
  return changes;
}

/** FAT accepts a new mode and forgets it, which must not pass for a change on every run. */
export function enforceOwnership(context: Context, path: string, wanted: Ownership): void {
  setAttributes(context, path, wanted);
  const found = inspect(path);
  for (const key of found ? ownershipChanges(wanted, found).keys() : []) {
    throw new PinchError(`the file system does not keep the ${key} of ${path}`);
  }
}

/** The mode of a folder that is made for a file: whoever may use the file may enter. */
export function folderModeFor(mode: number | undefined): number | undefined {
  if (mode === undefined) return undefined;
  return [0, 3, 6].reduce((result, shift) => ((mode >> shift) & 7 ? result | (1 << shift) : result), mode & 0o777);
}

export function ensureParent(context: Context, path: string, makedirs: boolean, attributes: Attributes = {}): void {
  const parent = dirname(path);
  if (makedirs) makeFolders(context, parent, attributes);
  else if (!inspect(parent)?.isDirectory()) {
    throw new PinchError(`the directory ${parent} does not exist; 'makedirs: True' would create it`);
  }
}
