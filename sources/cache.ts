import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { readIfExists, writeAtomically } from '../states/system/atomic.ts';

const VERSION = 1;

/** A cache only saves work, so one that is damaged or of another version counts as empty. */
export function readCache<T>(file: string): T | undefined {
  const content = readIfExists(file);
  try {
    const { version, data } = JSON.parse(String(content));
    return version === VERSION ? data : undefined;
  } catch {
    return undefined;
  }
}

export function writeCache(file: string, data: unknown): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeAtomically(file, JSON.stringify({ version: VERSION, data }), { mode: 0o600 });
}

/** The entry of a map, which is computed when it is first asked for. */
export function remembered<K, V>(known: Map<K, V>, key: K, compute: () => V): V {
  if (!known.has(key)) known.set(key, compute());
  return known.get(key) as V;
}
