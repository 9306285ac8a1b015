// The synced `_grains` modules, and the last good answer of each dynamic source.
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PinchError } from '../../states/errors.ts';
import { writeAtomically } from '../../states/system/atomic.ts';
import type { Json } from '../../states/values/pack.ts';

const VERSION = 1;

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
  const file = join(cacheDir, 'grains.json');
  const { version = VERSION, modules = {}, answers = [] } = existsSync(file) ? parse(readFileSync(file, 'utf8')) : {};
  if (version > VERSION) throw new PinchError('it was written by a newer version of Pinch', { file });
  return { modules, answers };
}

export function writeGrainsCache(cacheDir: string, cache: GrainsCache): void {
  if (JSON.stringify(cache) === JSON.stringify(readGrainsCache(cacheDir))) return;
  mkdirSync(cacheDir, { recursive: true, mode: 0o700 });
  writeAtomically(join(cacheDir, 'grains.json'), JSON.stringify({ version: VERSION, ...cache }), { mode: 0o600 });
}

/** A damaged cache is as good as none: the sources are asked again before a run. */
function parse(text: string): Partial<GrainsCache & { version: number }> {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}
