// Names, and the migration of retained topics that a rename is.

import type { Binding } from '../../protocol/messages.ts';
import { PinchError } from '../../states/errors.ts';
import { isHostname } from '../../states/text/hostname.ts';
import { pack } from '../../states/values/pack.ts';
import { repr } from '../../states/values/print.ts';
import type { Master } from '../master.ts';
import type { Device } from '../store/devices.ts';
import { givenGrains, inheritedGrains } from './grains.ts';

type Parts = Pick<Master, 'store' | 'events' | 'links' | 'view' | 'desired'>;

export interface Rename {
  readonly device: Device;
  readonly to: string;
  /** No operator chose the name. */
  readonly unattended?: boolean;
}

export function bindingOf({ store }: Pick<Master, 'store'>, { status, id, key }: Device): Binding {
  if (status !== 'accepted') return { status, id, time: Date.now() };
  const stored = store.devices.grains(key);
  return { status, id, grains: pack(givenGrains(stored)), inherited: pack(inheritedGrains(stored)), time: Date.now() };
}

export function announceBinding(master: Pick<Master, 'store' | 'links'>, device: Device): void {
  master.links.notify(device.key, { type: 'binding', binding: bindingOf(master, device) });
}

export function placeholderName({ store }: Pick<Master, 'store'>, key: string): string {
  const short = `new-${key.slice(0, 8)}`;
  const isTaken = (store.devices.byId(short)?.key ?? key) !== key || wasHeldByAnother({ store }, short, key);
  return isTaken ? `new-${key.slice(0, 32)}` : short;
}

export function wasHeldByAnother({ store }: Pick<Master, 'store'>, name: string, key: string): boolean {
  return store.devices.formerHolders(name).some((holder) => holder.key !== key);
}

/** Checks pairs of an ID or serial and a new name. One bad pair refuses them all, and each bad one is named. */
export function planRenames(master: Pick<Master, 'store'>, pairs: readonly (readonly [string, string])[]): Rename[] {
  const sources = pairs.map(([from]) => findDevice(master, from));
  const moving = new Set(sources.map((source) => (typeof source === 'string' ? undefined : source.key)));
  const renames = new Map<string, Rename>();
  const taken = new Set<string>();
  const problemWith = (device: Device, to: string): string | undefined => {
    const holder = master.store.devices.byId(to);
    if (!isHostname(to)) return `${repr(to)} is not a valid hostname: use letters, digits and inner hyphens`;
    if (renames.has(device.key)) return `${device.id} is renamed twice`;
    if (taken.has(to.toLowerCase())) return `'${to}' is given to two devices`;
    if (holder?.status === 'accepted' && !moving.has(holder.key)) return `the name '${holder.id}' is in use`;
    renames.set(device.key, { device, to });
    taken.add(to.toLowerCase());
    return undefined;
  };
  const problems = pairs.flatMap(([, to], index) => {
    const source = sources[index] ?? '';
    const problem = typeof source === 'string' ? source : problemWith(source, to);
    return problem ? [pairs.length > 1 ? `pair ${index + 1}: ${problem}` : problem] : [];
  });
  if (problems.length > 0) throw new PinchError(problems.join('\n'));
  // Its present name, too, settles what a device is waiting or asking for.
  return [...renames.values()].filter(({ device, to }) => device.id !== to || device.unnamed || device.wish !== null);
}

/** Returns the device, or why there is none. A serial is not looked for in `other`: a reflashed board has two keys. */
export function findDevice({ store }: Pick<Master, 'store'>, idOrSerial: string, other?: Device): Device | string {
  const named = store.devices.byId(idOrSerial);
  // A spreadsheet drops the zeros with which the serials of older boards begin.
  const serials = new Set([idOrSerial, idOrSerial.replace(/^[\da-f]+$/i, (digits) => digits.padStart(16, '0'))]);
  const [device, another] = named
    ? [named]
    : [...serials].flatMap((serial) => store.devices.bySerial(serial)).filter(({ key }) => key !== other?.key);
  if (another) return `several devices have the serial ${idOrSerial}: name one by its ID`;
  return device ?? `no device has the ID or serial ${repr(idOrSerial)}`;
}

/** One transaction, so chains and swaps need no order. */
export function applyRenames(master: Parts, renames: readonly Rename[]): void {
  const { store, view, desired, events } = master;
  store.transaction(() => {
    for (const { device } of renames) store.devices.update(device.key, { id: device.key });
    for (const { device, to, unattended } of renames) {
      evictUnaccepted(master, to);
      const isFirstName = unattended && device.status !== 'accepted';
      store.devices.update(device.key, isFirstName ? { id: to } : { id: to, wish: null, unnamed: 0 });
    }
    for (const { device, to, unattended } of renames) {
      const renamed = { ...device, id: to };
      announceBinding(master, renamed);
      if (device.status !== 'accepted') continue;
      desired.invalidate(renamed);
      if (to === device.id) continue;
      store.devices.addFormerName(device.id, device.key, unattended ? store.publications.newestId() : null);
      view.refresh(to);
      for (const { name } of store.devices.formerNames(device.key)) view.refresh(name);
      store.afterCommit(() => events.emit('renamed', renamed, device.id));
    }
  });
}

/** Asking for a name does not reserve it. */
function evictUnaccepted(master: Parts, name: string): void {
  const holder = master.store.devices.byId(name);
  if (!holder || holder.status === 'accepted') return;
  const id = placeholderName(master, holder.key);
  master.store.devices.update(holder.key, { id });
  announceBinding(master, { ...holder, id });
}
