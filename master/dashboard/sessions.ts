// Signed-in browsers. The token travels in a header: a cookie would also go to every other port of the host.
import { randomBytes } from 'node:crypto';
import type { Caller } from '../access/caller.ts';
import type { Logins } from '../access/logins.ts';

const IDLE_MS = 12 * 3_600_000;
const MOST_PER_LOGIN = 100;

export class Sessions {
  /** By token, the longest unused first. */
  private readonly open = new Map<string, { readonly caller: Caller; readonly used: number }>();

  constructor(private readonly logins: Logins) {}

  begin(caller: Caller): string {
    const own = [...this.open].filter(([, session]) => session.caller.name === caller.name);
    for (const [token] of own.slice(0, 1 - MOST_PER_LOGIN)) this.end(token);
    const token = randomBytes(32).toString('base64url');
    this.open.set(token, { caller, used: performance.now() });
    return token;
  }

  resume(token: string): Caller | undefined {
    const session = this.open.get(token);
    this.end(token);
    if (!session || performance.now() - session.used > IDLE_MS || !this.logins.isCurrent(session.caller)) return;
    this.open.set(token, { ...session, used: performance.now() });
    return session.caller;
  }

  end(token: string): void {
    this.open.delete(token);
  }
}
