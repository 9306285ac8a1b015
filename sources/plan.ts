// The sources of pillar and of assigned states that the config names, and the names of their trees.
import { PinchError } from '../states/errors.ts';
import { statTarget } from '../states/files/folders.ts';
import { type PillarRemote, pillarRemotes } from './git/remotes.ts';
import { type ReclassOptions, readReclassOptions } from './reclass/options.ts';
import { dynamicRoots, listedRoots, type Roots } from './roots.ts';
import type { SourceSettings } from './settings.ts';

export type ExternalPillar = { readonly git: readonly PillarRemote[] } | { readonly reclass: ReclassOptions };

export interface PillarPlan {
  /** In the order of merging. */
  readonly external: readonly ExternalPillar[];
  /** The inventory whose applications are states. */
  readonly tops?: ReclassOptions;
  readonly remotes: readonly PillarRemote[];
  readonly inventories: readonly ReclassOptions[];
}

/** A tree's name is one of these, and then an environment or a folder. */
export const LISTED_PILLAR = 'pillar:';
export const DYNAMIC_PILLAR = 'dynamic-pillar:';
export const INVENTORY = 'inventory:';

export function readPillarPlan(settings: SourceSettings): PillarPlan {
  const external = settings.ext_pillar
    .flatMap((entry) => [...entry])
    .map(([kind, options]): ExternalPillar => {
      if (kind === 'git') return { git: pillarRemotes(options, settings) };
      if (kind === 'reclass')
        return { reclass: readReclassOptions(options, 'ext_pillar: reclass', settings.file_roots.get('base')?.[0]) };
      throw new PinchError(`ext_pillar: '${kind}' is not supported; the sources are git and reclass`);
    });
  let tops: ReclassOptions | undefined;
  for (const [kind, options] of settings.master_tops) {
    if (kind !== 'reclass') throw new PinchError(`master_tops: '${kind}' is not supported; the only source is reclass`);
    tops = readReclassOptions(options, 'master_tops: reclass');
  }
  if (settings.inventory !== undefined && settings.inventory !== null) {
    if (tops || external.some((each) => 'reclass' in each)) {
      throw new PinchError("'inventory' stands for reclass in both master_tops and ext_pillar; use one way, not both");
    }
    tops = readReclassOptions(settings.inventory, 'inventory');
    external.push({ reclass: tops });
  }
  return {
    external,
    tops,
    remotes: external.flatMap((each) => ('git' in each ? each.git : [])),
    inventories: [...(tops ? [tops] : []), ...external.flatMap((each) => ('reclass' in each ? [each.reclass] : []))],
  };
}

/** The folders behind every tree that is not from git. */
export function pillarFolders(settings: SourceSettings, plan: PillarPlan): Roots {
  const trees: Roots = new Map();
  for (const [name, folders] of listedRoots(settings.pillar_roots)) trees.set(LISTED_PILLAR + name, folders);
  for (const [name, folders] of dynamicRoots(settings.pillar_roots)) trees.set(DYNAMIC_PILLAR + name, folders);
  for (const { nodes_uri: nodes, classes_uri: classes } of plan.inventories) {
    // Git keeps no empty folder, so a young inventory may lack one of the two.
    if (!statTarget(nodes) && !statTarget(classes)) throw new PinchError(`the inventory has no folder ${nodes}`);
    for (const folder of [nodes, classes]) trees.set(INVENTORY + folder, [folder]);
  }
  return trees;
}
