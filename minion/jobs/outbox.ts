// Keeps each result until the master confirms that it is stored.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Result } from '../../protocol/messages.ts';
import { messageOf } from '../../states/errors.ts';
import type { Link } from '../link/link.ts';
import { type Entry, type Journal, SCHEDULE } from './journal.ts';

const RETRY_AFTER_REFUSAL_MS = 30_000;
/** Of the results of schedules, which pile up while the master is out of reach. */
const MOST_SCHEDULED = { results: 100, bytes: 8 * 1024 * 1024 };

interface Waiting {
  readonly result: Result;
  readonly bytes: number;
  readonly settled: () => void;
}

export class Outbox {
  /** The jobs that have started here. It works on in memory when the disk does not. */
  private readonly started: Set<string>;
  private readonly unconfirmed: Set<string>;
  /** Results go in order, so that the master's view of the last run is right. The first is under way. */
  private readonly queue: Waiting[] = [];

  constructor(
    private readonly journal: Journal,
    private readonly link: Link,
    private readonly log: Logger,
  ) {
    this.unconfirmed = new Set(journal.unconfirmed());
    this.started = new Set(journal.confirmed());
  }

  get jids(): string[] {
    return [...this.unconfirmed];
  }

  hasStarted(jid: string): boolean {
    return this.started.has(jid) || this.unconfirmed.has(jid);
  }

  /** A full disk must not stop the job that would clear it: the master's single grant keeps it from running twice. */
  begin(entry: Entry): void {
    this.unconfirmed.add(entry.jid);
    this.tolerate(() => this.journal.write(entry));
  }

  /** Resolves with the receipt. */
  deliver(result: Result): Promise<void> {
    this.unconfirmed.add(result.jid);
    return new Promise((settled) => {
      const bytes = result.origin?.startsWith(SCHEDULE) && !result.undone ? JSON.stringify(result).length : 0;
      if (this.queue.push({ result, bytes, settled }) === 1) void this.sendAll();
      else this.dropOldestScheduled();
    });
  }

  /** For a step on the disk whose failure must not stop the minion. */
  tolerate<T>(step: () => T): T | undefined {
    try {
      return step();
    } catch (error) {
      this.log.error(`the minion goes on without one of its records: ${messageOf(error)}`);
      return undefined;
    }
  }

  private async sendAll(): Promise<void> {
    for (let [first] = this.queue; first; [first] = this.queue) {
      try {
        await this.link.insist('result', first.result);
        this.settle(first);
      } catch (error) {
        this.log.warn({ jid: first.result.jid }, `the master did not take a result: ${messageOf(error)}`);
        await sleep(RETRY_AFTER_REFUSAL_MS, undefined, { ref: false });
      }
    }
  }

  /** The one that is under way stays, and so does the newest. */
  private dropOldestScheduled(): void {
    const scheduled = this.queue.filter(({ bytes }) => bytes > 0);
    let [count, size] = [scheduled.length, scheduled.reduce((sum, { bytes }) => sum + bytes, 0)];
    for (const oldest of scheduled.slice(0, -1).filter((each) => each !== this.queue[0])) {
      if (count <= MOST_SCHEDULED.results && size <= MOST_SCHEDULED.bytes) return;
      [count, size] = [count - 1, size - oldest.bytes];
      this.settle(oldest);
    }
  }

  private settle(waiting: Waiting): void {
    const { result, settled } = waiting;
    this.queue.splice(this.queue.indexOf(waiting), 1);
    // A result that replaces this one may be behind it.
    if (!this.queue.some((each) => each.result.jid === result.jid)) this.forget(result);
    settled();
  }

  private forget(result: Result): void {
    this.unconfirmed.delete(result.jid);
    if (result.origin === undefined) this.started.add(result.jid);
    const [oldest] = this.started;
    if (oldest && this.started.size > 1000) this.started.delete(oldest);
    this.tolerate(() => this.journal.confirm(result));
  }
}
