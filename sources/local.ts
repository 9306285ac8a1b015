// The sources of a masterless run.
import type { FileServer } from '../states/files/file-server.ts';
import { folderFiles } from '../states/files/folders.ts';
import type { Dict } from '../states/values/value.ts';
import { readSourceSettings } from './settings.ts';

export interface LocalSources {
  readonly files: FileServer;
  pillar(grains: Dict, pillarenv?: string): Dict;
  assignedStates(grains: Dict): Dict;
}

export function openLocalSources(opts: Dict, _cacheDir: string): LocalSources {
  const settings = readSourceSettings(opts);
  return { files: folderFiles(settings.file_roots), pillar: () => new Map(), assignedStates: () => new Map() };
}
