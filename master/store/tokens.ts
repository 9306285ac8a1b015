import type { Database } from './database.ts';

export interface Token {
  /** The first part of the token's text, which is no secret. */
  readonly id: string;
  readonly hash: string;
  /** Globs, separated by commas, for the names that its devices may take. */
  readonly names: string | null;
  /** A packed mapping as JSON text. */
  readonly grains: string;
  readonly maxUses: number;
  readonly uses: number;
  readonly expires: number;
  readonly revoked: 0 | 1;
  readonly user: string;
}

export class TokenTable {
  constructor(private readonly db: Database) {}

  add(token: Omit<Token, 'uses' | 'revoked'>): void {
    this.db.run(
      `INSERT INTO tokens (id, hash, names, grains, maxUses, expires, user)
       VALUES (:id, :hash, :names, :grains, :maxUses, :expires, :user)`,
      token,
    );
  }

  get(id: string): Token | undefined {
    return this.db.get('SELECT * FROM tokens WHERE id = ?', id);
  }

  all(): Token[] {
    return this.db.all('SELECT * FROM tokens ORDER BY rowid');
  }

  update(id: string, changes: Partial<Token>): void {
    this.db.update('tokens', { id }, changes);
  }
}
