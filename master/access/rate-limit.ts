const MOST_KEYS = 10_000;

/** A bucket of `burst` turns for each key, which fills up again by `perSecond`. */
export class RateLimit {
  private readonly buckets = new Map<string, { readonly left: number; readonly at: number }>();

  constructor(
    private readonly burst: number,
    private readonly perSecond: number,
  ) {}

  allows(key: string): boolean {
    return this.left(key) >= 1;
  }

  /** Uses up a turn, if one is left. */
  take(key: string): boolean {
    const left = this.left(key);
    if (left < 1) return false;
    this.buckets.delete(key);
    const [oldest] = this.buckets.set(key, { left: left - 1, at: performance.now() }).keys();
    if (oldest !== undefined && this.buckets.size > MOST_KEYS) this.buckets.delete(oldest);
    return true;
  }

  private left(key: string): number {
    const bucket = this.buckets.get(key);
    if (!bucket) return this.burst;
    return Math.min(this.burst, bucket.left + ((performance.now() - bucket.at) / 1000) * this.perSecond);
  }
}
