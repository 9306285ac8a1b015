// Python's `random`. Trees seed it with a device's ID to spread cron jobs, and the minute must not move under Pinch.
import { randomBytes } from 'node:crypto';
import { PinchError } from '../errors.ts';
import { hexDigest } from '../text/digest.ts';
import { str } from './print.ts';
import { isInt, typeName, type Value } from './value.ts';

const SIZE = 624;
const SHIFT = 397;

/** The Mersenne Twister, MT19937. It is no source of secrets. */
export class Random {
  private readonly state = new Uint32Array(SIZE);
  private index = 0;

  /** Without a seed, the sequence differs each time. */
  constructor(seed: Value = null) {
    const key = wordsOf(seed ?? randomBytes(32));
    const scrambled = (at: number, factor: number): number =>
      Math.imul(this.at(at - 1) ^ (this.at(at - 1) >>> 30), factor);
    this.state[0] = 19650218;
    for (let at = 1; at < SIZE; at += 1) this.state[at] = scrambled(at, 1812433253) + at;
    const keyRounds = Math.max(SIZE, key.length);
    for (let round = 0; round < keyRounds + SIZE - 1; round += 1) {
      const at = 1 + (round % (SIZE - 1));
      const place = round % key.length;
      this.state[at] =
        round < keyRounds
          ? (this.at(at) ^ scrambled(at, 1664525)) + (key[place] ?? 0) + place
          : (this.at(at) ^ scrambled(at, 1566083941)) - at;
      if (at === SIZE - 1) this.state[0] = this.at(at);
    }
    this.state[0] = 0x80000000;
  }

  /** A whole number from 0 up to, but not including, the limit. */
  below(limit: number): number {
    if (!Number.isSafeInteger(limit) || limit < 1) throw new PinchError('the range to draw from is empty or too large');
    const bits = limit.toString(2).length;
    for (;;) {
      const drawn = bits <= 32 ? this.next() >>> (32 - bits) : this.next() + (this.next() >>> (64 - bits)) * 2 ** 32;
      if (drawn < limit) return drawn;
    }
  }

  sample<T>(items: readonly T[], size: number): T[] {
    if (size < 0 || size > items.length) throw new PinchError(`cannot draw ${size} out of ${items.length} items`);
    // Python draws in one of two ways, by which needs less memory, and they give different samples.
    if (items.length > 21 + (size > 5 ? 4 ** Math.ceil(Math.log(size * 3) / Math.log(4)) : 0)) {
      const places = new Set<number>();
      while (places.size < size) places.add(this.below(items.length));
      return Array.from(places, (place) => items[place] as T);
    }
    const pool = [...items];
    return Array.from({ length: size }, (_, taken) => {
      const place = this.below(pool.length - taken);
      const item = pool[place] as T;
      pool[place] = pool[pool.length - taken - 1] as T;
      return item;
    });
  }

  private at(index: number): number {
    return this.state[index % SIZE] ?? 0;
  }

  private next(): number {
    const { index } = this;
    const joined = (this.at(index) & 0x80000000) | (this.at(index + 1) & 0x7fffffff);
    let word = this.at(index + SHIFT) ^ (joined >>> 1) ^ (joined & 1 ? 0x9908b0df : 0);
    this.state[index] = word;
    this.index = (index + 1) % SIZE;
    word ^= word >>> 11;
    word ^= (word << 7) & 0x9d2c5680;
    word ^= (word << 15) & 0xefc60000;
    return (word ^ (word >>> 18)) >>> 0;
  }
}

/** Salt's sample, which hashes its seed first. */
export function randomSample(items: readonly Value[], size: number, seed: Value = null): Value[] {
  return new Random(seed === null ? null : hexDigest(str(seed), 'sha512')).sample(items, size);
}

/** The seed as a number, in words of 32 bits with the lowest first. */
function wordsOf(seed: Value): number[] {
  let number: bigint;
  if (isInt(seed)) number = BigInt(seed < 0 ? -seed : seed);
  else if (typeof seed === 'string' || seed instanceof Uint8Array) {
    number = BigInt(`0x${Buffer.from(seed).toString('hex')}${hexDigest(seed, 'sha512')}`);
  } else throw new PinchError(`a seed must be text or a whole number, not a ${typeName(seed)}`);
  const words = [Number(number & 0xffffffffn)];
  for (number >>= 32n; number > 0n; number >>= 32n) words.push(Number(number & 0xffffffffn));
  return words;
}
