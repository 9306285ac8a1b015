// What can be wrong with the disk that holds the minion's key and journal.
import { accessSync, constants, existsSync, realpathSync, statfsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import { codeOf, PinchError } from '../states/errors.ts';
import { identityFile, type MinionConfig } from './config.ts';
import { SystemFiles } from './grains/system-files.ts';

const LEAST_FREE_BYTES = 64 * 1024;
const IN_MEMORY = ['tmpfs', 'ramfs'];

interface Mount {
  readonly point: string;
  readonly type: string;
  readonly options: string;
}

const FAULTS = { full: 'is full', 'read-only': 'is read-only', volatile: 'forgets all changes at a reboot' };
export type DiskFault = keyof typeof FAULTS;

/** Why what the minion writes now would not be there after a reboot. */
export function diskFault({ paths, settings }: MinionConfig): DiskFault | undefined {
  const folder = nearestExisting(paths.data);
  const mount = volatileMountOf(folder, new SystemFiles());
  // Whoever points `root_dir` at a temporary place means it.
  const isChosen = settings.root_dir !== undefined && (mount?.point !== '/' || paths.data.startsWith(`${tmpdir()}/`));
  return writeFault(folder) ?? (mount && !isChosen ? 'volatile' : undefined);
}

export function describeFault({ paths }: MinionConfig, fault: DiskFault): string {
  return `the disk that holds ${paths.data} ${FAULTS[fault]}`;
}

/** Refuses to let a key be made that the next boot would forget. */
export function checkKeyWillLast(config: MinionConfig): void {
  if (config.settings.allow_volatile_key || existsSync(identityFile(config)) || diskFault(config) !== 'volatile')
    return;
  throw new PinchError(
    `${describeFault(config, 'volatile')}, so each boot would enrol a new device. ` +
      "Set 'root_dir' to a folder on a partition that lasts, or turn the overlay off in raspi-config. " +
      "'allow_volatile_key: true' makes a key anyway",
  );
}

function writeFault(folder: string): DiskFault | undefined {
  try {
    accessSync(folder, constants.W_OK);
    const { bfree, bavail, bsize, blocks, files, ffree } = statfsSync(folder);
    const free = (process.getuid?.() === 0 ? bfree : bavail) * bsize;
    return (blocks > 0 && free < LEAST_FREE_BYTES) || (files > 0 && ffree === 0) ? 'full' : undefined;
  } catch (error) {
    return codeOf(error) === 'EROFS' ? 'read-only' : undefined;
  }
}

/** A container's root is an overlay too, but its upper layer is out of sight and on a disk. */
function volatileMountOf(path: string, system: SystemFiles): Mount | undefined {
  const mounts = system
    .rows('/proc/mounts')
    .map(([, point = '', type = '', options = '']) => ({ point, type, options }));
  const mountOf = (inner: string): Mount | undefined =>
    mounts
      .filter(({ point }) => point === '/' || `${inner}/`.startsWith(`${point}/`))
      .sort((one, other) => one.point.length - other.point.length)
      .at(-1);
  const mount = mountOf(path);
  if (mount?.type !== 'overlay') return IN_MEMORY.includes(mount?.type ?? '') ? mount : undefined;
  const upper = /(?:^|,)upperdir=(\/[^,]*)/.exec(mount.options)?.[1];
  const isAskedAtBoot = /(?:^|\s)(?:boot=overlay|overlayroot=tmpfs)\b/.test(system.text('/proc/cmdline') ?? '');
  return isAskedAtBoot || (upper && IN_MEMORY.includes(mountOf(upper)?.type ?? '')) ? mount : undefined;
}

function nearestExisting(path: string): string {
  return existsSync(path) ? realpathSync(path) : nearestExisting(dirname(path));
}
