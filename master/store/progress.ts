import type { Database } from './database.ts';
import type { Run } from './jobs.ts';
import type { Desired } from './publications.ts';

/** A device's desired state, and the run that says most about it. */
export interface Progress
  extends Pick<Desired, 'key' | 'stale' | 'publication' | 'note' | 'retryAt'>,
    Pick<Run, 'outcome' | 'reason' | 'gitCommit'> {
  readonly jid: string | null;
  readonly state: Run['state'] | null;
  /** Whether there is a desired message for the device to take. */
  readonly offered: 0 | 1;
}

// Once the run that delivers it has been through, a later run of the publication on the device speaks for it.
const PROGRESS = `
  SELECT d.key, d.stale, d.publication, d.note, d.retryAt, d.message IS NOT NULL AS offered,
    r.jid, r.state, r.outcome, r.reason, r.gitCommit
  FROM desired d
  LEFT JOIN runs first ON first.jid = d.jid AND first.key = d.key
  LEFT JOIN runs r ON r.key = d.key
    AND r.jid = iif(first.state = 'done' AND first.nonce IS NOT NULL, coalesce(d.laterJid, d.jid), d.jid)`;

export class ProgressView {
  constructor(private readonly db: Database) {}

  of(key: string): Progress | undefined {
    return this.db.get(`${PROGRESS} WHERE d.key = ?`, key);
  }
}
