// Takes an immutable snapshot of all sources.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { PinchError } from '../states/errors.ts';
import { statTarget } from '../states/files/folders.ts';
import type { ObjectFolder } from '../states/files/objects.ts';
import { type Environment, writeRoot } from '../states/files/tree.ts';
import { gpgKeyDir } from '../states/render/gpg.ts';
import type { Dict } from '../states/values/value.ts';
import { readCache, writeCache } from './cache.ts';
import { importPillarRemote, importStateRemotes } from './git/environments.ts';
import { stateRemotes } from './git/remotes.ts';
import { overlayEnvironments } from './overlay.ts';
import { INVENTORY, pillarFolders, readPillarPlan } from './plan.ts';
import { backends, hiddenFiles, stateRoots } from './roots.ts';
import { FolderScanner } from './scan.ts';
import { guardFileRoots, realPaths, type Secret } from './secrecy.ts';
import { readSourceSettings, type SourceSettings } from './settings.ts';

export interface Stores {
  /** What accepted devices may fetch. */
  readonly states: ObjectFolder;
  /** What never leaves the master. */
  readonly pillar: ObjectFolder;
  /** For git mirrors and caches. */
  readonly workDir: string;
}

export interface Snapshot {
  /** The roots in the two stores. */
  readonly states: string;
  readonly pillar: string;
  /** The commit of each environment that comes from git. */
  readonly commits: Record<string, string>;
}

/** Fetches every git remote, and throws if one cannot be reached. When it returns, the snapshot is durable. */
export function takeSnapshot(opts: Dict, stores: Stores): Snapshot {
  const settings = readSourceSettings(opts);
  const plan = readPillarPlan(settings);
  mkdirSync(stores.workDir, { recursive: true, mode: 0o700 });

  const folders = pillarFolders(settings, plan);
  refuseVanished([...folders.values()].flat(), join(stores.workDir, 'pillar-folders.json'));
  const secrets = [...folders].flatMap(([name, paths]) =>
    secretsAt(paths, name.startsWith(INVENTORY) ? 'the inventory folder' : 'the pillar folder'),
  );
  const pillarScanner = new FolderScanner(stores.pillar, join(stores.workDir, 'pillar-files.json'), {
    follows(link, target) {
      secrets.push({ path: target, what: `the pillar or inventory behind the link ${link}` });
      return true;
    },
  });
  const pillarTrees = [
    ...plan.remotes.flatMap((remote) => importPillarRemote(remote, stores.pillar, stores.workDir)),
    ...pillarScanner.scan(folders),
  ];

  const stateTrees = backends(settings).flatMap((backend) =>
    backend === 'roots'
      ? scanFileRoots(settings, stores, [...secrets, ...secretsAt(ownFolders(opts, stores), "the master's folder")])
      : importStateRemotes(stateRemotes(settings), stores.states, stores.workDir, {
          folders: secrets,
          remotes: plan.remotes,
        }),
  );
  return {
    states: finish(stores.states, stateTrees),
    pillar: finish(stores.pillar, pillarTrees),
    // The first remote of an environment names its commit.
    commits: Object.fromEntries(stateTrees.flatMap(({ name, commit }) => (commit ? [[name, commit]] : [])).reverse()),
  };
}

/** A folder that never existed is empty, as in Salt. One that has gone, with a disk perhaps, must not empty the pillar. */
function refuseVanished(folders: readonly string[], cacheFile: string): void {
  const before = readCache<string[]>(cacheFile) ?? [];
  const existing = folders.filter((folder) => statTarget(folder));
  const gone = before.find((folder) => folders.includes(folder) && !existing.includes(folder));
  if (gone !== undefined) {
    throw new PinchError(`the pillar or inventory folder ${gone} has gone; restore it, or take it out of the config`);
  }
  if (String(existing) !== String(before)) writeCache(cacheFile, existing);
}

function secretsAt(paths: readonly string[], kind: string): Secret[] {
  return realPaths(paths).map((path) => ({ path, what: `${kind} ${path}` }));
}

function ownFolders(opts: Dict, stores: Stores): string[] {
  return [stores.pillar.dir, stores.states.dir, stores.workDir, gpgKeyDir(opts)];
}

function scanFileRoots(settings: SourceSettings, stores: Stores, secrets: readonly Secret[]): Environment[] {
  const roots = stateRoots(settings);
  const follows = guardFileRoots([...roots.values()].flat(), settings.fileserver_link_targets, secrets);
  const rules = { follows, hidden: hiddenFiles(settings) };
  return new FolderScanner(stores.states, join(stores.workDir, 'state-files.json'), rules).scan(roots);
}

function finish(objects: ObjectFolder, trees: readonly Environment[]): string {
  const root = writeRoot(objects, overlayEnvironments(objects, trees));
  objects.sync();
  return root;
}
