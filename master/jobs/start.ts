// Turns a request into a stored job, with a run for each device that it means.
import { PinchError } from '../../states/errors.ts';
import type { Master } from '../master.ts';
import type { Device } from '../store/devices.ts';
import type { Job, JobSpec } from '../store/jobs.ts';
import { carriesPillar, needsSnapshot, publishes, reapplies } from './kinds.ts';
import { prepareTarget } from './targets.ts';

type Parts = Pick<Master, 'config' | 'store' | 'sources' | 'links' | 'runs' | 'desired'>;

export interface StartedJob {
  readonly job: Job;
  readonly connected: readonly Device[];
  readonly away: readonly Device[];
  readonly publication?: number;
}

export interface StartOptions {
  readonly user: string;
  /** Seconds for which it is kept for devices that are away. */
  readonly ttl?: number;
  /** Called before any run can finish. */
  onStored?(started: StartedJob): void;
}

export async function startJob(master: Parts, asked: JobSpec, options: StartOptions): Promise<StartedJob> {
  const { store, links, sources } = master;
  const snapshot = asked.snapshot ?? (needsSnapshot(asked) ? await sources.snapshot() : undefined);
  const spec = { ...asked, snapshot };
  const select = await prepareTarget(master, spec.target, { snapshot, approvedOnly: carriesPillar(spec) });
  const devices = select();
  if (devices.length === 0 && !(publishes(spec) && mayMatchLater(spec))) throw noMatch(spec);

  const started = store.transaction(() => {
    const expires = options.ttl === undefined || publishes(spec) ? null : Date.now() + options.ttl * 1000;
    const job = store.jobs.add(options.user, spec, expires);
    const stored: StartedJob = {
      job,
      connected: devices.filter(({ key }) => links.isOnline(key)),
      away: devices.filter(({ key }) => !links.isOnline(key)),
      publication: publishes(spec) ? store.publications.add(job, 'released') : undefined,
    };
    store.afterCommit(() => options.onStored?.(stored));
    for (const device of devices) addRun(master, stored, device);
    return stored;
  });
  await store.durable();
  return started;
}

function addRun({ store, links, runs, desired }: Parts, { job, publication }: StartedJob, device: Device): void {
  if (publication !== undefined) store.publications.release(publication, device);
  const own = reapplies(job.spec) ? store.publications.newestReleasedTo(device.key) : publication;
  const run = store.jobs.addRun(job.jid, device, own);
  const waitsForReturn = publication !== undefined || job.expires !== null;
  if (!waitsForReturn && !links.isOnline(device.key)) runs.closeAsAway(run);
  else if (own !== undefined) desired.invalidate(device);
  else runs.offer(job, run);
}

/** A pattern is worth publishing for devices still to come; a plain name that matches nothing is a typing error. */
function mayMatchLater({ target }: JobSpec): boolean {
  return target.type !== 'list' && (target.type !== 'glob' || /[*?[]/.test(String(target.expression)));
}

function noMatch(spec: JobSpec): PinchError {
  const remark = carriesPillar(spec) ? ' (a job that carries pillar is matched on approved grains only)' : '';
  return new PinchError(`no accepted device matches the target '${spec.target.expression}'${remark}`);
}
