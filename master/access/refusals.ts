import type { Logger } from 'pino';
import { RateLimit } from './rate-limit.ts';

/** Logs why a client was turned away: each kind of reason once a minute, so that no client can fill the log. */
export class Refusals {
  private readonly said = new RateLimit(1, 1 / 60);

  constructor(private readonly log: Logger) {}

  note(reason: string, client: { readonly key?: string; readonly address: string | undefined }): void {
    if (this.said.take(reason.replace(/\d+/g, ''))) this.log.warn(client, `refused a client: ${reason}`);
  }
}
