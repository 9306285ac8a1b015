// Giving a job or a publication to a device, and taking it back from one that has not started.
import type { Master } from '../master.ts';
import type { Device } from '../store/devices.ts';
import type { Job } from '../store/jobs.ts';
import type { Withdrawn } from '../store/publications.ts';
import { reapplies } from './kinds.ts';

type Parts = Pick<Master, 'store' | 'links' | 'runs' | 'desired'>;

export function deliver(
  { store, links, runs, desired }: Parts,
  job: Job,
  publication: number | undefined,
  device: Device,
): void {
  if (publication !== undefined) store.publications.release(publication, device);
  const own = publication ?? (reapplies(job.spec) ? store.publications.newestReleasedTo(device.key) : undefined);
  const run = store.jobs.addRun(job.jid, device, own);
  const waitsForReturn = publication !== undefined || job.expires !== null;
  if (!waitsForReturn && !links.isOnline(device.key)) runs.closeAsAway(run);
  else if (own !== undefined) desired.invalidate(device);
  else runs.offer(job, run);
}

/** The devices that have started it keep it. */
export function withdraw(master: Parts, publication: number, status: Withdrawn): void {
  const { store, desired } = master;
  store.publications.setStatus(publication, status);
  const unstarted = store.publications.releasesOf(publication).filter(({ startedBy }) => startedBy === null);
  for (const { key } of unstarted) withdrawFrom(master, publication, key);
  // One of these may be about to pick it.
  for (const stale of store.desired.stale(Number.MAX_SAFE_INTEGER)) desired.invalidate(stale);
}

export function withdrawFrom({ store, runs, desired }: Parts, publication: number, key: string): void {
  if (store.publications.releaseTo(publication, key)?.startedBy === null) {
    store.publications.revoke(publication, key);
    for (const run of store.jobs.openRuns(key)) {
      if (run.publication === publication) runs.close(run, 'cancelled', `Publication ${publication} was withdrawn.`);
    }
  }
  desired.invalidate({ key });
}
