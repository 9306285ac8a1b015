// Where each device stands with its desired state, and why.
import { WAITING_FOR_INVENTORY } from '../../sources/waiting.ts';
import type { Master } from '../master.ts';
import type { Device } from '../store/devices.ts';
import type { Progress } from '../store/progress.ts';
import type { OpenRollout } from '../store/rollouts.ts';

/** `waiting` is for inventory; `unassigned` means that no publication is meant for the device. */
export const CONDITIONS = ['converged', 'pending', 'postponed', 'waiting', 'failed', 'held', 'unassigned'] as const;
export type Condition = (typeof CONDITIONS)[number];

type Standing = [Condition, reason: string | null];

export interface DeviceStatus {
  readonly id: string;
  readonly key: string;
  readonly online: boolean;
  /** In milliseconds since 1970. For a connected device, now. */
  readonly lastContact: number | null;
  /** The one that it should have. */
  readonly publication: number | null;
  readonly commit: string | null;
  readonly condition: Condition;
  readonly reason: string | null;
  /** The job whose result shows more. */
  readonly jid: string | null;
}

/** Of every accepted device by default. */
export function fleetStatus(
  { store, links }: Pick<Master, 'store' | 'links'>,
  devices: readonly Device[] = store.devices.accepted(),
): DeviceStatus[] {
  const now = Date.now();
  const commits = new Map<number, string | null>();
  const commitOf = (publication: number): string | null => {
    if (!commits.has(publication))
      commits.set(publication, store.publications.get(publication)?.spec.snapshot.commits.base ?? null);
    return commits.get(publication) ?? null;
  };
  const keys = devices.map(({ key }) => key);
  const [progresses, rollouts] = [store.progress.of(keys), store.rollouts.newestOpenFor(keys)];
  return devices.map(({ id, key, lastSeen }) => {
    const online = links.isOnline(key);
    const progress = progresses.get(key);
    const { publication = null, jid = null, gitCommit = null } = progress ?? {};
    const [condition, reason] = beforeItsBatch(rollouts.get(key), publication, judge(progress, online));
    const commit = gitCommit ?? (publication === null ? null : commitOf(publication));
    return { id, key, online, lastContact: online ? now : lastSeen, publication, commit, condition, reason, jid };
  });
}

/** A device that a rollout has not reached is not done, however well it stands with the publication before. */
function beforeItsBatch(ahead: OpenRollout | undefined, own: number | null, standing: Standing): Standing {
  const isSettled = standing[0] === 'converged' || standing[0] === 'unassigned';
  if (!isSettled || !ahead || ahead.publication <= (own ?? 0)) return standing;
  return ahead.status === 'running'
    ? ['pending', `the rollout of publication ${ahead.publication} has not reached it`]
    : [standing[0], `publication ${ahead.publication} halted before it`];
}

function judge(progress: Progress | undefined, online: boolean): Standing {
  if (progress?.stale) return ['pending', 'its desired state is being worked out'];
  if (!progress?.publication) return ['unassigned', 'no publication matches it'];
  const { state, postponed, outcome, reason, note, offered, retryAt, failure } = progress;
  if (!offered) return [note?.startsWith(WAITING_FOR_INVENTORY) ? 'waiting' : 'held', note];
  if (postponed) return ['postponed', postponed];
  if (failure && retryAt === null) return ['failed', failure];
  if (state === 'granted') return ['pending', online ? 'running' : 'it left during the run'];
  if (state !== 'done') return ['pending', online ? 'about to start' : 'away'];
  if (outcome === 'succeeded' && reason) return ['pending', reason];
  if (outcome === 'succeeded') return note === WAITING_FOR_INVENTORY ? ['waiting', note] : ['converged', null];
  if (retryAt !== null) return ['pending', `to be tried again: ${reason}`];
  return [outcome === 'held' ? 'held' : 'failed', reason];
}
