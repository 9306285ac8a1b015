// Puts a backup in the place of a master's data.
import { accessSync, constants, mkdirSync, mkdtempSync, readdirSync, renameSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import type { DataPaths } from '../../states/config/paths.ts';
import { isAnswering, listenOnSocket } from '../../states/config/socket.ts';
import { PinchError } from '../../states/errors.ts';
import { runOrFail } from '../../states/system/command.ts';
import { attempt } from '../../states/system/paths.ts';
import { KEYS_FILE, STORE_FILE } from '../data-files.ts';
import { type Manifest, unpackInto } from './archive.ts';
import { inScratchFolder } from './scratch.ts';

export interface Restored {
  readonly manifest: Manifest;
  /** The folder that holds the data that was there before. */
  readonly setAside?: string;
}

/** Nothing is touched until the whole backup has been checked. */
export async function restore({ data, socket }: DataPaths, file: string, replace: boolean): Promise<Restored> {
  attempt('read', file, () => accessSync(file, constants.R_OK));
  if (await isAnswering(socket)) throw new PinchError('a master is running on this data: stop it first');
  // Holding its socket keeps a master from starting meanwhile.
  const lock = createServer((client) => client.destroy());
  await listenOnSocket(lock, socket);
  try {
    return replaceData(data, file, replace);
  } finally {
    lock.close();
  }
}

function replaceData(data: string, file: string, replace: boolean): Restored {
  mkdirSync(data, { recursive: true, mode: 0o700 });
  const existing = readdirSync(data).filter((name) => !name.startsWith('.') && name !== 'lost+found');
  if (existing.length > 0 && !replace) {
    throw new PinchError(`${data} holds a master's data already; replace=True sets it aside`);
  }
  // Inside the folder, which may be a file system of its own.
  return inScratchFolder(data, (work) => {
    const manifest = unpackInto(work, file);
    const { uid, gid } = statSync(data);
    if (uid !== process.getuid?.()) runOrFail(['chown', '-R', '--no-dereference', `${uid}:${gid}`, work]);
    const setAside = existing.length > 0 ? mkdtempSync(join(data, '.replaced-')) : undefined;
    if (setAside) move(inSafeOrder(existing).reverse(), data, setAside);
    const paths = inSafeOrder(Object.keys(manifest.files));
    move(paths.slice(0, -1), work, data);
    runOrFail(['sync', '--file-system', data]);
    move(paths.slice(-1), work, data);
    runOrFail(['sync', data]);
    return { manifest, setAside };
  });
}

/** The store first and the keys last: a master refuses to start on what a crash leaves in between. */
function inSafeOrder(paths: readonly string[]): string[] {
  const rank = (path: string): number => Number(path === KEYS_FILE) - Number(path === STORE_FILE);
  return [...paths].sort((a, b) => rank(a) - rank(b));
}

function move(paths: readonly string[], from: string, to: string): void {
  for (const path of paths) {
    mkdirSync(dirname(join(to, path)), { recursive: true, mode: 0o700 });
    renameSync(join(from, path), join(to, path));
  }
}
