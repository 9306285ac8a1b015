// The entries of /etc/fstab.
import { words } from '../../../system/lines.ts';

export interface FstabEntry {
  readonly device: string;
  /** The mount point. */
  readonly name: string;
  readonly fstype: string;
  readonly opts: string;
  readonly dump: string;
  readonly pass_num: string;
}

export const FSTAB_FIELDS = ['device', 'name', 'fstype', 'opts', 'dump', 'pass_num'] as const;
export type FstabField = (typeof FSTAB_FIELDS)[number];

/** The kernel and fstab write a blank in a path as `\040`. */
export function unescapeField(field: string): string {
  return field.replace(/\\([0-7]{3})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 8)));
}

function escapeField(field: string): string {
  return field.replace(/[ \t\n\\]/g, (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, '0')}`);
}

export function withoutTrailingSlash(path: string): string {
  return path.replace(/(?<=.)\/+$/, '');
}

export function parseFstabLine(line: string): FstabEntry | undefined {
  const fields = words(line.replace(/(^|\s)#.*/, '')).map(unescapeField);
  const [device = '', name = '', fstype, opts = 'defaults', dump = '0', pass_num = '0'] = fields;
  return fstype === undefined ? undefined : { device, name: withoutTrailingSlash(name), fstype, opts, dump, pass_num };
}

export function formatFstabLine(entry: FstabEntry): string {
  return FSTAB_FIELDS.map((field) => escapeField(entry[field])).join('\t');
}

export function sameEntry(one: FstabEntry, other: FstabEntry): boolean {
  const sorted = (entry: FstabEntry): FstabEntry => ({ ...entry, opts: entry.opts.split(',').sort().join() });
  return formatFstabLine(sorted(one)) === formatFstabLine(sorted(other));
}

/**
 * Recognises the line that `wanted` replaces. Unless told otherwise that is the one for its mount point, so that
 * a new disk does not leave the old one's line behind, where it would stop the boot. Swap has only its device.
 */
export function matcherFor(wanted: FstabEntry, fields?: readonly FstabField[]): (line: string) => boolean {
  const compared = fields ?? [wanted.name.startsWith('/') ? 'name' : 'device'];
  return (line) => {
    const entry = parseFstabLine(line);
    return entry !== undefined && compared.every((field) => entry[field] === wanted[field]);
  };
}
