// The time of day on a device that may have no clock of its own.

/** A clock that shows an earlier time has never been set. */
const EARLIEST = Date.UTC(2025, 0);
const TOLERANCE_MS = 300_000;

export class Clock {
  /** The master's time when the monotonic clock stood at zero. */
  private masterOrigin: number | undefined;

  learn(masterTime: number): void {
    this.masterOrigin = masterTime - performance.now();
  }

  /** The device's own time if it is plausible, or else the master's, if that has been heard since the minion started. */
  now(): number | undefined {
    const own = Date.now();
    if (this.masterOrigin === undefined) return own < EARLIEST ? undefined : own;
    const masters = this.masterOrigin + performance.now();
    return Math.abs(own - masters) > TOLERANCE_MS ? masters : own;
  }
}
