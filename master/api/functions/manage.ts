import { anything, defaulted, text } from '../../../states/params.ts';
import { str } from '../../../states/values/print.ts';
import { dict, type Value } from '../../../states/values/value.ts';
import { prepareTarget } from '../../jobs/targets.ts';
import type { Master } from '../../master.ts';
import type { Device } from '../../store/devices.ts';
import { defineMasterFunction, type MasterFunction } from '../declare.ts';

export const targetParams = {
  tgt: defaulted(anything, '*', 'Which devices.'),
  tgt_type: defaulted(text, 'glob', 'How `tgt` is read: glob, pcre, list, grain, compound, …'),
};

interface TargetArgs {
  readonly tgt: Value;
  readonly tgt_type: string;
}

export async function targeted(master: Master, { tgt, tgt_type }: TargetArgs): Promise<Device[]> {
  const target = Array.isArray(tgt)
    ? { expression: tgt.map(str), type: 'list' }
    : { expression: str(tgt), type: tgt_type };
  return (await prepareTarget(master, target))();
}

async function presence(master: Master, target: TargetArgs): Promise<{ up: string[]; down: string[] }> {
  const devices = await targeted(master, target);
  const names = (online: boolean): string[] =>
    devices.filter(({ key }) => master.links.isOnline(key) === online).map(({ id }) => id);
  return { up: names(true), down: names(false) };
}

export const manageFunctions: readonly MasterFunction[] = [
  defineMasterFunction({
    name: 'manage.status',
    doc: 'Lists the accepted devices that are connected, and those that are away.',
    params: targetParams,
    readOnly: true,
    run: async (target, { master }) => dict(await presence(master, target)),
  }),
  defineMasterFunction({
    name: 'manage.up',
    doc: 'Lists the connected devices.',
    params: targetParams,
    readOnly: true,
    run: async (target, { master }) => (await presence(master, target)).up,
  }),
  defineMasterFunction({
    name: 'manage.down',
    doc: 'Lists the devices that are away.',
    params: targetParams,
    readOnly: true,
    run: async (target, { master }) => (await presence(master, target)).down,
  }),
  defineMasterFunction({
    name: 'manage.versions',
    doc: 'Gives the version of Pinch that each device last reported.',
    params: targetParams,
    readOnly: true,
    run: async (target, { master }) =>
      new Map((await targeted(master, target)).map(({ id, version }) => [id, version])),
  }),
  defineMasterFunction({
    name: 'target.preview',
    doc: 'Lists the devices that a target means, connected or not.',
    params: targetParams,
    readOnly: true,
    run: async (target, { master }) => (await targeted(master, target)).map(({ id }) => id),
  }),
];
