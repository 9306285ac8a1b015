// The ways in which grains come to be believed: approved, set by an operator, or fetched by the master.
import { callFunction } from '../../states/call.ts';
import type { Context } from '../../states/context.ts';
import { messageOf, PinchError } from '../../states/errors.ts';
import { answerAsGrains } from '../../states/formats/answer.ts';
import { grainsModule } from '../../states/modules/data/grains.ts';
import { equals } from '../../states/values/compare.ts';
import { pack, unpack, unpackDict } from '../../states/values/pack.ts';
import type { Dict, Key } from '../../states/values/value.ts';
import type { Master } from '../master.ts';
import type { Device } from '../store/devices.ts';
import type { JobSpec } from '../store/jobs.ts';
import { grainsText, ownGrains, readGrains } from './grains.ts';
import { announceBinding } from './names.ts';

type Parts = Pick<Master, 'store' | 'links' | 'view' | 'desired'>;

/** Approves what the device reports now for these grains, or for all. Returns the values that were not approved before. */
export function approveGrains({ store, desired }: Parts, device: Device, names: readonly string[]): Dict {
  const stored = store.devices.grains(device.key);
  const [reported, approved] = [ownGrains(stored), readGrains(stored.approved)];
  const changed: Dict = new Map();
  for (const name of names.length > 0 ? names : new Set<Key>([...reported.keys(), ...approved.keys()])) {
    const [said, known] = [reported.get(name), approved.get(name)];
    if (said === undefined ? known === undefined : known !== undefined && equals(said, known)) continue;
    changed.set(name, said ?? null);
    if (said === undefined) approved.delete(name);
    else approved.set(name, said);
  }
  if (changed.size === 0) return changed;
  store.devices.updateGrains(device.key, { approved: grainsText(pack(approved)) });
  desired.invalidate(device);
  return changed;
}

/** Changes the grains that the master gives a device, which override its own. */
export function grantGrains(master: Parts, device: Device, edit: (granted: Dict) => void): void {
  const { store, view, desired } = master;
  const granted = readGrains(store.devices.grains(device.key).granted);
  edit(granted);
  store.devices.updateGrains(device.key, { granted: grainsText(pack(granted)) });
  announceBinding(master, device);
  view.refresh(device.id, ['grains']);
  desired.invalidate(device);
}

export function editsGrains({ fun }: Pick<JobSpec, 'fun'>): boolean {
  return /^grains\.(?:set|setvals?|append|remove|delkey|delval)$/.test(fun);
}

/** Repeats an operator's edit on the approved grains. The value comes from the job, so the device has no say in it. */
export function approveEdit(
  master: Pick<Master, 'store' | 'links'>,
  device: Device,
  { fun, arg, kwarg }: JobSpec,
): void {
  const [{ store }, { key }] = [master, device];
  const grains = readGrains(store.devices.grains(key).approved);
  const functions = new Map(grainsModule.functions?.map((each) => [each.name, each]));
  const context = { grains, registry: { functions }, host: { storeGrain() {} }, job: { retcode: 0, memo: new Map() } };
  try {
    callFunction(context as unknown as Context, fun, arg.map(unpack), unpackDict(kwarg));
    store.devices.updateGrains(key, { approved: grainsText(pack(grains)) });
    // The edit may concern a grain that it inherited.
    announceBinding(master, device);
  } catch (error) {
    // The device reports the same fault.
    if (!(error instanceof PinchError)) throw error;
  }
}

/** Asks the master's `grains_url`. Returns why the device cannot run, if the service fails and has never answered for it. */
export async function fetchGrains(
  master: Parts & Pick<Master, 'config' | 'lookups' | 'log'>,
  device: Device,
): Promise<string | undefined> {
  const { store, config, lookups, view, log } = master;
  const { grains_url: url, grains_timeout: timeout } = config.settings;
  let fetched: string | null = null;
  try {
    if (url) fetched = grainsText(pack(answerAsGrains(await lookups.ask(url, device, timeout))));
  } catch (error) {
    const last = store.devices.grains(device.key).fetched;
    if (last === null) return `the master's grains_url failed, and has no earlier grains to use: ${messageOf(error)}`;
    log.warn({ id: device.id }, `grains_url failed, so its last good grains stay: ${messageOf(error)}`);
    const grains = readGrains(last);
    grains.delete('stale_grains');
    fetched = grainsText(pack(grains.set('stale_grains', [...grains.keys()])));
  }
  const current = store.devices.byKey(device.key);
  if (current?.id !== device.id || fetched === store.devices.grains(device.key).fetched) return undefined;
  store.devices.updateGrains(device.key, { fetched });
  announceBinding(master, current);
  view.refresh(device.id, ['grains']);
  return undefined;
}
