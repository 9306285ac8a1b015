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

/** Why nothing can be written to a folder, which need not exist yet. */
export function diskFault(folder: string): 'full' | 'read-only' | undefined {
  try {
    const existing = nearestExisting(folder);
    accessSync(existing, constants.W_OK);
    const { bfree, bavail, bsize, blocks, files, ffree } = statfsSync(existing);
    const free = (process.getuid?.() === 0 ? bfree : bavail) * bsize;
    return (blocks > 0 && free < LEAST_FREE_BYTES) || (files > 0 && ffree === 0) ? 'full' : undefined;
  } catch (error) {
    return codeOf(error) === 'EROFS' ? 'read-only' : undefined;
  }
}

/** Refuses to let a key be made that the next boot would forget. For a key that is safe, it returns a warning. */
export function checkKeyWillLast(config: MinionConfig, system = new SystemFiles()): string | undefined {
  const { paths, settings } = config;
  const mount = volatileMountOf(nearestExisting(paths.data), system);
  // Whoever points `root_dir` at a temporary place means it.
  const isChosen = settings.root_dir !== undefined && (mount?.point !== '/' || paths.data.startsWith(`${tmpdir()}/`));
  if (!mount || isChosen || settings.allow_volatile_key) return undefined;
  const problem = `${paths.data} is on ${mount.point} (${mount.type}), which forgets all changes at a reboot`;
  const remedy = "Set 'root_dir' to a folder on a partition that lasts, or turn the overlay off in raspi-config";
  if (existsSync(identityFile(config))) return `${problem}, so results and a new name may be lost. ${remedy}`;
  throw new PinchError(
    `${problem}, so each boot would enrol a new device. ${remedy}. 'allow_volatile_key: true' makes a key anyway`,
  );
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
