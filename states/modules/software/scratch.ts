import { chownSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { requireUser } from '../../system/accounts.ts';
import { attempt } from '../../system/paths.ts';

export function withScratchFolder<T>(action: (folder: string) => T): T {
  const folder = makeScratchFolder();
  try {
    return action(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export interface ScratchFile {
  readonly name: string;
  readonly content: Uint8Array;
  readonly owner?: string;
}

export function withScratchFile<T>(file: ScratchFile, action: (path: string) => T): T {
  return withScratchFolder((folder) => action(writeScratchFile(folder, file)));
}

export function makeScratchFolder(): string {
  return attempt('make a folder in', tmpdir(), () => mkdtempSync(join(tmpdir(), 'pinch-')));
}

/** Only its owner can read or run it. The folder is handed over last, so that the owner cannot swap the file. */
export function writeScratchFile(folder: string, { name, content, owner }: ScratchFile): string {
  const path = join(folder, name);
  attempt('write', path, () => {
    writeFileSync(path, content, { mode: 0o500, flag: 'wx' });
    if (!owner) return;
    const { uid } = requireUser(owner);
    for (const each of [path, dirname(path)]) chownSync(each, uid, -1);
  });
  return path;
}
