// The grains that the master gives the device: an operator's, a token's, and those that it looked up.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readRecord, readUnlessDamaged, writeRecord } from '../../states/system/record.ts';
import { unpackDict } from '../../states/values/pack.ts';
import type { Dict } from '../../states/values/value.ts';
import type { MinionConfig } from '../config.ts';

/** Packed. `grains` override the device's own; `inherited`, from a device that it replaced, give way to them. */
export interface Given {
  readonly grains: unknown;
  readonly inherited: unknown;
}

export function readGivenGrains(config: MinionConfig): Record<keyof Given, Dict> {
  const { grains, inherited } = readPacked(config);
  return { grains: unpackDict(grains), inherited: unpackDict(inherited) };
}

/** Returns whether they differ from before. */
export function storeGivenGrains(config: MinionConfig, given: Given): boolean {
  const file = fileOf(config);
  const isDamaged = existsSync(file) && !readUnlessDamaged(file);
  if (!isDamaged && JSON.stringify(given) === JSON.stringify(readPacked(config))) return false;
  writeRecord(file, given);
  return true;
}

function readPacked(config: MinionConfig): Given {
  const { grains = {}, inherited = {} } = readRecord<Given>(fileOf(config)) ?? {};
  return { grains, inherited };
}

function fileOf({ paths }: MinionConfig): string {
  return join(paths.data, 'given-grains.json');
}
