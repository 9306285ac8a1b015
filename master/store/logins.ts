import type { Caller } from '../access/caller.ts';
import type { Database } from './database.ts';

export interface Login extends Caller {
  readonly role: 'operator' | 'viewer';
  readonly passwordHash: string;
  readonly created: number;
}

export class LoginTable {
  constructor(private readonly db: Database) {}

  add(login: Login): void {
    this.db.run('INSERT INTO logins (name, login) VALUES (?, ?)', login.name, JSON.stringify(login));
  }

  get(name: string): Login | undefined {
    const row = this.db.get<{ login: string }>('SELECT login FROM logins WHERE name = ?', name);
    return row && JSON.parse(row.login);
  }

  all(): Login[] {
    return this.db.all<{ login: string }>('SELECT login FROM logins ORDER BY name').map((row) => JSON.parse(row.login));
  }

  remove(name: string): void {
    this.db.run('DELETE FROM logins WHERE name = ?', name);
    this.db.run('DELETE FROM transactions WHERE login = ?', name);
  }

  /** Returns false if the login has used this transaction before. */
  beginTransaction(login: string, id: string, request: string): boolean {
    const sql = 'INSERT OR IGNORE INTO transactions (login, id, request, created) VALUES (?, ?, ?, ?)';
    return this.db.run(sql, login, id, request, Date.now()).changes > 0;
  }

  transaction(login: string, id: string): { readonly request: string; readonly answer: string | null } | undefined {
    return this.db.get('SELECT request, answer FROM transactions WHERE login = ? AND id = ?', login, id);
  }

  answerTransaction(login: string, id: string, answer: string): void {
    this.db.update('transactions', { login, id }, { answer });
  }

  forgetTransactions(before: number): void {
    this.db.run('DELETE FROM transactions WHERE created < ?', before);
  }
}
