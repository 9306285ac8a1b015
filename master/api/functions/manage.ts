import { version } from '../../../package.json';
import { compareVersions } from '../../../states/modules/software/pkg/version.ts';
import { type Dict, dict } from '../../../states/values/value.ts';
import type { Master } from '../../master.ts';
import { defineMasterFunction, type MasterFunction } from '../declare.ts';
import { type TargetArgs, targeted, targetParams } from './targeting.ts';

async function presence(master: Master, target: TargetArgs): Promise<{ up: string[]; down: string[] }> {
  const devices = await targeted(master, target);
  const names = (online: boolean): string[] =>
    devices.filter(({ key }) => master.links.isOnline(key) === online).map(({ id }) => id);
  return { up: names(true), down: names(false) };
}

function listing(group: 'up' | 'down', doc: string, otherNames: readonly string[]): MasterFunction[] {
  return [group, ...otherNames].map((name) =>
    defineMasterFunction({
      name: `manage.${name}`,
      doc: name === group ? doc : `The same as \`manage.${group}\`.`,
      params: targetParams,
      readOnly: true,
      run: async (target, { master }) => (await presence(master, target))[group],
    }),
  );
}

/** With Salt's labels, which scripts look for. */
async function versions(master: Master, target: TargetArgs): Promise<Dict> {
  const groups = new Map<string, Dict>();
  for (const { id, key, version: reported } of await targeted(master, target)) {
    const running = master.links.isOnline(key) && (reported ?? false);
    const label = running === false ? 'Minion offline' : versionLabel(compareVersions(running, version));
    groups.set(label, (groups.get(label) ?? dict()).set(id, running));
  }
  return new Map([...dict({ Master: version }), ...groups]);
}

function versionLabel(order: number): string {
  if (order === 0) return 'Up to date';
  return order < 0 ? 'Minion requires update' : 'Minion newer than master';
}

export const manageFunctions: readonly MasterFunction[] = [
  defineMasterFunction({
    name: 'manage.status',
    doc: 'Lists the accepted devices that are connected, and those that are away.',
    params: targetParams,
    readOnly: true,
    run: async (target, { master }) => dict(await presence(master, target)),
  }),
  ...listing('up', 'Lists the connected devices.', ['present', 'alived']),
  ...listing('down', 'Lists the devices that are away.', ['not_present', 'not_alived']),
  defineMasterFunction({
    name: 'manage.versions',
    doc: "Groups the devices by how their version of Pinch compares with the master's.",
    params: targetParams,
    readOnly: true,
    run: (target, { master }) => versions(master, target),
  }),
  defineMasterFunction({
    name: 'target.preview',
    doc: 'Lists the devices that a target means, connected or not.',
    params: targetParams,
    readOnly: true,
    run: async (target, { master }) => (await targeted(master, target)).map(({ id }) => id),
  }),
];
