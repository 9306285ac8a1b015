// Light enough for the long-running minion: nothing here imports the state engine.
import { join } from 'node:path';
import { readYamlMapping } from '../../states/config/load.ts';
import { merge } from '../../states/values/merge.ts';
import { unpackDict } from '../../states/values/pack.ts';
import { type Dict, deepCopy } from '../../states/values/value.ts';
import type { MinionConfig } from '../config.ts';
import { diskFault } from '../disk.ts';
import { type Answer, readGrainsCache } from './cache.ts';
import { coreGrains } from './core.ts';
import { readGivenGrains } from './given.ts';

/** Core, dynamic (as last fetched), the `grains` file, the config and the master's: each overrides those before it. */
export function collectGrains(
  config: MinionConfig,
  id: string,
  answers: readonly Answer[] = readGrainsCache(config.paths.cache).answers,
): Dict {
  const { grains: configured, grains_deep_merge: deep } = config.settings;
  const core = basicGrains(config, id);
  const stale = answers.filter((answer) => answer.stale).flatMap((answer) => [...unpackDict(answer.grains).keys()]);
  if (stale.length > 0) core.set('stale_grains', stale);
  const dynamic = answers.map((answer) => unpackDict(answer.grains));
  const given = readGivenGrains(config);
  const layers = [
    given.inherited,
    core,
    ...dynamic,
    readYamlMapping(grainsFile(config)),
    deepCopy(configured),
    given.grains,
  ];
  return deep ? layers.reduce((grains, layer) => merge(grains, layer)) : new Map(layers.flatMap((layer) => [...layer]));
}

/** What is known without any file, for a device whose grains cannot be read but that must still answer. */
export function basicGrains(config: MinionConfig, id: string): Dict {
  const grains = coreGrains().set('id', id);
  const fault = diskFault(config);
  if (fault) grains.set('disk_fault', fault);
  return grains.set('master', config.opts.get('master') ?? 'salt');
}

export function grainsFile(config: MinionConfig): string {
  return join(config.dir, 'grains');
}
