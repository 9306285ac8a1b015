import type { EventEmitter } from 'node:events';
import type { FleetEvent } from '../protocol/public.ts';
import type { Device, RunSummary } from './store/devices.ts';
import type { Run } from './store/jobs.ts';

export interface FinishedRun {
  readonly run: Run;
  /** Packed. */
  readonly returned: unknown;
  /** Set for a state run that was no dry run. */
  readonly summary?: RunSummary;
}

export interface HaltedRollout {
  readonly jid: string;
  readonly publication: number | null;
  readonly reason: string;
  /** The IDs of the devices that failed. */
  readonly failed: readonly string[];
}

/** A step of a rollout, in words for the operator. */
export interface RolloutProgress {
  readonly jid: string;
  readonly text: string;
  readonly failure?: { readonly key: string; readonly reason: string };
}

/** What happens in the master. Each is emitted once what it tells of is committed. */
export type Events = EventEmitter<{
  online: [key: string];
  offline: [key: string];
  pending: [device: Device];
  accepted: [device: Device];
  deleted: [device: Device];
  renamed: [device: Device, from: string];
  progress: [progress: RolloutProgress];
  halted: [halted: HaltedRollout];
  postponed: [run: Run];
  /** As it went to `pinch/event/`. */
  announced: [event: FleetEvent];
  revoked: [login: string];
  finished: [finished: FinishedRun];
}>;
