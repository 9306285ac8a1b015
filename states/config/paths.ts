import { accessSync, constants } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

export type Role = 'master' | 'minion';

export interface DataPaths {
  /** What cannot be made again: keys, the store, the journal. */
  readonly data: string;
  readonly cache: string;
  readonly socket: string;
}

const SYSTEM_CONFIG = '/etc/pinch';

export function defaultConfigDir(): string {
  if (isRoot() || allows(SYSTEM_CONFIG, constants.R_OK)) return SYSTEM_CONFIG;
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'pinch');
}

/** Where a role keeps its files. Nothing is created. */
export function dataPaths(role: Role, rootDir: string | undefined): DataPaths {
  const root = rootDir === undefined ? defaultRoot(role) : resolve(rootDir);
  return {
    data: join(root, 'var/lib/pinch', role),
    cache: join(root, 'var/cache/pinch', role),
    socket: join(root, 'run/pinch', `${role}.sock`),
  };
}

function defaultRoot(role: Role): string {
  if (isRoot() || allows(join('/var/lib/pinch', role), constants.W_OK)) return '/';
  return join(process.env.XDG_STATE_HOME || join(homedir(), '.local/state'), 'pinch');
}

function isRoot(): boolean {
  return process.getuid?.() === 0;
}

function allows(path: string, access: number): boolean {
  try {
    accessSync(path, access);
    return true;
  } catch {
    return false;
  }
}
