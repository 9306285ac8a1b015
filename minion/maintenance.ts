// Says whether the device may be changed now: inside a maintenance window, and with no application's lock held.
import { type Dirent, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isWithin } from '../states/schedule/times.ts';
import type { Minion } from './minion.ts';

type Parts = Pick<Minion, 'config' | 'clock'>;

const POLL_MS = 1000;

export class Maintenance {
  /** In monotonic milliseconds. */
  private openUntil = 0;

  constructor(private readonly parts: Parts) {}

  /** Why changes have to wait, if they do. */
  obstacle(): string | undefined {
    const [lock] = locksIn(`${dirname(this.parts.config.paths.socket)}-locks`);
    return lock === undefined ? this.closedWindow() : `an application holds the lock ${lock}`;
  }

  /** Lets changes through as if a window were open. Locks still count. */
  openFor(seconds: number): void {
    this.openUntil = performance.now() + seconds * 1000;
  }

  private closedWindow(): string | undefined {
    const windows = this.parts.config.settings.maintenance_windows ?? [];
    if (windows.length === 0 || performance.now() < this.openUntil) return undefined;
    const now = this.parts.clock.now();
    if (now === undefined) return 'the device has maintenance windows, and does not know the time';
    if (windows.some((window) => isWithin(window, now))) return undefined;
    return `the device is outside its maintenance windows (${windows.map(({ text }) => text).join('; ')})`;
  }
}

/** The wait between two looks at an obstacle. */
export function nextLook(signal?: AbortSignal): Promise<void> {
  return sleep(POLL_MS, undefined, { signal });
}

/** A folder is no lock, so that each application can own one. */
function locksIn(folder: string): string[] {
  return entriesOf(folder).flatMap((entry) =>
    entry.isDirectory() ? locksIn(join(folder, entry.name)) : join(folder, entry.name),
  );
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
