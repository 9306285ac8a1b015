// Which branch or tag of a remote becomes which environment.
import { relative, resolve } from 'node:path';
import { PinchError } from '../../states/errors.ts';
import type { ObjectFolder } from '../../states/files/objects.ts';
import { isWithin } from '../../states/files/paths.ts';
import type { Environment } from '../../states/files/tree.ts';
import { globMatch } from '../../states/text/glob.ts';
import { regexMatch } from '../../states/text/regex.ts';
import { ANY_ENVIRONMENT } from '../roots.ts';
import { realPaths, type Secret } from '../secrecy.ts';
import { type Checkout, importCheckouts } from './import.ts';
import type { PillarRemote, Remote, StateRemote } from './remotes.ts';
import { type Refs, Repository } from './repository.ts';

/** What a publication must keep out of the state files. */
export interface Withheld {
  readonly folders: readonly Secret[];
  readonly remotes: readonly PillarRemote[];
}

function commitOf(refs: Refs, name: string): string | undefined {
  return refs.branches.get(name) ?? refs.tags.get(name);
}

/** `master`, or the default branch of a remote that has none. */
function mainBranch(refs: Refs): string | undefined {
  if (refs.branches.has('master')) return 'master';
  // A bare repository's HEAD often names a `master` that was never pushed.
  return refs.defaultBranch ?? (refs.branches.has('main') ? 'main' : undefined);
}

/** A list entry is a name, a glob or a regular expression. */
function isListed(list: readonly string[], name: string): boolean {
  return list.some((pattern) => {
    if (pattern === name || globMatch(pattern, name)) return true;
    try {
      return regexMatch(`(?:${pattern})\\Z`, name) !== null;
    } catch {
      // A glob such as `*-old` is no regular expression.
      return false;
    }
  });
}

function isServed({ whitelist, blacklist }: StateRemote, name: string): boolean {
  return (whitelist.length === 0 || isListed(whitelist, name)) && !isListed(blacklist, name);
}

/** The ref of each environment that the remote gives by itself. */
function ownEnvironments(remote: StateRemote, refs: Refs): Map<string, string> {
  const base = remote.base ?? mainBranch(refs);
  const names = [
    ...(remote.refTypes.includes('branch') ? refs.branches.keys() : []),
    ...(remote.refTypes.includes('tag') ? refs.tags.keys() : []),
  ].filter((name) => remote.refsAreEnvironments && name !== base && name !== 'base');
  const environments = new Map(names.map((name) => [name, name]));
  if (base !== undefined) environments.set('base', base);
  for (const [name, { ref }] of remote.saltenvs) if (ref !== undefined) environments.set(name, ref);
  return new Map([...environments].filter(([name]) => isServed(remote, name)));
}

/** The environments of all remotes: `base` and then the others by name, each in the order of the remotes. */
export function importStateRemotes(
  remotes: readonly StateRemote[],
  objects: ObjectFolder,
  workDir: string,
  withheld?: Withheld,
): Environment[] {
  const opened = remotes.map((remote) => {
    const repository = new Repository(remote, workDir);
    const refs = repository.listRefs();
    return { remote, repository, refs, own: ownEnvironments(remote, refs) };
  });
  const names = [...new Set(['base', ...opened.flatMap(({ own }) => [...own.keys()]).sort()])];
  const trees = opened.flatMap(({ remote, repository, refs, own }, index) => {
    const checkouts = names.flatMap((name): Checkout[] => {
      const candidates = isServed(remote, name) ? [remote.allSaltenvs ?? own.get(name), remote.fallback] : [];
      const ref = candidates.find(
        (each) => each !== undefined && (commitOf(refs, each) || /^[0-9a-f]{7,64}$/.test(each)),
      );
      if (ref === undefined) return [];
      const { root, mountpoint } = remote.saltenvs.get(name) ?? remote;
      const secrets = withheld ? secretsIn(remote, ref, refs, withheld) : [];
      return [{ name, ref, revision: commitOf(refs, ref) ?? ref, root, mountpoint, secrets }];
    });
    return importCheckouts(repository, checkouts, objects, `states-${index}`);
  });
  const lacking = remotes.find((remote) => remote.base !== undefined && isServed(remote, 'base'));
  if (lacking && !trees.some(({ name }) => name === 'base')) {
    throw new PinchError(`git remote ${lacking.label} has no branch '${lacking.base}', which is set as its base`);
  }
  return trees.sort((a, b) => names.indexOf(a.name) - names.indexOf(b.name));
}

/** The same for every spelling of one repository's address. For a local one, it is the real path. */
function identity({ url }: Remote): string {
  const bare = url.replace(/\/*(\.git)?\/*$/, '');
  const isLocal = url.startsWith('file://') || !/^[^/]*:/.test(url);
  if (!isLocal)
    return bare
      .replace(/^\w+:\/\/|[^/@]*@/g, '')
      .replace(/:(\d+\/)?\/?/, '/')
      .toLowerCase();
  const path = resolve(bare.replace('file://', ''));
  return realPaths([`${path}.git`, path]).at(-1) ?? path;
}

/** Pillar that is committed beside the states: as git pillar, or as a folder in a local remote's work tree. */
function secretsIn(remote: StateRemote, ref: string, refs: Refs, { folders, remotes }: Withheld): Secret[] {
  const place = identity(remote);
  const isPillarBranch = ({ branch }: PillarRemote): boolean =>
    [ANY_ENVIRONMENT, ref].includes(branch) || (branch === 'master' && ref === mainBranch(refs));
  return [
    ...folders
      .filter(({ path }) => isWithin(path, place))
      .map(({ path, what }) => ({ path: relative(place, path), what })),
    ...remotes
      .filter((each) => identity(each) === place && (each.root !== '' || isPillarBranch(each)))
      .map(({ root }) => ({ path: root, what: root === '' ? 'git pillar' : `the git pillar folder '${root}'` })),
  ];
}

export function gitPillarTree(remote: PillarRemote, ref: string): string {
  return `git:${remote.key}:${ref}`;
}

/** Stands for `master` or the default branch in `gitPillarTree`. Git allows no branch of this name. */
export const MAIN_BRANCH = 'HEAD';

/** Every branch and tag, because a device can be pinned to any of them later. */
export function importPillarRemote(remote: PillarRemote, objects: ObjectFolder, workDir: string): Environment[] {
  const repository = new Repository(remote, workDir);
  const refs = repository.listRefs();
  const main = mainBranch(refs);
  const wanted = remote.branch === ANY_ENVIRONMENT ? remote.allSaltenvs : remote.branch;
  if (wanted !== undefined && !commitOf(refs, wanted === 'master' ? (main ?? wanted) : wanted) && !remote.fallback) {
    throw new PinchError(`git pillar remote ${remote.label} has no branch or tag '${wanted}'`);
  }
  const { root, mountpoint } = remote;
  const checkouts = [...new Map([...refs.tags, ...refs.branches])].flatMap(([ref, revision]) =>
    (ref === main ? [ref, MAIN_BRANCH] : [ref]).map(
      (alias): Checkout => ({ name: gitPillarTree(remote, alias), ref, revision, root, mountpoint, secrets: [] }),
    ),
  );
  return importCheckouts(repository, checkouts, objects, `pillar-${remote.key}`);
}
