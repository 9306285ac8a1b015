import type { Database } from './database.ts';
import type { Run } from './jobs.ts';
import type { Desired } from './publications.ts';

/** A device's desired state, and the run that says most about it. */
export interface Progress
  extends Pick<Desired, 'key' | 'stale' | 'publication' | 'note' | 'retryAt'>,
    Pick<Run, 'postponed' | 'outcome' | 'reason' | 'gitCommit'> {
  readonly jid: string | null;
  readonly state: Run['state'] | null;
  /** Whether there is a desired message for the device to take. */
  readonly offered: 0 | 1;
  /** Why its rollout counts it as failed, if no result has come since. */
  readonly failure: string | null;
}

// Once the run that delivers it has been through, a later run of the publication on the device speaks for it.
const PROGRESS = `
  SELECT d.key, d.stale, d.publication, d.note, d.retryAt, d.message IS NOT NULL AS offered,
    r.jid, r.state, r.postponed, r.outcome, r.reason, r.gitCommit, m.reason AS failure
  FROM desired d
  LEFT JOIN runs first ON first.jid = d.jid AND first.key = d.key
  LEFT JOIN runs r ON r.key = d.key
    AND r.jid = iif(first.state = 'done' AND first.nonce IS NOT NULL, coalesce(d.laterJid, d.jid), d.jid)
  LEFT JOIN publications p ON p.id = d.publication
  LEFT JOIN members m ON m.jid = p.jid AND m.key = d.key AND m.stage IN ('failed', 'excused')
    AND iif(r.state = 'done', m.since >= r.finished, r.jid = m.jid)`;

export class ProgressView {
  constructor(private readonly db: Database) {}

  of(keys: readonly string[]): Map<string, Progress> {
    const sql = `${PROGRESS} WHERE d.key IN (SELECT value FROM json_each(?))`;
    return new Map(this.db.all<Progress>(sql, JSON.stringify(keys)).map((row) => [row.key, row]));
  }
}
