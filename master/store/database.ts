// SQLite with group commit: the writes of one turn of the event loop share one sync.
import { closeSync, openSync } from 'node:fs';
import Sqlite from 'better-sqlite3';
import { messageOf, PinchError } from '../../states/errors.ts';
import { NewerFormat } from '../../states/system/record.ts';
import { MIGRATIONS } from './schema.ts';

const SUSPECT_MS = 60_000;
/** One turn can take in the results of a whole fleet, which would all be held in memory until it ends. */
const LONGEST_GROUP_MS = 100;

/** As on a full disk. Every write since the last commit is undone. */
export class StoreUnwritable extends PinchError {}

interface Waiter {
  committed(): void;
  failed?(error: unknown): void;
}

export class Database {
  readonly sqlite: Sqlite.Database;
  private readonly statements = new Map<string, Sqlite.Statement>();
  private readonly savepoint: (work: () => unknown) => unknown;
  private waiters: Waiter[] = [];
  private suspectUntil = 0;
  private groupEnds = 0;

  constructor(
    file: string,
    private readonly onError: (error: unknown) => void,
  ) {
    try {
      // SQLite gives its side files the mode of this one.
      closeSync(openSync(file, 'a', 0o600));
      this.sqlite = new Sqlite(file);
      this.migrate(file);
    } catch (error) {
      throw error instanceof PinchError ? error : new PinchError(`cannot be opened: ${messageOf(error)}`, { file });
    }
    this.savepoint = this.sqlite.transaction((work: () => unknown) => work());
  }

  get<Row>(sql: string, ...values: unknown[]): Row | undefined {
    return this.prepare(sql).get(...values) as Row | undefined;
  }

  all<Row>(sql: string, ...values: unknown[]): Row[] {
    return this.prepare(sql).all(...values) as Row[];
  }

  run(sql: string, ...values: unknown[]): Sqlite.RunResult {
    this.begin();
    try {
      return this.prepare(sql).run(...values);
    } catch (error) {
      // A full disk rolls back more than the statement.
      throw this.sqlite.inTransaction ? error : this.abandon(error);
    }
  }

  /** Sets the given columns of the rows that have the values in `where`. Column names come from our code alone. */
  update(table: string, where: object, changes: object): void {
    const equal = (columns: object, glue: string): string =>
      Object.keys(columns)
        .map((name) => `${name} = ?`)
        .join(glue);
    const values = [...Object.values(changes), ...Object.values(where)].map((value) => value ?? null);
    this.run(`UPDATE ${table} SET ${equal(changes, ', ')} WHERE ${equal(where, ' AND ')}`, ...values);
  }

  /** All of `work` happens, or none of it. */
  transaction<T>(work: () => T): T {
    this.begin();
    const before = this.waiters.length;
    try {
      return this.savepoint(work) as T;
    } catch (error) {
      this.waiters.splice(before);
      throw error;
    }
  }

  /** Whatever tells the world about a write goes through here, so that a crash cannot take back what was said. */
  afterCommit(committed: () => void, failed?: () => void): void {
    if (this.sqlite.inTransaction) this.waiters.push({ committed, failed });
    else committed();
  }

  durable(): Promise<void> {
    if (!this.sqlite.inTransaction) return Promise.resolve();
    return new Promise((committed, failed) => this.waiters.push({ committed, failed }));
  }

  /** Grows with every row that is written. */
  revision(): number {
    return this.get<{ n: number }>('SELECT total_changes() AS n')?.n ?? 0;
  }

  bytes(): number {
    return (
      this.get<{ n: number }>('SELECT page_count * page_size AS n FROM pragma_page_count, pragma_page_size')?.n ?? 0
    );
  }

  /** Tries a write that changes nothing. A full disk may still have room for that, so a recent failure counts too. */
  async isWritable(): Promise<boolean> {
    if (performance.now() < this.suspectUntil) return false;
    try {
      this.transaction(() => this.sqlite.pragma(`user_version = ${MIGRATIONS.length}`));
      await this.durable();
      return true;
    } catch (error) {
      this.onError(error);
      return false;
    }
  }

  close(): void {
    this.waiters = [];
    this.commit();
    this.sqlite.close();
  }

  private begin(): void {
    if (!this.sqlite.inTransaction) {
      this.sqlite.exec('BEGIN IMMEDIATE');
      this.groupEnds = performance.now() + LONGEST_GROUP_MS;
      setImmediate(() => this.commit());
    } else if (performance.now() > this.groupEnds) {
      this.groupEnds = Infinity;
      process.nextTick(() => this.commit());
    }
  }

  private commit(): void {
    if (!this.sqlite.open || !this.sqlite.inTransaction) return;
    try {
      this.sqlite.exec('COMMIT');
    } catch (error) {
      if (this.sqlite.inTransaction) this.sqlite.exec('ROLLBACK');
      this.abandon(error);
      return;
    }
    this.release((waiter) => waiter.committed());
  }

  private release(tell: (waiter: Waiter) => void): void {
    for (const waiter of this.waiters.splice(0)) {
      try {
        tell(waiter);
      } catch (error) {
        this.onError(error);
      }
    }
  }

  private abandon(error: unknown): StoreUnwritable {
    const failure = new StoreUnwritable(`the master's store cannot be written: ${messageOf(error)}`);
    this.suspectUntil = performance.now() + SUSPECT_MS;
    this.onError(failure);
    this.release((waiter) => waiter.failed?.(failure));
    return failure;
  }

  private prepare(sql: string): Sqlite.Statement {
    // A bare parameter on an indexed column makes SQLite plan the statement again at every run.
    const statement = this.statements.get(sql) ?? this.sqlite.prepare(sql.replaceAll('?', '+?'));
    this.statements.set(sql, statement);
    return statement;
  }

  private migrate(file: string): void {
    const format = this.sqlite.pragma('user_version', { simple: true }) as number;
    if (format > MIGRATIONS.length) throw new NewerFormat(file, format, MIGRATIONS.length);
    this.sqlite.pragma('journal_mode = WAL');
    this.sqlite.pragma('synchronous = FULL');
    if (format === MIGRATIONS.length) return;
    this.sqlite.exec(`BEGIN; ${MIGRATIONS.slice(format).join('')} PRAGMA user_version = ${MIGRATIONS.length}; COMMIT`);
  }
}
