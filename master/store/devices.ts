import type { Binding, Result } from '../../protocol/messages.ts';
import type { Database } from './database.ts';

export type KeyStatus = Binding['status'];

export interface Device {
  /** The fingerprint of its key: its identity through every rename. */
  readonly key: string;
  readonly publicKey: string;
  readonly status: KeyStatus;
  readonly id: string;
  readonly wish: string | null;
  readonly hint: string | null;
  readonly serial: string | null;
  readonly model: string | null;
  readonly address: string | null;
  readonly version: string | null;
  readonly saltenv: string | null;
  readonly pillarenv: string | null;
  readonly pin: string | null;
  /** The ID of the token that enrolled it. */
  readonly token: string | null;
  /** 1 while `name_url` is still to be asked. */
  readonly unnamed: 0 | 1;
  readonly lastSeen: number | null;
  /** A `RunSummary` as JSON. */
  readonly lastRun: string | null;
}

/** What anyone who may watch the fleet sees of a state run. */
export interface RunSummary extends Pick<Result, 'jid' | 'fun' | 'outcome' | 'states' | 'publication' | 'commit'> {
  readonly time: string;
}

/** Packed mappings as JSON text. */
export interface StoredGrains {
  readonly reported: string;
  readonly approved: string;
  /** Given by an operator or a token. */
  readonly granted: string;
  /** The last good answer of the master's `grains_url`. */
  readonly fetched: string | null;
  /** A list of the reported grains that hold a pillar value. */
  readonly hidden: string;
  /** A list of the approved grains that it has from the device that it replaced, and lacked itself. */
  readonly inherited: string;
  /** 1 if the device keeps its hostname equal to its ID. */
  readonly hostFollows: 0 | 1;
}

export interface FormerName {
  readonly name: string;
  readonly until: number;
  /** The newest publication at the time, if no operator had a hand in the change. */
  readonly leftUnder: number | null;
}

const NO_GRAINS: StoredGrains = {
  reported: '{}',
  approved: '{}',
  granted: '{}',
  fetched: null,
  inherited: '[]',
  hostFollows: 0,
  hidden: '[]',
};

export class DeviceTable {
  constructor(private readonly db: Database) {}

  byKey(key: string): Device | undefined {
    return this.db.get('SELECT * FROM devices WHERE key = ?', key);
  }

  /** Names that differ only in letter case are the same name. */
  byId(id: string): Device | undefined {
    return this.db.get("SELECT * FROM devices WHERE id = ? AND status != 'deleted'", id);
  }

  acceptedId(key: string): string | undefined {
    return this.db.get<{ id: string }>("SELECT id FROM devices WHERE key = ? AND status = 'accepted'", key)?.id;
  }

  bySerial(serial: string): Device[] {
    return this.db.all("SELECT * FROM devices WHERE serial = ? AND status != 'deleted'", serial);
  }

  all(): Device[] {
    return this.db.all("SELECT * FROM devices WHERE status != 'deleted' ORDER BY id");
  }

  accepted(): Device[] {
    return this.db.all("SELECT * FROM devices WHERE status = 'accepted' ORDER BY id COLLATE BINARY");
  }

  /** About how many keys there are, at no cost. */
  roughCount(): number {
    return this.db.get<{ n: number | null }>('SELECT max(rowid) AS n FROM devices')?.n ?? 0;
  }

  countPending(): number {
    return this.db.get<{ n: number }>("SELECT count(*) AS n FROM devices WHERE status = 'pending'")?.n ?? 0;
  }

  /** The bytes of the reported grains above `size`, of the other keys that wait or were rejected. */
  strangersGrainsAbove(size: number, butKey: string): number {
    const sql = `SELECT total(octet_length(reported)) AS n FROM devices CROSS JOIN grains USING (key)
      WHERE status IN ('pending', 'rejected') AND key != ? AND octet_length(reported) > ?`;
    return this.db.get<{ n: number }>(sql, butKey, size)?.n ?? 0;
  }

  add(key: string, publicKey: string, id: string): void {
    this.db.run("INSERT INTO devices (key, publicKey, status, id) VALUES (?, ?, 'pending', ?)", key, publicKey, id);
    this.db.run('INSERT INTO grains (key) VALUES (?)', key);
  }

  update(key: string, changes: Partial<Device>): void {
    this.db.update('devices', { key }, changes);
  }

  grains(key: string): StoredGrains {
    const sql = 'SELECT reported, approved, granted, fetched, hidden, inherited, hostFollows FROM grains WHERE key = ?';
    return this.db.get(sql, key) ?? NO_GRAINS;
  }

  updateGrains(key: string, changes: Partial<StoredGrains>): void {
    this.db.update('grains', { key }, changes);
  }

  mine(key: string): string | undefined {
    return this.db.get<{ data: string }>('SELECT data FROM mine WHERE key = ?', key)?.data;
  }

  setMine(key: string, data: string): void {
    this.db.run('INSERT OR REPLACE INTO mine (key, data) VALUES (?, ?)', key, data);
  }

  /** Every pillar key that it has been sent. They outlast its deletion. */
  pillarKeys(key: string): string[] {
    return JSON.parse(this.db.get<{ paths: string }>('SELECT paths FROM pillarKeys WHERE key = ?', key)?.paths ?? '[]');
  }

  setPillarKeys(key: string, paths: readonly string[]): void {
    this.db.run('INSERT OR REPLACE INTO pillarKeys (key, paths) VALUES (?, ?)', key, JSON.stringify(paths));
  }

  /** In place of those that `to` had. */
  copyReleases(from: string, to: string): void {
    this.db.run('DELETE FROM releases WHERE key = ?', to);
    // A publication that was stopped may be what broke the old board.
    const sql = `INSERT INTO releases (key, publication, pin) SELECT ?, publication, pin
      FROM releases JOIN publications ON id = publication WHERE key = ? AND status = 'released'`;
    this.db.run(sql, to, from);
  }

  /** Where both have run one job, each keeps its own result. */
  moveHistory(from: string, to: string): void {
    for (const table of ['runs', 'formerNames'])
      this.db.run(`UPDATE OR IGNORE ${table} SET key = ? WHERE key = ?`, to, from);
  }

  /** Keeps the row, which bars the key. */
  erase(key: string): void {
    this.update(key, { status: 'deleted', lastRun: null });
    for (const table of ['grains', 'mine', 'desired', 'releases'])
      this.db.run(`DELETE FROM ${table} WHERE key = ?`, key);
  }

  addFormerName(name: string, key: string, leftUnder: FormerName['leftUnder'] = null): void {
    const sql = 'INSERT INTO formerNames (name, key, until, leftUnder) VALUES (?, ?, ?, ?)';
    this.db.run(sql, name, key, Date.now(), leftUnder);
  }

  /** Those who have given up a name, the latest first, each with the name as it was spelt. */
  formerHolders(name: string): { readonly key: string; readonly name: string }[] {
    return this.db.all('SELECT key, name FROM formerNames WHERE name = ? ORDER BY rowid DESC', name);
  }

  /** Of one device, or of all; the oldest first. */
  formerNames(key?: string): FormerName[] {
    if (key === undefined) return this.db.all('SELECT name, until, leftUnder FROM formerNames ORDER BY rowid');
    return this.db.all('SELECT name, until, leftUnder FROM formerNames WHERE key = ? ORDER BY rowid', key);
  }
}
