// How the master's functions name devices.
import { PinchError } from '../../../states/errors.ts';
import { anything, defaulted, required, text } from '../../../states/params.ts';
import { str } from '../../../states/values/print.ts';
import type { Dict, Value } from '../../../states/values/value.ts';
import { noMatch, prepareTarget } from '../../jobs/targets.ts';
import type { Master } from '../../master.ts';
import type { Device } from '../../store/devices.ts';
import type { Target } from '../../store/jobs.ts';

export const requiredTarget = required(anything, 'Which devices.');
export const targetType = defaulted(text, 'glob', 'How `tgt` is read: glob, pcre, list, grain, compound, …');
export const targetParams = { tgt: defaulted(anything, '*', 'Which devices.'), tgt_type: targetType };
export const deviceId = required(text, "The device's ID.");

export interface TargetArgs {
  readonly tgt: Value;
  readonly tgt_type: string;
}

export function targetFrom({ tgt, tgt_type }: TargetArgs): Target {
  return Array.isArray(tgt) ? { expression: tgt.map(str), type: 'list' } : { expression: str(tgt), type: tgt_type };
}

export async function targeted(master: Master, target: TargetArgs): Promise<Device[]> {
  return (await prepareTarget(master, targetFrom(target)))();
}

/** Changes the matching devices in one transaction, and returns what `change` gave for each. */
export async function forEachTargeted(
  master: Master,
  target: TargetArgs,
  change: (device: Device) => Value,
): Promise<Dict> {
  const devices = await targeted(master, target);
  if (devices.length === 0) throw noMatch(master, targetFrom(target));
  return master.store.transaction(() => new Map(devices.map((device) => [device.id, change(device)])));
}

export function acceptedDevice({ store }: Master, id: string): Device {
  const device = store.devices.byId(id);
  if (device?.status !== 'accepted') throw new PinchError(`there is no accepted device '${id}'`);
  return device;
}
