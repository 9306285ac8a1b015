// The synced `_grains` modules, and the last good answer of each dynamic source.
import { join } from 'node:path';
import { readUnlessDamaged, writeRecord } from '../../states/system/record.ts';
import type { Json } from '../../states/values/pack.ts';

const FILE = 'grains.json';

/** Source code by file name. */
export type GrainModules = Readonly<Record<string, string>>;

export interface Answer {
  /** A module's file name, or the `grains_url`. */
  readonly source: string;
  /** Packed. */
  readonly grains: Json;
  /** The source has failed since it gave this answer. */
  readonly stale: boolean;
}

export interface GrainsCache {
  readonly modules: GrainModules;
  readonly answers: readonly Answer[];
}

export function readGrainsCache(cacheDir: string): GrainsCache {
  // A damaged cache is as good as none: the sources are asked again before a run.
  const { modules = {}, answers = [] } = readUnlessDamaged<GrainsCache>(join(cacheDir, FILE)) ?? {};
  return { modules, answers };
}

export function writeGrainsCache(cacheDir: string, cache: GrainsCache): void {
  if (JSON.stringify(cache) !== JSON.stringify(readGrainsCache(cacheDir))) writeRecord(join(cacheDir, FILE), cache);
}
