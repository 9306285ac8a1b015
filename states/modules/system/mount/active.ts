// What the kernel has mounted, and how that compares with what a state wants.
import { existsSync, realpathSync, statSync } from 'node:fs';
import { PinchError } from '../../../errors.ts';
import { runOrFail } from '../../../system/command.ts';
import { readLines, words } from '../../../system/lines.ts';
import { inspect } from '../../../system/paths.ts';
import { type FstabEntry, unescapeField } from './fstab.ts';

export interface Mount {
  readonly device: string;
  /** Such as `8:1`. */
  readonly deviceNumber: string;
  readonly fstype: string;
  readonly options: readonly string[];
}

/** Options that the kernel always shows when they are on, with the option that turns each off. */
const SWITCHES = new Map([
  ['ro', 'rw'],
  ['nosuid', 'suid'],
  ['nodev', 'dev'],
  ['noexec', 'exec'],
  ['noatime', 'atime'],
  ['nodiratime', 'diratime'],
  ['sync', 'async'],
]);

/** Options with a value that a remount can change, and that the kernel shows as they were given. */
const ADJUSTABLE = ['size', 'commit'];

/** By mount point. Of several on one point, the one on top counts. */
export function activeMounts(): Map<string, Mount> {
  const mounts = new Map<string, Mount>();
  for (const line of readLines(`/proc/${process.pid}/mountinfo`)) {
    const fields = line.split(' ').map(unescapeField);
    const [, , deviceNumber = '', , point = '', own = ''] = fields;
    const [fstype = '', device = '', shared = ''] = fields.slice(fields.indexOf('-', 6) + 1);
    const options = [...new Set(`${own},${shared}`.split(','))];
    mounts.set(point, {
      device,
      deviceNumber,
      fstype,
      options: options.filter((each) => each !== 'rw' || !options.includes('ro')),
    });
  }
  return mounts;
}

export function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : path;
}

export function mountAt(point: string): Mount | undefined {
  return activeMounts().get(realPath(point));
}

/** The fields of each line of /proc/swaps, by device. */
export function activeSwaps(): Map<string, string[]> {
  const rows = readLines('/proc/swaps').slice(1).map(words);
  return new Map(rows.map(([device = '', ...fields]) => [unescapeField(device), fields]));
}

/** The path for a tag such as `UUID=…`, which must exist. Any other device is its own path. */
export function devicePath(device: string): string {
  const [, tag, value] = /^((?:PART)?(?:UUID|LABEL))="?(.*?)"?$/i.exec(device) ?? [];
  if (tag === undefined) return realPath(device);
  const link = `/dev/disk/by-${tag.toLowerCase()}/${value}`;
  if (existsSync(link)) return realPath(link);
  try {
    return runOrFail(['findfs', `${tag.toUpperCase()}=${value}`]).trim();
  } catch {
    throw new PinchError(`there is no device with ${device}`);
  }
}

export function isBind({ opts }: FstabEntry): boolean {
  return /(^|,)r?bind(,|$)/.test(opts);
}

export function hasDevice(mount: Mount, wanted: FstabEntry): boolean {
  if (isBind(wanted)) {
    const [source, point] = [inspect(wanted.device, true), statSync(wanted.name)];
    return source?.dev === point.dev && source.ino === point.ino;
  }
  const path = devicePath(wanted.device);
  const found = path.startsWith('/') ? inspect(path) : undefined;
  // The root's device may be shown as /dev/root, so numbers are compared.
  if (found?.isBlockDevice() && found.rdev === statSync(wanted.name).dev) return true;
  if (found?.isFile()) return readLines(`/sys/dev/block/${mount.deviceNumber}/loop/backing_file`)[0] === path;
  // A file system without a device, such as tmpfs, takes any word for one.
  if (!/[/:]/.test(path)) return mount.fstype === wanted.fstype;
  const plain = (device: string): string => device.replace(/^\w+#|\/+$/g, '');
  return plain(realPath(mount.device)) === plain(path);
}

function kibibytes(option: string): string {
  const [, amount, unit = ''] = /^size=(\d+)([kmg])$/i.exec(option) ?? [];
  return amount === undefined ? option : `size=${Number(amount) * 1024 ** 'kmg'.indexOf(unit.toLowerCase())}k`;
}

/** The kernel hides or rewrites many options, so only those that it is known to show faithfully are compared. */
export function unmetOptions(mount: Mount, wanted: readonly string[]): string[] {
  return wanted.filter((option) => {
    if (SWITCHES.has(option)) return !mount.options.includes(option);
    const opposite = [...SWITCHES].find(([, off]) => off === option)?.[0];
    if (opposite) return mount.options.includes(opposite);
    const [key = ''] = option.split('=');
    const shown = mount.options.find((each) => each.startsWith(`${key}=`));
    const comparable = ADJUSTABLE.includes(key) && /^(size=\d+k|commit=\d+)$/.test(kibibytes(option));
    return comparable && shown !== undefined && shown !== kibibytes(option);
  });
}
