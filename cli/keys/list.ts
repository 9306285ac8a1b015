// Listing keys and fingerprints, in Salt's groups.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, PinchError } from '../../states/errors.ts';
import { toPlain } from '../../states/values/pack.ts';
import { str } from '../../states/values/print.ts';
import { type Dict, dict } from '../../states/values/value.ts';
import { callMaster, type Daemon, NotRunning } from '../api-client.ts';
import { oneLine, type Paint } from '../output/style.ts';
import type { KeySession } from './session.ts';

/** Pinch never denies a key: a second device that asks for a name waits under another. The group is for scripts. */
export const GROUPS = {
  accepted: { field: 'minions', title: 'Accepted Keys:', colour: 'green' },
  denied: { field: 'minions_denied', title: 'Denied Keys:', colour: 'yellow' },
  pending: { field: 'minions_pre', title: 'Unaccepted Keys:', colour: 'red' },
  rejected: { field: 'minions_rejected', title: 'Rejected Keys:', colour: 'blue' },
} as const;

export type Status = keyof typeof GROUPS;
export const STATUSES = Object.keys(GROUPS) as Status[];

export interface DeviceKey {
  readonly id: string;
  readonly status: Status;
  readonly fingerprint: string;
  readonly serial?: string | null;
  readonly model?: string | null;
  readonly address?: string | null;
  readonly wish?: string | null;
  readonly hint?: string | null;
}

/** The keys whose IDs match any of the comma-separated globs, sorted by ID. */
export async function fetchKeys(master: Daemon, globs: string): Promise<DeviceKey[]> {
  const keys = toPlain(await callMaster(master, 'key.list', { match: globs })) as unknown as DeviceKey[];
  return keys.sort((a, b) => (a.id < b.id ? -1 : 1));
}

export async function listKeys({ master, printer }: KeySession, statuses: readonly Status[]): Promise<void> {
  const keys = await fetchKeys(master, '*');
  if (printer.forPeople) printer.lines(describeKeys(keys, printer.paint, statuses));
  else printer.data(groupIds(keys, statuses));
}

export function describeKeys(keys: readonly DeviceKey[], paint: Paint, statuses = statusesOf(keys)): string[] {
  return statuses.flatMap((status) => {
    const { title, colour } = GROUPS[status];
    const lines = withStatus(keys, status).map((key) => paint(colour, oneLine(key.id)) + details(key));
    return [paint(colour, title), ...lines];
  });
}

export function groupIds(keys: readonly DeviceKey[], statuses = statusesOf(keys)): Dict {
  return new Map(statuses.map((status) => [GROUPS[status].field, withStatus(keys, status).map((key) => key.id)]));
}

/** Without globs, the master's and every device's. `master` alone also works while the master is stopped. */
export async function listFingerprints({ master, printer }: KeySession, globs: string | undefined): Promise<void> {
  const onlyMaster = globs === 'master' || globs === 'master.pub';
  const keys = onlyMaster ? [] : await fetchKeys(master, globs ?? '*');
  if (globs !== undefined && !onlyMaster && keys.length === 0) throw new PinchError(`no key matches '${globs}'`);
  const local = { field: 'local', title: 'Local Keys:', colour: 'cyan' } as const;
  const own =
    onlyMaster || globs === undefined ? [{ id: 'master.pub', fingerprint: await masterFingerprint(master) }] : [];
  const groups = [
    { ...local, members: own },
    ...STATUSES.map((each) => ({ ...GROUPS[each], members: withStatus(keys, each) })),
  ];
  const data = dict();
  const lines: string[] = [];
  for (const { field, title, colour, members } of groups.filter((group) => group.members.length > 0)) {
    data.set(field, new Map(members.map(({ id, fingerprint }) => [id, fingerprint])));
    lines.push(printer.paint(colour, title));
    for (const { id, fingerprint } of members) lines.push(printer.paint(colour, oneLine(`${id}:  ${fingerprint}`)));
  }
  if (printer.forPeople) printer.lines(lines);
  else printer.data(data);
}

async function masterFingerprint(master: Daemon): Promise<string> {
  try {
    return str(await callMaster(master, 'key.master_finger'));
  } catch (error) {
    if (!(error instanceof NotRunning)) throw error;
  }
  try {
    return readFileSync(join(master.paths.data, 'master.finger'), 'utf8').trim();
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
    throw new PinchError(`there is no master key in ${master.paths.data}: pinch-master makes one when it first starts`);
  }
}

function withStatus(keys: readonly DeviceKey[], status: Status): DeviceKey[] {
  return keys.filter((key) => key.status === status);
}

function statusesOf(keys: readonly DeviceKey[]): readonly Status[] {
  return STATUSES.filter((status) => keys.some((key) => key.status === status));
}

/** What helps to tell which board is waiting, and any name that a device asks for in vain. */
function details({ id, status, serial, model, address, wish, hint }: DeviceKey): string {
  const asks = wish && wish !== id && `asks to be ${wish}`;
  const waiting = [serial && `serial ${serial}`, model, address && `from ${address}`, asks, hint];
  const facts = (status === 'pending' ? waiting : [asks]).filter(Boolean);
  return facts.length > 0 ? `  (${oneLine(facts.join(', '))})` : '';
}
