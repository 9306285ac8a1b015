// Names that no operator gave: a device's wish, and the answer of `name_url`. A name decides who gets which secrets.

import { globMatch } from '../../states/text/glob.ts';
import { isHostname } from '../../states/text/hostname.ts';
import { applyRenames, wasHeldByAnother } from '../devices/names.ts';
import type { Master } from '../master.ts';
import type { Device } from '../store/devices.ts';

type Parts = Pick<Master, 'config' | 'store' | 'events' | 'links' | 'view' | 'desired' | 'log'>;

/** Each new name starts a run, which may ask for another. */
const MOST_NAMES_PER_PUBLICATION = 3;

/** Renames the device, or leaves the wish for the operator and returns why. `vouched` stands in for a token. */
export function grantName(master: Parts, device: Device, name: string, vouched = false): string | undefined {
  if (name === device.id) return undefined;
  if (!isHostname(name)) return 'it is not a valid hostname';
  const refusal = whyNotGranted(master, device, name, vouched) ?? whyItWouldLoop(master, device, name);
  if (refusal === undefined) applyRenames(master, [{ device, to: name, unattended: true }]);
  else if (device.wish !== name) {
    master.store.devices.update(device.key, { wish: name });
    master.log.warn({ id: device.id, wish: name }, `a name waits for the operator: ${refusal}`);
  }
  return refusal;
}

export function whyNotGranted(master: Parts, device: Device, name: string, vouched = false): string | undefined {
  const { store, config } = master;
  if (!vouched && !config.settings.auto_accept) {
    const token = store.tokens.get(device.token ?? '');
    if (!token || token.revoked) return 'neither a token nor auto_accept lets this device choose its name';
    const patterns = token.names?.split(',') ?? [];
    if (!patterns.some((pattern) => globMatch(pattern, name))) return `the names of token ${token.id} do not cover it`;
  }
  const holder = store.devices.byId(name);
  if (holder?.status === 'accepted' && holder.key !== device.key) return 'another device has it';
  return wasHeldByAnother(master, name, device.key) ? 'another device once had it' : undefined;
}

function whyItWouldLoop({ store }: Parts, { key }: Device, name: string): string | undefined {
  const now = store.publications.newestId();
  const former = store.devices.formerNames(key);
  const own = former.findLast((each) => each.name.toLowerCase() === name.toLowerCase());
  if (own?.leftUnder === null) return 'an operator took that name from this device';
  if (own?.leftUnder === now) return 'this device has given that name up since the last publication';
  if (former.filter(({ leftUnder }) => leftUnder === now).length < MOST_NAMES_PER_PUBLICATION) return undefined;
  return `this device has taken ${MOST_NAMES_PER_PUBLICATION} names since the last publication`;
}
