import type { JobOutcome } from '../../protocol/api.ts';
import { randomToken } from '../../protocol/keys.ts';
import type { Snapshot } from '../../sources/publish.ts';
import type { Database } from './database.ts';
import type { Device } from './devices.ts';
import { type Job, type JobSpec, readSpec, type WithSpecText } from './jobs.ts';

export type Withdrawn = 'halted' | 'cancelled' | 'rolled back';

export interface Publication {
  readonly id: number;
  /** The job that made it. */
  readonly jid: string;
  /** Only one that is `released` reaches devices by its target; the others reach those they were released to. */
  readonly status: 'released' | 'staged' | Withdrawn | 'pruned';
  readonly user: string;
  readonly created: number;
  readonly spec: JobSpec & { readonly snapshot: Snapshot };
}

/** A publication that was given to one device. */
export interface Release {
  readonly key: string;
  readonly publication: number;
  readonly pin: string | null;
  /** The first run of it that was granted. */
  readonly startedBy: string | null;
  /** Of its last run. */
  readonly outcome: JobOutcome | null;
}

/** What a device should have applied. */
export interface Desired {
  readonly key: string;
  /** Changes whenever it has to be worked out again, so that an older message cannot be claimed. */
  readonly revision: string;
  readonly stale: 0 | 1;
  readonly publication: number | null;
  readonly jid: string | null;
  readonly basis: string | null;
  readonly digest: string | null;
  readonly note: string | null;
  readonly retryAt: number | null;
  readonly previous: string | null;
  readonly laterJid: string | null;
  readonly aheadJid: string | null;
  readonly aheadOf: number | null;
  readonly message: string | null;
}

export class PublicationTable {
  constructor(private readonly db: Database) {}

  add({ jid, user, created, spec }: Job, status: Publication['status']): number {
    const sql = 'INSERT INTO publications (jid, status, user, created, spec) VALUES (?, ?, ?, ?, ?)';
    return Number(this.db.run(sql, jid, status, user, created, JSON.stringify(spec)).lastInsertRowid);
  }

  get(id: number): Publication | undefined {
    const row = this.db.get<WithSpecText<Publication>>('SELECT * FROM publications WHERE id = ?', id);
    return row && readSpec(row);
  }

  madeBy(jid: string): Publication | undefined {
    return this.get(this.db.get<{ id: number }>('SELECT id FROM publications WHERE jid = ?', jid)?.id ?? 0);
  }

  /** The newest first. Those that were pruned are left out. */
  kept(limit = -1): Publication[] {
    const sql = "SELECT * FROM publications WHERE status != 'pruned' ORDER BY id DESC LIMIT ?";
    return this.db.all<WithSpecText<Publication>>(sql, limit).map(readSpec<Publication>);
  }

  setStatus(id: number, status: Publication['status']): void {
    this.db.update('publications', { id }, { status });
  }

  newestId(): number {
    return this.db.get<{ id: number | null }>('SELECT max(id) AS id FROM publications')?.id ?? 0;
  }

  /** The newest fully released one between two numbers, both excluded. */
  releasedBetween(after: number, before: number): Publication | undefined {
    const sql = "SELECT * FROM publications WHERE id > ? AND id < ? AND status = 'released' ORDER BY id DESC LIMIT 1";
    const row = this.db.get<WithSpecText<Publication>>(sql, after, before);
    return row && readSpec(row);
  }

  release(publication: number, { key, pin }: Device): void {
    this.db.run('INSERT OR IGNORE INTO releases (key, publication, pin) VALUES (?, ?, ?)', key, publication, pin);
  }

  releaseTo(publication: number, key: string): Release | undefined {
    return this.db.get('SELECT * FROM releases WHERE key = ? AND publication = ?', key, publication);
  }

  releasesOf(publication: number): Release[] {
    return this.db.all('SELECT * FROM releases WHERE publication = ?', publication);
  }

  /** How many devices have been given it, and how their last runs of it ended. */
  tally(publication: number): Record<'devices' | 'succeeded' | 'failed', number> {
    const sql = `SELECT count(*) AS devices, total(outcome = 'succeeded') AS succeeded, total(outcome != 'succeeded') AS failed
      FROM releases WHERE publication = ?`;
    return this.db.get(sql, publication) ?? { devices: 0, succeeded: 0, failed: 0 };
  }

  updateRelease(publication: number, key: string, changes: Partial<Release>): void {
    this.db.update('releases', { key, publication }, changes);
  }

  revoke(publication: number, key: string): void {
    this.db.run('DELETE FROM releases WHERE key = ? AND publication = ?', key, publication);
  }

  newestReleasedTo(key: string, before = Number.MAX_SAFE_INTEGER): number | undefined {
    const sql = 'SELECT max(publication) AS id FROM releases WHERE key = ? AND publication < ?';
    return this.db.get<{ id: number | null }>(sql, key, before)?.id ?? undefined;
  }
}

export class DesiredTable {
  constructor(private readonly db: Database) {}

  get(key: string): Desired | undefined {
    return this.db.get('SELECT * FROM desired WHERE key = ?', key);
  }

  markStale(key: string): void {
    this.db.run(
      `INSERT INTO desired (key, revision, stale) VALUES (?, ?, 1)
       ON CONFLICT DO UPDATE SET revision = excluded.revision, stale = 1, message = NULL`,
      key,
      randomToken(),
    );
  }

  stale(limit: number): Desired[] {
    return this.db.all('SELECT * FROM desired WHERE stale = 1 LIMIT ?', limit);
  }

  /** The devices whose message another key has signed. */
  notSignedBy(fingerprint: string): string[] {
    const rows = this.db.all<{ key: string }>("SELECT key FROM desired WHERE message ->> 'from' != ?", fingerprint);
    return rows.map(({ key }) => key);
  }

  /** A time that is further off than the longest delay was set before the clock stepped back. */
  dueForRetry(now: number, longestDelay: number): Desired[] {
    return this.db.all('SELECT * FROM desired WHERE retryAt <= ? OR retryAt > ?', now, now + longestDelay);
  }

  update(key: string, changes: Partial<Desired>): void {
    this.db.update('desired', { key }, changes);
  }
}
