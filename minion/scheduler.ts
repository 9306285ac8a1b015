// Starts the device's scheduled jobs. It needs no network, and keeps nothing on disk.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Result } from '../protocol/messages.ts';
import { messageOf } from '../states/errors.ts';
import { mayRunAt, readScheduleEntry, type ScheduleEntry } from '../states/schedule/entry.ts';
import { wholeSchedule } from '../states/schedule/sources.ts';
import { pack, unpackDict } from '../states/values/pack.ts';
import { type Dict, truthy, type Value } from '../states/values/value.ts';
import { localJid, SCHEDULE } from './jobs/journal.ts';
import { nextLook } from './maintenance.ts';
import type { Minion } from './minion.ts';

type Parts = Pick<Minion, 'config' | 'clock' | 'executor' | 'outbox' | 'publication' | 'reboots' | 'log'>;

/** The clock may be set at any time, so a long wait is taken in steps. */
const STEP_MS = 10_000;

export class Scheduler {
  /** By name and definition, so that a job that stays the same keeps its rhythm. */
  private readonly timed = new Map<string, AbortController>();
  private lastFault: string | undefined;
  private isStopped = false;

  constructor(private readonly parts: Parts) {}

  /** Reads the schedule again. If that fails, the jobs stay as they were. */
  refresh(): void {
    const { config, outbox, publication } = this.parts;
    if (this.isStopped) return;
    try {
      const pillar = outbox.tolerate(() => publication.read()?.inputs.pillar) ?? {};
      const jobs = wholeSchedule(config.opts, unpackDict(pillar));
      const isEnabled = truthy(jobs.get('enabled') ?? true);
      jobs.delete('enabled');
      this.keepOnly(isEnabled ? jobs : new Map());
      this.lastFault = undefined;
    } catch (error) {
      if (messageOf(error) !== this.lastFault) this.complain('', error);
      this.lastFault = messageOf(error);
    }
  }

  stop(): void {
    this.isStopped = true;
    this.keepOnly(new Map());
  }

  private keepOnly(jobs: Dict): void {
    const wanted = new Map(Array.from(jobs, (job) => [JSON.stringify(pack(job)), job]));
    for (const [key, timer] of this.timed) if (!wanted.has(key) && this.timed.delete(key)) timer.abort();
    for (const [key, [name, given]] of wanted) {
      if (this.timed.has(key)) continue;
      const timer = new AbortController();
      this.timed.set(key, timer);
      this.repeat(String(name), given, timer.signal).catch((error) => {
        if (!timer.signal.aborted) this.complain(String(name), error);
      });
    }
  }

  private async repeat(name: string, given: Value, signal: AbortSignal): Promise<void> {
    const entry = readScheduleEntry(name, given);
    if (!entry.enabled) return;
    let lastOutcome: Result['outcome'] = 'succeeded';
    for (let isDue = entry.run_on_start; isDue || (await this.untilDue(entry, signal)); isDue = false) {
      const { start = 0, end = 0 } = entry.splay ?? {};
      await pause(start + Math.random() * (end - start), signal);
      const result = await this.runWhenAllowed(name, entry, signal);
      if (!result || !entry.return_job) continue;
      // A run without changes is news only when it begins or ceases to fail.
      if (result.outcome !== lastOutcome && !this.parts.outbox.hasStarted(result.jid))
        void this.parts.outbox.deliver(result);
      lastOutcome = result.outcome;
    }
  }

  /** Returns false if the job will never be due again. */
  private async untilDue({ interval, calendars }: ScheduleEntry, signal: AbortSignal): Promise<boolean> {
    if (interval > 0) await pause(interval, signal);
    if (calendars.length === 0) return interval > 0;
    for (let due = Infinity; ; ) {
      const now = this.parts.clock.now();
      if (now !== undefined && now >= due) return true;
      if (now !== undefined) due = Math.min(...calendars.map((next) => next(now) ?? Infinity));
      await sleep(Math.min(STEP_MS, due - (now ?? 0)), undefined, { signal });
    }
  }

  /** However many runs were due during a wait, one follows it. */
  private async runWhenAllowed(name: string, entry: ScheduleEntry, signal: AbortSignal): Promise<Result | undefined> {
    const { executor, reboots, clock } = this.parts;
    const call = { fun: entry.function, arg: entry.args.map(pack), kwarg: pack(entry.kwargs) };
    const mayStart = (): boolean => !signal.aborted && reboots.obstacleToRuns() === undefined;
    while (mayRunAt(entry, clock.now())) {
      const result = mayStart() && (await executor.runScheduled(call, SCHEDULE + name, entry.return_job, mayStart));
      if (result) return result;
      await nextLook(signal);
    }
    return undefined;
  }

  /** Nobody reads a device's log, so the master hears of it too. */
  private complain(name: string, error: unknown): void {
    const [origin, text] = [SCHEDULE + name, messageOf(error)];
    this.parts.log.error(text);
    const failure = { outcome: 'failed', retcode: 1, return: `ERROR: ${text}` } as const;
    void this.parts.outbox.deliver({ jid: localJid(), fun: 'schedule.list', origin, ...failure });
  }
}

/** A single timer reaches only 24 days. */
async function pause(seconds: number, signal: AbortSignal): Promise<void> {
  const end = performance.now() + seconds * 1000;
  do await sleep(Math.min(Math.max(end - performance.now(), 0), 2 ** 31 - 1), undefined, { signal });
  while (performance.now() < end);
}
