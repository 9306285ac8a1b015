// What the minion needs to know to undo a run that cut the device off.
import type { Chunk } from '../compile/chunks.ts';
import type { Context } from '../context.ts';
import { seconds } from '../params.ts';
import type { Result } from './result.ts';

/** In the job's memo under `lifeline`, after a real run. */
export interface LifelineRequest {
  /** The longest `lifeline` among the states that changed something. */
  seconds: number | undefined;
  /** The services that reacted to a `watch` or `listen`. */
  readonly services: string[];
}

export class Lifeline {
  private readonly request: LifelineRequest = { seconds: undefined, services: [] };

  constructor(private readonly context: Context) {}

  noteResult({ low }: Chunk, { changes }: Result): void {
    if (changes.size > 0 && low.has('lifeline')) this.lengthen(seconds.read(low.get('lifeline') ?? null));
  }

  /** A restart that failed counts too: the service may now be down. */
  noteReaction({ module, name }: Chunk, { skippedBy }: Result): void {
    if (module === 'service' && !skippedBy) this.request.services.push(name);
  }

  /** Joins what a run within this one, started by `module.run`, has left in the memo. */
  publish(): void {
    const { memo } = this.context.job;
    const inner = memo.get('lifeline') as LifelineRequest | undefined;
    this.lengthen(inner?.seconds);
    const services = [...new Set([...(inner?.services ?? []), ...this.request.services])];
    memo.set('lifeline', { ...this.request, services });
  }

  private lengthen(given: number | undefined): void {
    if (given !== undefined) this.request.seconds = Math.max(given, this.request.seconds ?? 0);
  }
}
