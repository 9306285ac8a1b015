import { anything, required, text } from '../../../states/params.ts';
import { str } from '../../../states/values/print.ts';
import type { Dict, Value } from '../../../states/values/value.ts';
import { isOperator } from '../../access/caller.ts';
import { approveGrains, fetchGrains, grantGrains } from '../../devices/approval.ts';
import { reportedGrains, shownGrains } from '../../devices/grains.ts';
import { defineMasterFunction, type MasterFunction } from '../declare.ts';
import { forEachTargeted, requiredTarget, targeted, targetParams, targetType } from './targeting.ts';

const grain = required(text, 'The name of a top-level grain.');

export const grainFunctions: readonly MasterFunction[] = [
  defineMasterFunction({
    name: 'grains.approve',
    doc: 'Lets pillar believe what devices now report for some grains, or for all. Held devices then run.',
    params: { tgt: requiredTarget },
    rest: 'The grains, and `tgt_type`.',
    only: 'operator',
    run({ tgt }, { master }, { positional, keywords }) {
      const names = [...positional, ...[keywords.get('grains') ?? []].flat()].map(str);
      const target = { tgt, tgt_type: str(keywords.get('tgt_type') ?? 'glob') };
      return forEachTargeted(master, target, (device) => approveGrains(master, device, names));
    },
  }),
  defineMasterFunction({
    name: 'grains.grant',
    doc: "Gives devices a grain from the master, also while they are away. It is approved, and overrides the device's own.",
    params: { tgt: requiredTarget, grain, value: required(anything, 'Its value.'), tgt_type: targetType },
    run: (args, { master }) =>
      forEachTargeted(master, args, (device) => {
        grantGrains(master, device, (granted) => granted.set(args.grain, args.value));
        return true;
      }),
  }),
  defineMasterFunction({
    name: 'grains.revoke',
    doc: 'Takes back a grain that `grains.grant` or a token gave.',
    params: { tgt: requiredTarget, grain, tgt_type: targetType },
    run: (args, { master }) =>
      forEachTargeted(master, args, (device) => {
        grantGrains(master, device, (granted) => granted.delete(args.grain));
        return true;
      }),
  }),
  defineMasterFunction({
    name: 'grains.refresh',
    doc: "Asks the master's `grains_url` again. Devices whose pillar changes by it run their publication again.",
    params: targetParams,
    async run(target, { master, caller }) {
      const refreshed = (await targeted(master, target)).map(async (device): Promise<[string, Value]> => {
        const failure = await fetchGrains(master, device);
        master.desired.invalidate(device);
        return [device.id, master.masking.reason(caller, failure ?? null) ?? true];
      });
      return new Map(await Promise.all(refreshed));
    },
  }),
  defineMasterFunction({
    name: 'cache.grains',
    doc: 'Gives the grains that the master has for devices, connected or not.',
    params: targetParams,
    readOnly: true,
    async run(target, { master, caller }): Promise<Dict> {
      const devices = await targeted(master, target);
      const read = isOperator(caller) ? reportedGrains : shownGrains;
      return new Map(devices.map(({ id, key }) => [id, read(id, master.store.devices.grains(key))]));
    },
  }),
];
