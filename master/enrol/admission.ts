// What becomes of a key that opens a session: it is recorded, and accepted if a token or `auto_accept` allows.
import { describeSize, LIMITS } from '../../protocol/limits.ts';
import type { Ask } from '../../protocol/messages.ts';
import { isValidId } from '../../protocol/topics.ts';
import { PinchError } from '../../states/errors.ts';
import { accept, deviceByKey, reportGrains } from '../devices/keys.ts';
import type { Peer } from '../devices/links.ts';
import { applyRenames, placeholderName } from '../devices/names.ts';
import type { Master } from '../master.ts';
import type { Device } from '../store/devices.ts';
import type { Token } from '../store/tokens.ts';
import { checkToken } from './tokens.ts';
import { whyNotGranted } from './wishes.ts';

/** Records a device that has opened a session, known or not. */
export function admit(master: Master, peer: Peer, ready: Ask<'ready'>): Device {
  const { store, events } = master;
  const known = store.devices.byKey(peer.key);
  if (known?.status === 'deleted') return known;
  if (!known) addPending(master, peer, ready.wish);
  const { version, saltenv = null, pillarenv = null } = ready;
  store.devices.update(peer.key, { version, saltenv, pillarenv, address: peer.address, lastSeen: Date.now() });
  reportGrains(master, deviceByKey(master, peer.key), ready.grains);
  const hostFollows = ready.managesHostname ? 1 : 0;
  const hostRuleChanged = store.devices.grains(peer.key).hostFollows !== hostFollows;
  if (hostRuleChanged) store.devices.updateGrains(peer.key, { hostFollows });

  const device = deviceByKey(master, peer.key);
  if (
    device.status === 'accepted' &&
    (hostRuleChanged || known?.saltenv !== saltenv || known.pillarenv !== pillarenv)
  ) {
    master.desired.invalidate(device);
  }
  const considered = device.status === 'pending' ? consider(master, device, ready) : device;
  if (considered.status !== 'accepted') refuseHoarding(master, peer.key);
  if (!known && considered.status === 'pending') store.afterCommit(() => events.emit('pending', considered));
  return considered;
}

function addPending(master: Master, { key, publicKey }: Peer, wish: string | undefined): void {
  const { devices } = master.store;
  const limit = master.config.settings.max_pending_keys;
  if (devices.countPending() >= limit) throw new PinchError(`${limit} keys are already waiting (max_pending_keys)`);
  const isFree = wish !== undefined && isValidId(wish) && !devices.byId(wish);
  devices.add(key, publicKey, isFree ? wish : placeholderName(master, key));
}

/** It comes last, since a token may have accepted the key. The session's transaction then stores nothing. */
function refuseHoarding({ store: { devices } }: Master, key: string): void {
  const { usualGrains, strangersGrains } = LIMITS;
  const size = Buffer.byteLength(devices.grains(key).reported);
  if (size <= usualGrains || size + devices.strangersGrainsAbove(usualGrains, key) <= strangersGrains) return;
  throw new PinchError(
    `keys that are not accepted already hold ${describeSize(strangersGrains)} of grains: accept or delete some`,
  );
}

function consider(master: Master, { key, serial }: Device, ready: Ask<'ready'>): Device {
  const { store, config } = master;
  const twin = store.devices.bySerial(serial ?? '').find(({ status }) => status === 'accepted');
  let token = ready.token === undefined ? undefined : checkToken(store, ready.token);
  // The serial is the device's own word, and must not fetch it another's grains.
  if (twin && typeof token === 'object' && config.settings.grains_url?.includes('{serial}')) {
    token = 'its token does not cover a serial that is taken';
  }
  const hints = [ready.hint, twin && `has the serial of ${twin.id}`, typeof token === 'string' && token];
  store.devices.update(key, { wish: ready.wish, hint: hints.filter(Boolean).join(', ') || null });

  if (typeof token === 'object') redeem(master, key, token);
  else if (!config.settings.auto_accept) return deviceByKey(master, key);
  // A token vouches for its own grains only.
  return accept(master, takeFirstName(master, key), config.settings.auto_accept ? undefined : '{}');
}

/** In the transaction that accepts the key, so a device that comes again with its token does not use it twice. */
function redeem({ store }: Master, key: string, { id, uses, grains }: Token): void {
  store.tokens.update(id, { uses: uses + 1 });
  store.devices.update(key, { token: id });
  store.devices.updateGrains(key, { granted: grains });
}

/** The name under which it was listed counts for nothing, since no operator has looked at it. */
function takeFirstName(master: Master, key: string): Device {
  const device = deviceByKey(master, key);
  const { wish } = device;
  const isGranted = wish !== null && isValidId(wish) && whyNotGranted(master, device, wish) === undefined;
  const to = isGranted ? wish : placeholderName(master, key);
  if (to !== device.id) applyRenames(master, [{ device, to, unattended: true }]);
  return deviceByKey(master, key);
}
