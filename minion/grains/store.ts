import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { readYamlMapping } from '../../states/config/load.ts';
import { dumpYaml } from '../../states/formats/yaml-dump.ts';
import { writeAtomically } from '../../states/system/atomic.ts';
import type { Value } from '../../states/values/value.ts';
import type { MinionConfig } from '../config.ts';
import { grainsFile } from './collect.ts';

/** Sets a top-level grain in the `grains` file; `undefined` removes it. */
export function storeGrain(config: MinionConfig, key: string, value: Value | undefined): void {
  const file = grainsFile(config);
  const grains = readYamlMapping(file);
  const before = dumpYaml(grains, { flow: false });
  if (value === undefined) grains.delete(key);
  else grains.set(key, value);
  const after = dumpYaml(grains, { flow: false });
  if (after === before) return;
  mkdirSync(config.dir, { recursive: true });
  if (existsSync(file)) writeAtomically(realpathSync(file), after);
  else writeAtomically(file, after, { mode: 0o600 });
}
