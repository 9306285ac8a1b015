// A key's life: it reports its grains, is accepted or rejected, and is deleted.
import { PinchError } from '../../states/errors.ts';
import { equals } from '../../states/values/compare.ts';
import { unpackDict } from '../../states/values/pack.ts';
import type { Dict } from '../../states/values/value.ts';
import type { Master } from '../master.ts';
import type { Device } from '../store/devices.ts';
import { grainsText, grainsToHide, reportedGrains } from './grains.ts';
import { announceBinding } from './names.ts';

type Parts = Pick<
  Master,
  'config' | 'store' | 'events' | 'links' | 'view' | 'desired' | 'runs' | 'bus' | 'log' | 'pillarValues'
>;

export function deviceByKey({ store }: Pick<Master, 'store'>, key: string): Device {
  const device = store.devices.byKey(key);
  if (!device) throw new PinchError(`there is no key ${key}`);
  return device;
}

export function reportGrains({ store, view, desired, pillarValues }: Parts, device: Device, packed: unknown): void {
  const reported = grainsText(packed);
  const before = store.devices.grains(device.key);
  if (reported === before.reported) return;
  const hidden = device.status === 'accepted' ? grainsToHide(before, reported, pillarValues) : before.hidden;
  store.devices.updateGrains(device.key, { reported, hidden });
  if (device.status === 'accepted') {
    view.refresh(device.id, ['grains']);
    // The device echoes what `grains_url` gave it. To ask again for that would never end if each answer differs.
    const isEcho = equals(reportedGrains(device.id, before), reportedGrains(device.id, { ...before, reported }));
    if (!isEcho) desired.invalidate(device);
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
export function accept(
  master: Parts,
  { key, id, wish, unnamed }: Device,
  approved = master.store.devices.grains(key).reported,
): Device {
  const { store, view, desired, events, config } = master;
  store.devices.update(key, {
    status: 'accepted',
    wish: wish === id ? null : wish,
    unnamed: config.settings.name_url ? unnamed : 0,
  });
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

function retire({ store, links, view, runs, desired }: Parts, device: Device, status: 'rejected' | 'deleted'): void {
  const { key, id } = device;
  for (const run of store.jobs.openRuns(key)) {
    runs.close(run, 'cancelled', `The device's key was ${status}.`);
    desired.replaceRun(run);
  }
  if (device.status === 'accepted') store.devices.addFormerName(id, key);
  announceBinding({ store, links }, { ...device, status });
  for (const { name } of store.devices.formerNames(key)) view.refresh(name);
}
