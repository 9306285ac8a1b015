// A new board takes the place of an old one.
import { PinchError } from '../../states/errors.ts';
import { pack } from '../../states/values/pack.ts';
import { grainsText, ownGrains, readGrains } from '../devices/grains.ts';
import { accept, deviceByKey, remove } from '../devices/keys.ts';
import { applyRenames } from '../devices/names.ts';
import type { Master } from '../master.ts';
import type { Device } from '../store/devices.ts';

/** Grains that describe the board, and so do not pass to its successor. */
const OF_THE_BOARD =
  /^(?:serialnumber|uuid|machine_id|hwaddr_interfaces|ipv[46]|ip[46]?_\w+|fqdn\w*|host|nodename|localhost|raspberry_pi|bios\w+)$/;

export function replaceDevice(master: Master, old: Device, successor: Device): void {
  const { store, view } = master;
  const { key } = successor;
  if (key === old.key) throw new PinchError(`${old.id} cannot replace itself`);
  if (old.status !== 'accepted') throw new PinchError(`${old.id} is ${old.status}, so there is nothing to take over`);
  const approved = inheritGrains(master, old, successor);
  store.devices.update(key, { pin: old.pin, lastRun: old.lastRun });
  store.devices.copyReleases(old.key, key);
  remove(master, old);
  store.devices.moveHistory(old.key, key);
  applyRenames(master, [{ device: successor, to: old.id }]);
  accept(master, deviceByKey(master, key), approved);
  for (const { name } of store.devices.formerNames(key)) view.refresh(name);
}

/** Returns the grains to approve: the old device's, and for the rest what the new one shows. */
function inheritGrains({ store }: Master, old: Device, { key }: Device): string {
  const [before, own] = [store.devices.grains(old.key), store.devices.grains(key)];
  const shown = ownGrains(own);
  const passed = [...readGrains(before.approved)].filter(([name]) => !OF_THE_BOARD.test(String(name)));
  store.devices.updateGrains(key, {
    granted: grainsText(pack(new Map([...readGrains(own.granted), ...readGrains(before.granted)]))),
    inherited: JSON.stringify(passed.map(([name]) => name).filter((name) => !shown.has(name))),
  });
  const ofTheBoard = [...shown].filter(([name]) => OF_THE_BOARD.test(String(name)));
  return grainsText(pack(new Map([...passed, ...ofTheBoard])));
}
