// A key's life: it asks, is accepted or rejected, reports its grains, and is deleted.
import type { Ask } from '../../protocol/messages.ts';
import { isValidId } from '../../protocol/topics.ts';
import { PinchError } from '../../states/errors.ts';
import { unpackDict } from '../../states/values/pack.ts';
import type { Dict } from '../../states/values/value.ts';
import type { Master } from '../master.ts';
import type { Device } from '../store/devices.ts';
import { grainsText, grainsToHide } from './grains.ts';
import type { Peer } from './links.ts';
import { announceBinding, placeholderName, wasHeldByAnother } from './names.ts';

type Parts = Pick<
  Master,
  'config' | 'store' | 'events' | 'links' | 'view' | 'desired' | 'runs' | 'bus' | 'log' | 'pillarValues'
>;

export function deviceByKey({ store }: Pick<Master, 'store'>, key: string): Device {
  const device = store.devices.byKey(key);
  if (!device) throw new PinchError(`there is no key ${key}`);
  return device;
}

/** Records a device that has opened a session, known or not. */
export function admit(master: Parts, peer: Peer, ready: Ask<'ready'>): Device {
  const { store, config, events } = master;
  const known = store.devices.byKey(peer.key);
  if (known?.status === 'deleted') return known;
  if (!known) addPending(master, peer, ready.wish);
  const { version, wish, hint, saltenv = null, pillarenv = null } = ready;
  store.devices.update(peer.key, {
    version,
    wish,
    hint,
    saltenv,
    pillarenv,
    address: peer.address,
    lastSeen: Date.now(),
  });
  reportGrains(master, deviceByKey(master, peer.key), ready.grains);
  const device = deviceByKey(master, peer.key);
  if (known?.status === 'accepted' && (known.saltenv !== saltenv || known.pillarenv !== pillarenv)) {
    master.desired.invalidate(device);
  }
  if (device.status !== 'pending') return device;
  if (config.settings.auto_accept) {
    if (wasHeldByAnother(master, device.id, device.key))
      store.devices.update(device.key, { id: placeholderName(master, device.key) });
    return accept(master, deviceByKey(master, device.key));
  }
  if (!known) store.afterCommit(() => events.emit('pending', device));
  return device;
}

function addPending(master: Parts, { key, publicKey }: Peer, wish: string | undefined): void {
  const { devices } = master.store;
  const limit = master.config.settings.max_pending_keys;
  if (devices.countPending() >= limit) throw new PinchError(`${limit} keys are already waiting (max_pending_keys)`);
  const isFree = wish !== undefined && isValidId(wish) && !devices.byId(wish);
  devices.add(key, publicKey, isFree ? wish : placeholderName(master, key));
}

export function reportGrains({ store, view, desired, pillarValues }: Parts, device: Device, packed: unknown): void {
  const reported = grainsText(packed);
  const before = store.devices.grains(device.key);
  if (reported === before.reported) return;
  const hidden = device.status === 'accepted' ? grainsToHide(before, reported, pillarValues) : before.hidden;
  store.devices.updateGrains(device.key, { reported, hidden });
  if (device.status === 'accepted') {
    view.refresh(device.id, ['grains']);
    desired.invalidate(device);
  } else {
    const grains = unpackDict(packed);
    // Renames go by serial, so an accepted device cannot change it.
    store.devices.update(device.key, {
      serial: shortText(grains, 'serialnumber'),
      model: shortText(grains, 'productname'),
    });
  }
}

function shortText(grains: Dict, name: string): string | null {
  const value = grains.get(name);
  return typeof value === 'string' && value ? value.slice(0, 100) : null;
}

/** By default the grains that the device has shown are approved with it. */
export function accept(master: Parts, { key }: Device, approved = master.store.devices.grains(key).reported): Device {
  const { store, view, desired, events } = master;
  store.devices.update(key, { status: 'accepted' });
  store.devices.updateGrains(key, { approved });
  const device = deviceByKey(master, key);
  announceBinding(master, device);
  view.refresh(device.id);
  desired.invalidate(device);
  store.afterCommit(() => events.emit('accepted', device));
  return device;
}

export function reject(master: Parts, device: Device): void {
  master.store.devices.update(device.key, { status: 'rejected' });
  retire(master, device, 'rejected');
}

/** The key is barred for good. */
export function remove(master: Parts, device: Device): void {
  const { store, links, bus, events } = master;
  retire(master, device, 'deleted');
  store.devices.erase(device.key);
  store.afterCommit(() => {
    links.drop(device.key);
    bus.disconnect(device.key);
    events.emit('deleted', device);
  });
}

function retire({ store, links, view, runs }: Parts, device: Device, status: 'rejected' | 'deleted'): void {
  const { key, id } = device;
  for (const run of store.jobs.openRuns(key)) runs.close(run, 'cancelled', `The device's key was ${status}.`);
  if (device.status === 'accepted') store.devices.addFormerName(id, key);
  announceBinding({ store, links }, { ...device, status });
  for (const { name } of store.devices.formerNames(key)) view.refresh(name);
}
