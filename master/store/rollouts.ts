import type { Database } from './database.ts';
import type { JobSpec } from './jobs.ts';

/** `batch` and `maxFail` are each a count, or a share such as `10%`. */
export interface Plan {
  readonly batch: string;
  readonly maxFail: string;
  /** In seconds. */
  readonly wait: number;
  readonly healthCheck?: Pick<JobSpec, 'fun' | 'arg' | 'kwarg'>;
}

/** A job that goes out in batches. */
export interface Rollout {
  readonly jid: string;
  readonly publication: number | null;
  readonly status: 'running' | 'halted' | 'cancelled' | 'done';
  readonly plan: Plan;
  readonly batches: number;
  /** When the pause after the present batch ends. */
  readonly pausedUntil: number | null;
  readonly reason: string | null;
}

/** Those whose turn is still to come. */
export const NOT_REACHED = ['waiting', 'away', 'postponed'] as const;
export const IN_BATCH = ['trying', 'rebooting', 'applied', 'checking'] as const;

/** `excused` is a failure that the operator has resumed after; `skipped` is a device that is no longer meant. */
export type Stage = (typeof NOT_REACHED | typeof IN_BATCH)[number] | 'passed' | 'failed' | 'excused' | 'skipped';

/** One device in one rollout. */
export interface Member {
  readonly jid: string;
  readonly key: string;
  readonly stage: Stage;
  readonly since: number;
  readonly checkJid: string | null;
  readonly reason: string | null;
}

export function isUnreached(member: Member | undefined): member is Member {
  return NOT_REACHED.some((stage) => stage === member?.stage);
}

export interface OpenRollout extends Pick<Rollout, 'status'> {
  readonly key: string;
  readonly publication: number;
}

export class RolloutTable {
  constructor(private readonly db: Database) {}

  add(jid: string, publication: number | undefined, plan: Plan): void {
    const sql = "INSERT INTO rollouts (jid, publication, status, plan) VALUES (?, ?, 'running', ?)";
    this.db.run(sql, jid, publication ?? null, JSON.stringify(plan));
  }

  get(jid: string): Rollout | undefined {
    const row = this.db.get<Omit<Rollout, 'plan'> & { plan: string }>('SELECT * FROM rollouts WHERE jid = ?', jid);
    return row && { ...row, plan: JSON.parse(row.plan) };
  }

  /** Whether it may still go on. */
  isOpen(jid: string): boolean {
    return this.db.get("SELECT 1 FROM rollouts WHERE jid = ? AND status IN ('running', 'halted')", jid) !== undefined;
  }

  running(): string[] {
    const sql = "SELECT jid FROM rollouts WHERE status = 'running' ORDER BY jid";
    return this.db.all<{ jid: string }>(sql).map(({ jid }) => jid);
  }

  update(jid: string, changes: Partial<Omit<Rollout, 'plan'>>): void {
    this.db.update('rollouts', { jid }, changes);
  }

  addMember(jid: string, key: string, stage: Stage): void {
    this.db.run('INSERT INTO members (jid, key, stage, since) VALUES (?, ?, ?, ?)', jid, key, stage, Date.now());
  }

  member(jid: string, key: string): Member | undefined {
    return this.db.get('SELECT * FROM members WHERE jid = ? AND key = ?', jid, key);
  }

  /** In the order in which they were added. */
  members(jid: string, stages?: readonly Stage[]): Member[] {
    if (!stages) return this.db.all('SELECT * FROM members WHERE jid = ? ORDER BY rowid', jid);
    const sql = `SELECT * FROM members INDEXED BY members_by_stage
      WHERE jid = ? AND stage IN (SELECT value FROM json_each(?)) ORDER BY rowid`;
    return this.db.all(sql, jid, JSON.stringify(stages));
  }

  /** A device's places in the rollouts that may still go on. */
  placesOf(key: string): Member[] {
    const sql = `SELECT members.* FROM rollouts CROSS JOIN members USING (jid)
      WHERE status IN ('running', 'halted') AND key = ?`;
    return this.db.all(sql, key);
  }

  /** For each of these devices, the newest open rollout of a publication that has not skipped it. */
  newestOpenFor(keys: readonly string[]): Map<string, OpenRollout> {
    const sql = `SELECT key, publication, status FROM rollouts CROSS JOIN members USING (jid)
      WHERE status IN ('running', 'halted') AND publication IS NOT NULL AND stage != 'skipped'
        AND key IN (SELECT value FROM json_each(?))
      ORDER BY publication`;
    return new Map(this.db.all<OpenRollout>(sql, JSON.stringify(keys)).map((row) => [row.key, row]));
  }

  count(jid: string, stages: readonly Stage[]): number {
    const sql = 'SELECT count(*) AS n FROM members WHERE jid = ? AND stage IN (SELECT value FROM json_each(?))';
    return this.db.get<{ n: number }>(sql, jid, JSON.stringify(stages))?.n ?? 0;
  }

  anyAt(jid: string, stages: readonly Stage[]): boolean {
    const sql = 'SELECT 1 FROM members WHERE jid = ? AND stage IN (SELECT value FROM json_each(?)) LIMIT 1';
    return this.db.get(sql, jid, JSON.stringify(stages)) !== undefined;
  }

  move({ jid, key }: Member, stage: Stage, reason: string | null = null): void {
    this.db.update('members', { jid, key }, { stage, reason, since: Date.now(), checkJid: null });
  }

  setCheck({ jid, key }: Member, checkJid: string | null): void {
    this.db.update('members', { jid, key }, { checkJid });
  }
}
