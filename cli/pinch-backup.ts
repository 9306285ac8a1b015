// `pinch-run master.backup` and `master.restore`, in a bundle of their own since they load SQLite.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { backUp } from '../master/backup/backup.ts';
import { restore } from '../master/backup/restore.ts';
import { bindCall } from '../states/call.ts';
import type { DataPaths } from '../states/config/paths.ts';
import { parseArguments } from '../states/formats/arguments.ts';
import type { ArgsOf, Params } from '../states/params.ts';
import { type Dict, dict } from '../states/values/value.ts';
import { backupFunction, restoreFunction } from './own-functions.ts';

export function makeBackup({ data }: DataPaths, words: readonly string[]): Dict {
  const { path } = argumentsOf(backupFunction, words);
  const name = `pinch-backup-${new Date().toISOString().replace(/[-:]|\.\d+/g, '')}.tar.gz`;
  const isFolder = path.endsWith('/') || statSync(path, { throwIfNoEntry: false })?.isDirectory();
  const file = isFolder ? resolve(path, name) : resolve(path);
  const { created } = backUp(data, file);
  return dict({ file, created, bytes: statSync(file).size });
}

export async function restoreBackup(paths: DataPaths, words: readonly string[]): Promise<Dict> {
  const { path, replace } = argumentsOf(restoreFunction, words);
  const { manifest, setAside } = await restore(paths, resolve(path), replace);
  return dict({ restored: paths.data, created: manifest.created, ...(setAside && { set_aside: setAside }) });
}

function argumentsOf<P extends Params>(declaration: { name: string; params: P }, words: readonly string[]): ArgsOf<P> {
  const { positional, keywords } = parseArguments(words);
  return bindCall(declaration, positional, keywords).args as ArgsOf<P>;
}
