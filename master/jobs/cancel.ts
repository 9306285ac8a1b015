// Stops a job: it starts nowhere else, and is killed where it runs.
import type { Master } from '../master.ts';
import type { Run } from '../store/jobs.ts';
import { isUnreached, NOT_REACHED } from '../store/rollouts.ts';
import { withdraw } from './delivery.ts';

type Parts = Pick<Master, 'store' | 'links' | 'runs' | 'desired' | 'rollouts'>;

const NOT_STARTED = 'cancelled before it started';

/** Runs that have started go on. */
export function cancelPublication(master: Parts, publication: { id: number; jid: string }, user: string): void {
  master.rollouts.cancel(publication.jid, `${user} asked for it`);
  withdraw(master, publication.id, 'cancelled');
}

/** Returns what became of each device's run, by key. */
export function cancelJob(master: Parts, jid: string, user: string): Map<string, string> {
  const { store, rollouts } = master;
  const open = store.jobs.runsOf(jid).filter(({ state }) => state !== 'done');
  const unreached = store.rollouts.isOpen(jid) ? store.rollouts.members(jid, NOT_REACHED) : [];
  const publication = store.publications.madeBy(jid);
  const isUnderWay = open.length > 0 || store.rollouts.isOpen(jid);
  if (publication && publication.status !== 'rolled back' && isUnderWay) cancelPublication(master, publication, user);
  else rollouts.cancel(jid, `${user} asked for it`);
  const fates = new Map(unreached.map(({ key }) => [key, NOT_STARTED]));
  for (const run of open) fates.set(run.key, cancelRun(master, run, user));
  return fates;
}

/** Returns what became of the job on this device, if it had not ended there. */
export function cancelOnDevice(master: Parts, jid: string, key: string, user: string): string | undefined {
  const { jobs, rollouts } = master.store;
  const [run, member] = [jobs.run(jid, key), rollouts.member(jid, key)];
  if (run && run.state !== 'done') return cancelRun(master, run, user);
  if (!isUnreached(member) || !rollouts.isOpen(jid)) return undefined;
  rollouts.move(member, 'skipped', `${user} cancelled the job.`);
  return NOT_STARTED;
}

/** The order to kill is stored, so that it also reaches a device that is away. */
function cancelRun({ store, links, runs, desired }: Parts, run: Run, user: string): string {
  const { jid, key } = run;
  links.notify(key, { type: 'kill', jid });
  if (run.state === 'granted') {
    store.jobs.updateRun(run, { killed: 1 });
    return links.isOnline(key) ? 'being killed' : 'to be killed when the device returns';
  }
  if (store.jobs.run(jid, key)?.state === 'queued') runs.close(run, 'cancelled', `${user} cancelled the job.`);
  // A `state.reapply` may have taken the place of the publication's first run.
  const isOwed = store.publications.releaseTo(run.publication ?? 0, key)?.startedBy === null;
  if (isOwed && store.jobs.get(jid)?.spec.fun === 'state.reapply') desired.replaceRun(run);
  else if (run.publication !== null) desired.invalidate(run);
  return NOT_STARTED;
}
