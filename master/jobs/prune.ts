// Keeps the store and the object folders from growing for ever. It works in short steps, between which the master answers.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageOf } from '../../states/errors.ts';
import type { Master } from '../master.ts';
import { jidAt } from '../store/jobs.ts';
import type { Publication } from '../store/publications.ts';
import type { Store } from '../store/store.ts';

type Parts = Pick<Master, 'config' | 'store' | 'sources'>;

const STEP = 1000;
const FIRST_AFTER_MS = 300_000;
const EVERY_MS = 3_600_000;
const EVERYONE = 'glob *';

export type Pruned = Readonly<Record<'results' | 'publications' | 'objects', number>>;

/** Returns the function that stops it. */
export function startPruning(master: Parts & Pick<Master, 'log'>): () => void {
  const pruneAndLog = (): void => {
    prune(master).then(
      (pruned) => master.log.debug(pruned, 'pruned'),
      (error) => master.log.error(`history could not be pruned: ${messageOf(error)}`),
    );
  };
  const timers = [setTimeout(pruneAndLog, FIRST_AFTER_MS), setInterval(pruneAndLog, EVERY_MS)];
  return () => timers.forEach(clearTimeout);
}

export async function prune(master: Parts): Promise<Pruned> {
  const { store, sources } = master;
  const publications = await prunePublications(master);
  const results = await pruneJobs(master);
  await store.durable();
  return { results, publications, objects: await sources.prune(() => store.history.snapshotsInUse()) };
}

async function pruneJobs({ config, store }: Parts): Promise<number> {
  const { keep_jobs_seconds, keep_jobs_megabytes } = config.settings;
  const oldest = keep_jobs_seconds > 0 ? Date.now() - keep_jobs_seconds * 1000 : 0;
  const [firstJid, lastJid] = [jidAt(Math.max(0, oldest)), jidAt(Date.now())];
  // A job's times come from a clock that may have said 1970, but its ID never goes back.
  const hasRecentId = (jid: string): boolean => jid >= firstJid && jid <= lastJid;
  let room = keep_jobs_megabytes > 0 ? keep_jobs_megabytes * 2 ** 20 : Infinity;
  let removed = 0;
  // The newest job stays, since the next job's ID has to follow it.
  let before = store.jobs.newest(1)[0]?.jid ?? '';
  for (let page = store.history.sizes(before, STEP); page.length > 0; page = store.history.sizes(before, STEP)) {
    const removedBefore = removed;
    let open: Set<string> | undefined;
    for (const { jid, time, bytes } of page) {
      before = jid;
      room -= bytes;
      if (room >= 0 && (time >= oldest || hasRecentId(jid))) continue;
      open ??= store.history.openJobs();
      if (!open.has(jid)) removed += await removeJob(store, jid);
      if (removed - removedBefore >= STEP) break;
    }
    await nextTurn();
  }
  return removed;
}

async function removeJob({ history }: Store, jid: string): Promise<number> {
  // First, so that its rollout cannot be resumed while its runs are going.
  history.removeRollout(jid);
  for (let removed = 0; ; await nextTurn()) {
    const step = history.removeRuns(jid, STEP);
    removed += step;
    if (step === STEP) continue;
    history.removeJobIfEmpty(jid);
    return removed;
  }
}

async function prunePublications({ config, store }: Parts): Promise<number> {
  const kept = Math.max(2, config.settings.keep_publications);
  for (const [index, { key }] of store.devices.all().entries()) {
    store.history.trimReleases(key, kept);
    if (index % STEP === 0) await nextTurn();
  }
  const newerByTarget = new Map<string, number>();
  const newer = (target: string): number => newerByTarget.get(target) ?? 0;
  let pruned = 0;
  for (const [age, publication] of store.publications.kept().entries()) {
    const { id, status } = publication;
    const target = targetOf(publication);
    // A device that is still to come takes the newest that matches it, or after a rollback the one before.
    const isSelectable = status === 'released' && Math.max(newer(target), newer(EVERYONE)) < kept;
    if (status === 'released') newerByTarget.set(target, newer(target) + 1);
    if (age < kept || isSelectable || status === 'staged' || store.history.isReleased(id)) continue;
    store.history.prunePublication(id);
    if (status === 'halted') store.rollouts.update(publication.jid, { status: 'cancelled' });
    pruned += 1;
  }
  return pruned;
}

function targetOf({ spec: { target } }: Publication): string {
  return `${target.type} ${target.expression}`;
}
