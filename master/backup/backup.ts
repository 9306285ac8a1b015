// Copies a master's data, whether or not it runs. It works in the caller's process, with the caller's rights.
import { chmodSync, constants, copyFileSync, existsSync, mkdirSync, renameSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import Sqlite from 'better-sqlite3';
import { codeOf, PinchError } from '../../states/errors.ts';
import { isHash } from '../../states/files/objects.ts';
import { runOrFail } from '../../states/system/command.ts';
import { KEYS_FILE, STORE_FILE } from '../data-files.ts';
import { filesBelow, isLeftOut, type Manifest, packFolder } from './archive.ts';
import { inScratchFolder } from './scratch.ts';

/** The file appears whole or not at all, and only its owner can read it. */
export function backUp(data: string, file: string): Manifest {
  if (![KEYS_FILE, STORE_FILE].every((name) => existsSync(join(data, name)))) {
    throw new PinchError(`there is no master's data in ${data}, or this user may not read it`);
  }
  if (existsSync(file)) throw new PinchError('it exists already, and a backup replaces nothing', { file });
  if (file.startsWith(data + sep)) throw new PinchError("a backup belongs outside the master's data", { file });
  if (!existsSync(dirname(file))) throw new PinchError('its folder does not exist', { file });
  return inScratchFolder(dirname(file), (work) => {
    const [copy, archive] = [join(work, 'data'), join(work, 'archive')];
    // Both before and after the store, so that neither pruning nor publishing leaves it without an object.
    copyFiles(data, copy);
    const storeFormat = copyStore(join(data, STORE_FILE), join(copy, STORE_FILE));
    copyFiles(data, copy);
    const manifest = packFolder(copy, storeFormat, archive);
    chmodSync(archive, 0o600);
    renameSync(archive, file);
    runOrFail(['sync', file, dirname(file)]);
    return manifest;
  });
}

function copyFiles(from: string, to: string): void {
  for (const path of filesBelow(from, isLeftOut)) {
    const target = join(to, path);
    if (isHash(path.split(sep).at(-1)) && existsSync(target)) continue;
    mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
    try {
      copyFileSync(join(from, path), target, constants.COPYFILE_FICLONE);
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') throw error;
    }
  }
}

/** As it was at one instant. Returns its format. */
function copyStore(from: string, to: string): number {
  const store = new Sqlite(from, { readonly: true });
  try {
    store.prepare('VACUUM INTO ?').run(to);
    chmodSync(to, 0o600);
    return store.pragma('user_version', { simple: true }) as number;
  } finally {
    store.close();
  }
}
