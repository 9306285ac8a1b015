import { join } from 'node:path';
import type { DataPaths } from '../../states/config/paths.ts';

/** Devices can fetch from the first alone. */
export function objectFolders({ data }: DataPaths): { readonly states: string; readonly pillar: string } {
  return { states: join(data, 'states'), pillar: join(data, 'pillar') };
}
