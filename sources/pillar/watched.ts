import { type Dict, deepCopy, type Key, type Value } from '../../states/values/value.ts';

/** Stands for a read of every key. */
export const EVERYTHING = Symbol('everything');
/** Stands for a read of the number of keys, which is how Jinja tests a mapping for truth. */
export const SIZE = Symbol('size');

export type Read = Key | typeof EVERYTHING | typeof SIZE;

/** A private copy of a mapping that reports what is read from it. Values are copied when they are first read. */
export class WatchedDict extends Map<Key, Value> {
  /** The keys that no longer come from the source. */
  private readonly taken = new Set<Key>();
  private whole = false;

  constructor(
    private readonly source: Dict,
    private readonly onRead: (read: Read) => void,
  ) {
    super();
  }

  override get(key: Key): Value | undefined {
    this.take(key);
    return super.get(key);
  }

  override has(key: Key): boolean {
    this.take(key);
    return super.has(key);
  }

  override set(key: Key, value: Value): this {
    this.taken.add(key);
    return super.set(key, value);
  }

  override delete(key: Key): boolean {
    this.take(key);
    return super.delete(key);
  }

  override clear(): void {
    this.whole = true;
    super.clear();
  }

  override get size(): number {
    if (this.whole) return super.size;
    this.onRead(SIZE);
    return this.source.size + super.size - [...this.taken].filter((key) => this.source.has(key)).length;
  }

  override keys(): MapIterator<Key> {
    this.takeAll();
    return super.keys();
  }

  override values(): MapIterator<Value> {
    this.takeAll();
    return super.values();
  }

  override entries(): MapIterator<[Key, Value]> {
    this.takeAll();
    return super.entries();
  }

  override [Symbol.iterator](): MapIterator<[Key, Value]> {
    return this.entries();
  }

  override forEach(visit: (value: Value, key: Key, map: Dict) => void): void {
    this.takeAll();
    super.forEach(visit);
  }

  private take(key: Key): void {
    if (this.whole || this.taken.has(key)) return;
    this.taken.add(key);
    this.onRead(key);
    const value = this.source.get(key);
    if (value !== undefined) super.set(key, deepCopy(value));
  }

  private takeAll(): void {
    if (this.whole) return;
    this.whole = true;
    this.onRead(EVERYTHING);
    const own = new Map(super.entries());
    super.clear();
    for (const [key, value] of this.source) {
      if (!this.taken.has(key) || own.has(key)) super.set(key, deepCopy(value));
    }
    for (const [key, value] of own) super.set(key, value);
  }
}
