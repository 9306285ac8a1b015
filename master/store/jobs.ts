import { randomInt } from 'node:crypto';
import type { JobOutcome } from '../../protocol/api.ts';
import { compress, decompress } from '../../protocol/cipher.ts';
import type { Snapshot } from '../../sources/publish.ts';
import type { Json } from '../../states/values/pack.ts';
import type { Database } from './database.ts';

export interface Target {
  readonly expression: string | string[];
  readonly type: string;
}

/** What was asked for. Arguments are packed. */
export interface JobSpec {
  readonly fun: string;
  readonly arg: Json[];
  readonly kwarg: Json;
  readonly target: Target;
  readonly snapshot?: Snapshot;
  readonly lifeline?: number;
}

export interface Job {
  readonly jid: string;
  readonly user: string;
  readonly created: number;
  /** Until when it is kept for devices that are away. */
  readonly expires: number | null;
  readonly spec: JobSpec;
}

/** One job on one device. */
export interface Run {
  readonly jid: string;
  readonly key: string;
  readonly id: string;
  readonly state: 'queued' | 'granted' | 'done';
  readonly publication: number | null;
  readonly attempt: number;
  readonly nonce: string | null;
  /** Why the device has not claimed it yet. */
  readonly postponed: string | null;
  /** An operator has asked that it be killed. */
  readonly killed: 0 | 1;
  readonly outcome: JobOutcome | null;
  readonly retcode: number | null;
  readonly finished: number | null;
  readonly gitCommit: string | null;
  /** Why it did not succeed, or is not the end of the matter. It holds nothing of what states printed. */
  readonly reason: string | null;
}

const RUN =
  'SELECT jid, key, id, state, publication, attempt, nonce, postponed, killed, outcome, retcode, finished, gitCommit, reason FROM runs';
/** About what a row and its index entries take. */
const BYTES_PER_RUN = 400;
const WORTH_COMPRESSING = 1000;
const LONGEST_SKIP_MS = 600_000;

export type WithSpecText<T> = Omit<T, 'spec'> & { readonly spec: string };

export function readSpec<T extends { spec: unknown }>(row: WithSpecText<T>): T {
  return { ...row, spec: JSON.parse(row.spec) } as T;
}

/** Salt's form: the UTC time to the microsecond. */
export function jidAt(time: number): string {
  return `${new Date(time).toISOString().replace(/\D/g, '')}000`;
}

function timeOf(jid: string): number {
  return Date.parse(jid.replace(/(....)(..)(..)(..)(..)(..)(...).*/, '$1-$2-$3T$4:$5:$6.$7Z'));
}

export class JobTable {
  private hasAdded = false;

  constructor(private readonly db: Database) {}

  add(user: string, spec: JobSpec, expires: number | null = null): Job {
    const job: Job = { jid: this.nextJid(), user, created: Date.now(), expires, spec };
    const sql = 'INSERT INTO jobs (jid, user, created, expires, spec) VALUES (?, ?, ?, ?, ?)';
    this.db.run(sql, job.jid, user, job.created, expires, JSON.stringify(spec));
    return job;
  }

  get(jid: string): Job | undefined {
    const row = this.db.get<WithSpecText<Job>>('SELECT * FROM jobs WHERE jid = ?', jid);
    return row && readSpec(row);
  }

  /** The newest first. */
  newest(limit: number, before = 'end'): Job[] {
    const sql = 'SELECT * FROM jobs WHERE jid < ? ORDER BY jid DESC LIMIT ?';
    return this.db.all<WithSpecText<Job>>(sql, before, limit).map(readSpec<Job>);
  }

  /** It replaces a run that a rollout took back before it started. */
  addRun(jid: string, device: { key: string; id: string }, publication: number | null = null, attempt = 1): Run {
    const { key, id } = device;
    const sql = `INSERT OR REPLACE INTO runs (jid, key, id, state, publication, attempt, expires)
      VALUES (?, ?, ?, 'queued', ?, ?, (SELECT expires FROM jobs WHERE jid = ?))`;
    this.db.run(sql, jid, key, id, publication, attempt, jid);
    const unset = {
      nonce: null,
      postponed: null,
      outcome: null,
      retcode: null,
      finished: null,
      gitCommit: null,
      reason: null,
    };
    return { jid, key, id, state: 'queued', publication, attempt, killed: 0, ...unset };
  }

  run(jid: string, key: string): Run | undefined {
    return this.db.get(`${RUN} WHERE jid = ? AND key = ?`, jid, key);
  }

  runByNonce(key: string, nonce: string): Run | undefined {
    return this.db.get(`${RUN} WHERE key = ? AND nonce = ?`, key, nonce);
  }

  runsOf(jid: string): Run[] {
    return this.db.all(`${RUN} WHERE jid = ? ORDER BY id`, jid);
  }

  latestRunsOn(key: string, limit: number): Run[] {
    return this.db.all(`${RUN} WHERE key = ? ORDER BY jid DESC LIMIT ?`, key, limit);
  }

  /** Of one device, or of all; the oldest first. */
  openRuns(key?: string): Run[] {
    const open = `${RUN} INDEXED BY runs_open WHERE state != 'done'`;
    return key === undefined ? this.db.all(open) : this.db.all(`${open} AND key = ? ORDER BY jid`, key);
  }

  expiredRuns(now: number): Run[] {
    return this.db.all(`${RUN} INDEXED BY runs_expiring WHERE state = 'queued' AND expires <= ?`, now);
  }

  updateRun({ jid, key }: Run, changes: Partial<Run>): void {
    this.db.update('runs', { jid, key }, changes);
  }

  closeRun({ jid, key }: Run, changes: Partial<Run>, returned: unknown): void {
    const text = JSON.stringify(returned ?? null);
    const result = text.length < WORTH_COMPRESSING ? text : compress(Buffer.from(text));
    this.db.update('runs', { jid, key }, { ...changes, result });
    const bytes = Buffer.byteLength(result) + BYTES_PER_RUN;
    this.db.run('UPDATE jobs SET lastResult = ?, bytes = bytes + ? WHERE jid = ?', Date.now(), bytes, jid);
  }

  /** What a finished run returned, packed. */
  returned(run: Run): Json {
    return JSON.parse(this.returnedText(run));
  }

  returnedText({ jid, key }: Run): string {
    const sql = 'SELECT result FROM runs WHERE jid = ? AND key = ?';
    const result = this.db.get<{ result: Buffer | string | null }>(sql, jid, key)?.result ?? 'null';
    return typeof result === 'string' ? result : decompress(result).toString();
  }

  /** It grows even if the clock steps back. */
  private nextJid(): string {
    const now = jidAt(Date.now());
    const last = this.db.get<{ jid: string | null }>('SELECT max(jid) AS jid FROM jobs')?.jid ?? '';
    const isFirst = !this.hasAdded;
    this.hasAdded = true;
    if (now > last) return now;
    // The store may be a backup, and devices would take the IDs that followed it for jobs that they have run.
    return isFirst ? jidAt(timeOf(last) + randomInt(1, LONGEST_SKIP_MS)) : String(BigInt(last) + 1n);
  }
}
