// Finds pillar values in text. It knows every value that was ever compiled, since an old password is a secret too.
import { unpack } from '../../states/values/pack.ts';
import { isDict, isKey, type Value } from '../../states/values/value.ts';
import type { Store } from '../store/store.ts';

export const MASK = '***';

/** Anything shorter turns up everywhere by chance. */
const SHORTEST = 4;
const SHORTEST_PIECE = 8;
const LONGEST_PIECE = 200;
const MOST_VALUES = 200_000;

export class PillarValues {
  private known: Set<string> | undefined;
  /** Their spellings in lower case, by how they start. */
  private index: Map<string, string[]> | undefined;

  constructor(private readonly store: Store) {}

  /** `id` is the device's, which is no secret although pillar often repeats it. */
  learn(pillar: unknown, id = ''): void {
    const known = this.values();
    for (const value of leaves(unpack(pillar)).flatMap(pieces)) {
      if (known.has(value) || value === id) continue;
      const row = this.store.run('INSERT OR IGNORE INTO pillarValues (value) VALUES (?)', value).lastInsertRowid;
      known.add(value);
      this.addToIndex(value);
      // If the write is undone, the next compilation must repeat it.
      this.store.afterCommit(
        () => {},
        () => known.delete(value),
      );
      if (known.size > MOST_VALUES) this.forgetUpTo(Number(row) - MOST_VALUES / 2);
    }
  }

  areIn(value: Value): boolean {
    if (isDict(value)) return [...value].some(([key, item]) => this.areIn(key) || this.areIn(item));
    if (Array.isArray(value)) return value.some((item) => this.areIn(item));
    return leaves(value).some((text) => this.maskText(text) !== text);
  }

  mask(value: Value): Value {
    if (Array.isArray(value)) return value.map((item) => this.mask(item));
    if (typeof value === 'string') return this.maskText(value);
    if (!isDict(value)) return this.areIn(value) ? MASK : value;
    return new Map(
      [...value].map(([key, item]) => [typeof key === 'string' ? this.maskText(key) : key, this.mask(item)]),
    );
  }

  /** It looks through line breaks. `isSpared` picks values to leave as they are. */
  maskText(text: string, isSpared?: (value: string) => boolean): string {
    const index = this.indexed();
    const joined = text.replace(/[\r\n]/g, '');
    const lowered = lowerCase(joined);
    let [masked, at, hiddenUntil, wasHidden] = ['', 0, 0, false];
    for (const character of text.split('')) {
      const isBreak = character === '\n' || character === '\r';
      for (const spelling of (!isBreak && index.get(lowered.slice(at, at + SHORTEST))) || []) {
        if (!lowered.startsWith(spelling, at) || isSpared?.(spelling)) continue;
        hiddenUntil = Math.max(hiddenUntil, at + spelling.length);
      }
      if (at >= hiddenUntil) masked += character;
      else if (!wasHidden) masked += MASK;
      wasHidden = at < hiddenUntil;
      if (!isBreak) at += 1;
    }
    return masked;
  }

  private values(): Set<string> {
    this.known ??= new Set(
      this.store.all<{ value: string }>('SELECT value FROM pillarValues').map(({ value }) => value),
    );
    return this.known;
  }

  private indexed(): Map<string, string[]> {
    if (this.index) return this.index;
    this.index = new Map();
    for (const value of this.values()) this.addToIndex(value);
    return this.index;
  }

  private addToIndex(value: string): void {
    if (!this.index) return;
    for (const spelling of new Set(spellings(value).map(lowerCase))) {
      const start = spelling.slice(0, SHORTEST);
      if (!this.index.get(start)?.push(spelling)) this.index.set(start, [spelling]);
    }
  }

  private forgetUpTo(row: number): void {
    this.store.run('DELETE FROM pillarValues WHERE rowid <= ?', row);
    this.known?.clear();
    [this.known, this.index] = [undefined, undefined];
  }
}

/** It keeps every character in its place. */
function lowerCase(text: string): string {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

function leaves(value: Value, found: string[] = []): string[] {
  if (isDict(value) || Array.isArray(value)) for (const item of value.values()) leaves(item, found);
  else if (value instanceof Uint8Array) found.push(Buffer.from(value).toString());
  else if (isKey(value) && value !== null && typeof value !== 'boolean') found.push(String(value));
  return found;
}

/** A value, and its lines and stretches, any of which may be shown alone. */
function pieces(value: string): string[] {
  if (value.length <= LONGEST_PIECE && !/[\r\n]/.test(value)) return value.trim().length >= SHORTEST ? [value] : [];
  const stretches = value.match(new RegExp(`[^]{1,${LONGEST_PIECE}}`, 'g')) ?? [];
  return [...stretches, ...value.split(/[\r\n]+/).filter((line) => line.length <= LONGEST_PIECE)].filter(
    (piece) => piece.trim().length >= SHORTEST,
  );
}

function spellings(value: string): string[] {
  const bytes = Buffer.from(value);
  // Inside a longer text, Base64 spells a value in one of three ways.
  const base64 = [0, 1, 2].map((skip) => bytes.subarray(skip, bytes.length - ((bytes.length - skip) % 3)));
  const encoded = [
    ...[bytes, ...base64].flatMap((part) => [part.toString('base64'), part.toString('base64url')]),
    bytes.toString('hex'),
    encodeURIComponent(bytes.toString()),
    new URLSearchParams({ '': value }).toString().slice(1),
    JSON.stringify(value).slice(1, -1),
    value.replaceAll("'", `'"'"'`),
  ];
  const plain = value.replace(/[\r\n]/g, '').trim();
  return [plain, ...encoded.filter((each) => each.length >= SHORTEST_PIECE)].filter((each) => each.length >= SHORTEST);
}
