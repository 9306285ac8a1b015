// The queries by which old jobs and publications go.
import type { Snapshot } from '../../sources/publish.ts';
import type { Database } from './database.ts';

export interface JobSize {
  readonly jid: string;
  /** When it was last heard of. */
  readonly time: number;
  readonly bytes: number;
}

export class HistoryTable {
  constructor(private readonly db: Database) {}

  /** The newest first. */
  sizes(before: string, limit: number): JobSize[] {
    const sql = `SELECT jid, coalesce(lastResult, created) AS time, bytes + length(spec) AS bytes
      FROM jobs WHERE jid < ? ORDER BY jid DESC LIMIT ?`;
    return this.db.all(sql, before, limit);
  }

  /** The jobs that may still run somewhere. */
  openJobs(): Set<string> {
    const sql = `SELECT DISTINCT jid FROM runs INDEXED BY runs_open WHERE state != 'done'
      UNION SELECT jid FROM rollouts WHERE status = 'running'
      UNION SELECT jid FROM publications WHERE status = 'halted'`;
    return new Set(this.db.all<{ jid: string }>(sql).map(({ jid }) => jid));
  }

  /** Spares those from which a device's status is read. Returns how many went. */
  removeRuns(jid: string, limit: number): number {
    const sql = `DELETE FROM runs WHERE rowid IN (SELECT rowid FROM runs WHERE jid = ? AND state = 'done' AND NOT EXISTS (
      SELECT 1 FROM desired d WHERE d.key = runs.key AND runs.jid IN (d.jid, d.laterJid, d.previous ->> 'jid')) LIMIT ?)`;
    return this.db.run(sql, jid, limit).changes;
  }

  removeRollout(jid: string): void {
    for (const table of ['members', 'rollouts']) this.db.run(`DELETE FROM ${table} WHERE jid = ?`, jid);
  }

  removeJobIfEmpty(jid: string): void {
    this.db.run('DELETE FROM jobs WHERE jid = ? AND NOT EXISTS (SELECT 1 FROM runs WHERE jid = jobs.jid)', jid);
  }

  /** Keeps a device's newest releases. */
  trimReleases(key: string, kept: number): void {
    const newestToGo = 'SELECT publication FROM releases WHERE key = ? ORDER BY publication DESC LIMIT 1 OFFSET ?';
    const newest = this.db.get<{ publication: number }>(newestToGo, key, kept)?.publication;
    if (newest) this.db.run('DELETE FROM releases WHERE key = ? AND publication <= ?', key, newest);
  }

  isReleased(publication: number): boolean {
    return this.db.get('SELECT 1 FROM releases WHERE publication = ? LIMIT 1', publication) !== undefined;
  }

  /** The row stays, or a device that comes back with it would seem to be ahead of the master. */
  prunePublication(id: number): void {
    this.db.run(
      "UPDATE publications SET status = 'pruned', spec = json_set(spec, '$.kwarg', json('{}')) WHERE id = ?",
      id,
    );
  }

  /** Those of the publications that are kept, and of the jobs that may still run. */
  snapshotsInUse(): Snapshot[] {
    const sql = `SELECT spec -> 'snapshot' AS snapshot FROM publications WHERE status != 'pruned'
      UNION SELECT spec -> 'snapshot' FROM jobs WHERE jid IN (
        SELECT jid FROM runs INDEXED BY runs_open WHERE state != 'done'
        UNION SELECT jid FROM rollouts WHERE status IN ('running', 'halted'))`;
    return this.db.all<{ snapshot: string | null }>(sql).flatMap(({ snapshot }) => JSON.parse(snapshot ?? '[]'));
  }
}
