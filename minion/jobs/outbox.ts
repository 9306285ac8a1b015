// Keeps each result until the master confirms that it is stored.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Result } from '../../protocol/messages.ts';
import { messageOf } from '../../states/errors.ts';
import type { Link } from '../link/link.ts';
import type { Entry, Journal } from './journal.ts';

const RETRY_AFTER_REFUSAL_MS = 30_000;

export class Outbox {
  /** The jobs that have started here. It works on in memory when the disk does not. */
  private readonly started: Set<string>;
  private readonly unconfirmed: Set<string>;
  private sending: Promise<void> = Promise.resolve();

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

  /** Resolves with the receipt. Results go in order, so that the master's view of the last run is right. */
  deliver(result: Result): Promise<void> {
    this.unconfirmed.add(result.jid);
    this.sending = this.sending.then(() => this.send(result));
    return this.sending;
  }

  private async send(result: Result): Promise<void> {
    for (;;) {
      try {
        await this.link.insist('result', result);
        break;
      } catch (error) {
        this.log.warn({ jid: result.jid }, `the master did not take a result: ${messageOf(error)}`);
        await sleep(RETRY_AFTER_REFUSAL_MS, undefined, { ref: false });
      }
    }
    this.unconfirmed.delete(result.jid);
    if (result.origin === undefined) this.started.add(result.jid);
    const [oldest] = this.started;
    if (oldest && this.started.size > 1000) this.started.delete(oldest);
    this.tolerate(() => this.journal.confirm(result));
  }

  private tolerate(write: () => void): void {
    try {
      write();
    } catch (error) {
      this.log.error(`the journal cannot be written: ${messageOf(error)}`);
    }
  }
}
