// Tokens, by which a device is accepted with nobody at the master. Only their hashes are stored.
import { randomBytes } from 'node:crypto';
import { sha256 } from '../../states/files/hash.ts';
import type { Store } from '../store/store.ts';
import type { Token } from '../store/tokens.ts';

export type Terms = Pick<Token, 'names' | 'grains' | 'maxUses' | 'expires' | 'user'>;

/** Returns its text, which cannot be had again. The letter keeps YAML from reading the ID as a number. */
export function issueToken(store: Store, terms: Terms): string {
  const id = `t${randomBytes(4).toString('hex')}`;
  const text = `${id}.${randomBytes(16).toString('hex')}`;
  store.tokens.add({ ...terms, id, hash: sha256(text) });
  return text;
}

export function tokenIdOf(text: string): string {
  return text.split('.')[0] ?? '';
}

export function stateOf({ revoked, expires, uses, maxUses }: Token): 'valid' | 'revoked' | 'expired' | 'used up' {
  if (revoked) return 'revoked';
  if (expires <= Date.now()) return 'expired';
  return uses < maxUses ? 'valid' : 'used up';
}

/** Returns the token, or why it is of no use. */
export function checkToken(store: Store, text: string): Token | string {
  const token = store.tokens.get(tokenIdOf(text));
  if (token?.hash !== sha256(text)) return 'its token is unknown';
  const state = stateOf(token);
  return state === 'valid' ? token : `its token ${token.id} is ${state}`;
}
