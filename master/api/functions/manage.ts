import { dict } from '../../../states/values/value.ts';
import type { Master } from '../../master.ts';
import { defineMasterFunction, type MasterFunction } from '../declare.ts';
import { type TargetArgs, targeted, targetParams } from './targeting.ts';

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
