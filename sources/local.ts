// The sources of a masterless run. Folders are read as they are, and git is fetched when it is first needed.
import { join } from 'node:path';
import type { FileServer } from '../states/files/file-server.ts';
import { folderFiles } from '../states/files/folders.ts';
import { lazyFiles, stackedFiles } from '../states/files/layers.ts';
import { ObjectFolder } from '../states/files/objects.ts';
import { snapshotFiles } from '../states/files/snapshot.ts';
import { type Environment, writeRoot } from '../states/files/tree.ts';
import { createRegistry } from '../states/registry.ts';
import { pinnedEnvironment } from '../states/top/assign.ts';
import { str } from '../states/values/print.ts';
import { type Dict, deepCopy } from '../states/values/value.ts';
import { importPillarRemote, importStateRemotes } from './git/environments.ts';
import { stateRemotes } from './git/remotes.ts';
import { overlayEnvironments } from './overlay.ts';
import { PillarCompiler } from './pillar/compile.ts';
import { pillarHost, Renderer } from './pillar/renderer.ts';
import { pillarFolders, readPillarPlan } from './plan.ts';
import { backends, hiddenFiles, stateRoots } from './roots.ts';
import { readSourceSettings } from './settings.ts';

export interface LocalSources {
  readonly files: FileServer;
  /** Throws at the first error. With `onError` it goes on as Salt does, and lists the errors under `_errors`. */
  pillar(grains: Dict, pillarenv?: string, onError?: (message: string) => void): Dict;
  assignedStates(grains: Dict): Dict;
}

export function openLocalSources(opts: Dict, cacheDir: string): LocalSources {
  const settings = readSourceSettings(opts);
  const plan = readPillarPlan(settings);
  const idOf = (grains: Dict): string => str(opts.get('id') ?? grains.get('id') ?? '');

  function gitFiles(folder: string, importTrees: (objects: ObjectFolder) => Environment[]): FileServer {
    const objects = new ObjectFolder(join(cacheDir, 'git', folder));
    return snapshotFiles(objects, writeRoot(objects, overlayEnvironments(objects, importTrees(objects))));
  }

  let compiler: PillarCompiler | undefined;
  function pillars(): PillarCompiler {
    if (compiler) return compiler;
    const trees = [folderFiles(pillarFolders(settings, plan))];
    if (plan.remotes.length > 0) {
      trees.push(
        gitFiles('pillar', (objects) =>
          plan.remotes.flatMap((remote) => importPillarRemote(remote, objects, cacheDir)),
        ),
      );
    }
    compiler = new PillarCompiler(
      settings,
      plan,
      stackedFiles(trees),
      new Renderer(createRegistry, pillarHost(cacheDir)),
    );
    return compiler;
  }

  const servers = backends(settings).map((backend) =>
    backend === 'roots'
      ? folderFiles(stateRoots(settings), hiddenFiles(settings))
      : lazyFiles(() => gitFiles('states', (objects) => importStateRemotes(stateRemotes(settings), objects, cacheDir))),
  );
  const [only] = servers;

  return {
    files: only && servers.length === 1 ? only : lazyFiles(() => stackedFiles(servers)),
    pillar(grains, wanted, listener) {
      const saltenv = pinnedEnvironment(opts);
      const pillarenv = wanted ?? settings.pillarenv ?? (settings.pillarenv_from_saltenv ? saltenv : undefined);
      const id = idOf(grains);
      const own = new Map(opts).set('minion_id', id).set('pillarenv', pillarenv ?? null);
      const errors = new Set<string>();
      const onError = listener && ((message: string): void => void errors.add(message));
      const { data } = pillars().compile({ id, grains, opts: own, saltenv, pillarenv, onGrainRead() {}, onError });
      for (const message of errors) listener?.(message);
      return errors.size > 0 ? deepCopy(data).set('_errors', [...errors]) : deepCopy(data);
    },
    assignedStates(grains) {
      if (!plan.tops) return new Map();
      const { environment, applications } = pillars().node(plan.tops, idOf(grains));
      return new Map([[environment, [...applications]]]);
    },
  };
}
