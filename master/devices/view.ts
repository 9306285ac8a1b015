// The retained topics under `minion/<id>/`, as a function of the store.
import type { MasterKeys } from '../../protocol/handshake.ts';
import { signDocument } from '../../protocol/signed.ts';
import { ID_LEAVES, type IdLeaf, STATUS, topics } from '../../protocol/topics.ts';
import { toPlain } from '../../states/values/pack.ts';
import type { Bus } from '../bus.ts';
import type { Device } from '../store/devices.ts';
import type { Store } from '../store/store.ts';
import { shownGrains } from './grains.ts';

interface Parts {
  readonly identity: MasterKeys;
  readonly bus: Bus;
  readonly store: Store;
  readonly links: { isOnline(key: string): boolean };
}

export class View {
  /** The topics that hold something, so that an empty one is not cleared again. */
  private readonly filled = new Set<string>();

  constructor(private readonly parts: Parts) {}

  /** Publishes what these topics of a name should hold, whoever has or had the name. */
  refresh(id: string, leaves: readonly IdLeaf[] = ID_LEAVES): void {
    const { store, bus } = this.parts;
    const publish = (): void => {
      for (const leaf of leaves) {
        const topic = topics.minion(id, leaf);
        const payload = this.wanted(id, leaf);
        if (payload) this.filled.add(topic);
        if (payload || this.filled.delete(topic)) bus.publish(topic, payload, true);
      }
    };
    // Presence changes whether or not the store can be written.
    store.afterCommit(publish, publish);
  }

  refreshAll(): void {
    const { devices } = this.parts.store;
    const names = [...devices.accepted().map(({ id }) => id), ...devices.formerNames().map(({ name }) => name)];
    for (const name of new Set(names)) this.refresh(name);
  }

  /** An empty payload clears a retained topic. */
  wanted(id: string, leaf: IdLeaf): string {
    const holder = this.parts.store.devices.byId(id);
    if (holder?.status === 'accepted' && holder.id === id) return this.ofDevice(holder, leaf);
    return leaf === 'moved' ? this.movedNote(id) : '';
  }

  private ofDevice(device: Device, leaf: IdLeaf): string {
    const { store, links, identity } = this.parts;
    const { id, key } = device;
    const signed = (body: object): string => signDocument(identity.current, undefined, leaf, { id, key, ...body });
    switch (leaf) {
      case 'status':
        return links.isOnline(key) ? STATUS.online : STATUS.offline;
      case 'grains':
        return signed({ grains: toPlain(shownGrains(id, store.devices.grains(key))) });
      case 'result':
        return device.lastRun ? signed(JSON.parse(device.lastRun)) : '';
      case 'desired':
        return store.desired.get(key)?.message ?? '';
      case 'moved':
        return '';
    }
  }

  private movedNote(id: string): string {
    const { devices } = this.parts.store;
    const last = devices.formerHolders(id).find(({ name }) => name === id);
    const device = last && devices.byKey(last.key);
    return device?.status === 'accepted' ? JSON.stringify({ to: device.id }) : '';
  }
}
