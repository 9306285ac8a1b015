// An identity belongs to one board. On another, as after cloning, all that the minion has stored is put aside.
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { sha256 } from '../../states/files/hash.ts';
import { syncFolder } from '../../states/system/atomic.ts';
import { identityFile, type MinionConfig } from '../config.ts';
import { readSerial } from '../grains/hardware.ts';
import { SystemFiles } from '../grains/system-files.ts';
import { readIdentity } from '../identity.ts';

const ASIDE = 'boards';

export interface Board {
  readonly serial?: string;
  /** Who this card was on the board that it was last in. */
  readonly hint?: string;
}

/**
 * Leaves in the data and cache folders only what is this board's. The identity is the last to go and the first to
 * return, so after a power cut it still says whose the other files are.
 */
export function settleOnBoard(config: MinionConfig): Board {
  const { data, cache } = config.paths;
  const identity = identityFile(config);
  const serial = boardSerial(config);
  const found = readIdentity(identity);
  if (serial !== undefined && found) {
    // One that was made where there is no serial, as in an image builder, and never used.
    if (found.serial === undefined && !found.binding) rmSync(identity);
    else if (found.serial !== undefined && found.serial !== serial) {
      move(cache, asideFor(cache, found.serial), namesIn(cache));
      move(data, asideFor(data, found.serial), namesIn(data, identity).reverse());
    }
  }
  const owner = serial ?? found?.serial;
  for (const folder of owner === undefined ? [] : [data, cache]) {
    const aside = asideFor(folder, owner ?? '');
    move(aside, folder, namesIn(aside, identity));
    rmSync(aside, { recursive: true, force: true });
  }
  return { serial, hint: describeLastOwner(join(data, ASIDE), basename(identity)) };
}

/** Firmware that has none gives zeros. */
function boardSerial({ settings }: MinionConfig): string | undefined {
  const serial = readSerial(new SystemFiles(settings.system_root));
  return serial && !/^0+$/.test(serial) ? serial.toLowerCase() : undefined;
}

function asideFor(folder: string, serial: string): string {
  return join(folder, ASIDE, sha256(serial).slice(0, 16));
}

function namesIn(folder: string, first = ''): string[] {
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name !== ASIDE) : [];
  return names.sort((a, b) => Number(b === basename(first)) - Number(a === basename(first)));
}

function move(from: string, to: string, names: readonly string[]): void {
  for (const name of names) {
    mkdirSync(to, { recursive: true, mode: 0o700 });
    rmSync(join(to, name), { recursive: true, force: true });
    renameSync(join(from, name), join(to, name));
    syncFolder(to);
  }
}

function describeLastOwner(boards: string, fileName: string): string | undefined {
  const files = namesIn(boards).map((name) => join(boards, name, fileName));
  const last = files
    .filter((file) => existsSync(file))
    .sort((a, b) => statSync(b).ctimeMs - statSync(a).ctimeMs)
    .map(readIdentity)
    .find((identity) => identity?.binding);
  return last && `was ${last.binding?.id} on the board ${last.serial}`.slice(0, 300);
}
