// The grains that the master gives the device: an operator's, a token's, and those that it looked up.
import { join } from 'node:path';
import { readRecord, writeRecord } from '../../states/system/record.ts';
import { unpackDict } from '../../states/values/pack.ts';
import type { Dict } from '../../states/values/value.ts';
import type { MinionConfig } from '../config.ts';

export function readGivenGrains(config: MinionConfig): Dict {
  return unpackDict(readPacked(config));
}

/** Returns whether they differ from before. */
export function storeGivenGrains(config: MinionConfig, grains: unknown): boolean {
  if (JSON.stringify(grains) === JSON.stringify(readPacked(config))) return false;
  writeRecord(fileOf(config), { grains });
  return true;
}

function readPacked(config: MinionConfig): unknown {
  return readRecord<{ grains: unknown }>(fileOf(config))?.grains ?? {};
}

function fileOf({ paths }: MinionConfig): string {
  return join(paths.data, 'given-grains.json');
}
