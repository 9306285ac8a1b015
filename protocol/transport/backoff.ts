const FIRST_DELAY_MS = 400;
const LONGEST_DELAY_MS = 30_000;

/** A connection that lasted this long starts the backoff afresh. */
export const STEADY_AFTER_MS = 3000;

/** How long to wait after so many rounds of failed attempts. */
export function backoff(rounds: number): number {
  return Math.min(LONGEST_DELAY_MS, FIRST_DELAY_MS * 1.5 ** rounds) * (0.5 + Math.random() / 2);
}
