import { randomToken } from '../../protocol/keys.ts';
import type { Snapshot } from '../../sources/publish.ts';
import type { Database } from './database.ts';
import type { Device } from './devices.ts';
import { type Job, type JobSpec, readSpec, type WithSpecText } from './jobs.ts';

export interface Publication {
  readonly id: number;
  /** The job that made it. */
  readonly jid: string;
  /** Only one that is `released` reaches devices by its target; the others reach those they were released to. */
  readonly status: 'released';
  readonly user: string;
  readonly created: number;
  readonly spec: JobSpec & { readonly snapshot: Snapshot };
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

  isKnown(jid: string): boolean {
    return this.db.get('SELECT 1 FROM publications WHERE jid = ?', jid) !== undefined;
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

  releaseTo(publication: number, key: string): { readonly pin: string | null } | undefined {
    return this.db.get('SELECT pin FROM releases WHERE key = ? AND publication = ?', key, publication);
  }

  newestReleasedTo(key: string): number | undefined {
    const sql = 'SELECT max(publication) AS id FROM releases WHERE key = ?';
    return this.db.get<{ id: number | null }>(sql, key)?.id ?? undefined;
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

  dueForRetry(now: number): Desired[] {
    return this.db.all('SELECT * FROM desired WHERE retryAt <= ?', now);
  }

  update(key: string, changes: Partial<Desired>): void {
    this.db.update('desired', { key }, changes);
  }
}
