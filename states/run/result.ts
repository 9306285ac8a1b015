import type { Chunk } from '../compile/chunks.ts';
import { type Dict, dict, float } from '../values/value.ts';

export interface Result {
  /** `null` in a dry run that would change something. */
  readonly result: boolean | null;
  readonly comment: string;
  readonly changes: Dict;
  readonly warnings?: readonly string[];
  /** What kept the state from running, if it is not a failure. */
  readonly skippedBy?: 'guard' | 'requisite';
  /** Its changes do not stand in for the reaction to a `watch`. */
  readonly stillReacts?: boolean;
  /** Reported as `null`, though it is a failure to the states that depend on it. */
  readonly shownAsPending?: boolean;
}

export interface Timing {
  readonly start: Date;
  readonly milliseconds: number;
}

export function failure(comment: string): Result {
  return { result: false, comment, changes: new Map() };
}

export function skipped(skippedBy: Result['skippedBy'], comment: string): Result {
  return { result: true, comment, changes: new Map(), skippedBy };
}

/** Salt's shape. */
export function showResult(chunk: Chunk, result: Result, runNumber: number, { start, milliseconds }: Timing): Dict {
  const clock = [start.getHours(), start.getMinutes(), start.getSeconds()].map((part) => String(part).padStart(2, '0'));
  return dict({
    name: chunk.name,
    changes: result.changes,
    result: result.shownAsPending ? null : result.result,
    comment: result.comment,
    warnings: result.warnings?.length ? [...result.warnings] : undefined,
    __state_ran__: result.skippedBy === 'requisite' ? false : undefined,
    __sls__: chunk.sls ?? null,
    __run_num__: runNumber,
    start_time: `${clock.join(':')}.${String(start.getMilliseconds()).padStart(3, '0')}000`,
    duration: float(Math.round(milliseconds * 1000) / 1000),
    __id__: chunk.id,
  });
}
