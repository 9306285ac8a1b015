// Takes a publication back: each device that has it returns to the one that it would have without it.
import { PinchError } from '../../states/errors.ts';
import type { Master } from '../master.ts';
import type { Device } from '../store/devices.ts';
import type { Publication } from '../store/publications.ts';
import { withdraw } from './delivery.ts';
import type { StartedJob } from './start.ts';

type Parts = Pick<Master, 'store' | 'links' | 'runs' | 'desired' | 'rollouts'>;

export interface Step {
  readonly device: Device;
  /** Without one, the device keeps what it has. */
  readonly earlier: Publication | undefined;
}

/** For each device that was given the publication, and nothing newer since. */
export async function planRollback({ store, desired }: Parts, { id }: Publication): Promise<Step[]> {
  const steps: Step[] = [];
  for (const device of store.devices.accepted()) {
    if (store.publications.newestReleasedTo(device.key) === id)
      steps.push({ device, earlier: await desired.select(device, id) });
  }
  return steps;
}

/** Returns the job that applies the earlier states, if any device has to. It belongs in a transaction. */
export function rollBack(
  master: Parts,
  { id, jid }: Publication,
  steps: readonly Step[],
  user: string,
): StartedJob | undefined {
  const { store, links, runs, desired, rollouts } = master;
  const { publications, jobs } = store;
  if (publications.get(id)?.status === 'rolled back') throw new PinchError(`publication ${id} is already rolled back`);
  const going = steps.filter(({ device, earlier }) => earlier && hasStarted(master, id, device));
  rollouts.cancel(jid, `${user} rolled it back`);
  withdraw(master, id, 'rolled back');
  for (const { key } of publications.releasesOf(id)) {
    if (publications.newestReleasedTo(key) === id) desired.invalidate({ key });
    publications.revoke(id, key);
    for (const run of jobs.openRuns(key)) {
      if (run.publication === id && run.state === 'queued') runs.close(run, 'cancelled', 'It was rolled back.');
    }
  }
  if (going.length === 0) return undefined;
  const devices = going.map(({ device }) => device);
  const target = { expression: devices.map((device) => device.id), type: 'list' };
  const job = jobs.add(user, { fun: 'state.reapply', arg: [], kwarg: {}, target });
  for (const { device, earlier } of going) {
    if (earlier) publications.release(earlier.id, device);
    jobs.addRun(job.jid, device, earlier?.id);
  }
  return {
    job,
    connected: devices.filter(({ key }) => links.isOnline(key)),
    away: devices.filter(({ key }) => !links.isOnline(key)),
    publication: going[0]?.earlier?.id,
  };
}

export function hasStarted({ store }: Pick<Master, 'store'>, publication: number, { key }: Device): boolean {
  return (
    Boolean(store.publications.releaseTo(publication, key)?.startedBy) &&
    store.publications.newestReleasedTo(key) === publication
  );
}
