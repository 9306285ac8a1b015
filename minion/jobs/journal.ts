// A file for each job from its start until the master's receipt, and then a marker that it has run.
import { existsSync, readdirSync, renameSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { randomToken } from '../../protocol/keys.ts';
import type { Result } from '../../protocol/messages.ts';
import { readUnlessDamaged, writeRecord } from '../../states/system/record.ts';
import type { Task } from '../worker/messages.ts';

const OPEN = '.json';
const CONFIRMED = '.ran';
const MARKERS_KEPT = 500;

export interface Entry extends Pick<Result, 'jid' | 'fun' | 'origin'> {
  /** Set for the rest of a highstate after a reboot, which the master tries again if it is cut short. */
  readonly publication?: number;
  /** The boot in which it started, and the worker that runs it. */
  readonly boot: string;
  readonly worker?: { readonly pid: number; readonly started: string };
  readonly result?: Result;
  /** It asked for a reboot, after which `resume` runs. */
  readonly reboot?: { readonly reason: string; readonly resume?: Task };
  /** The reasons for which the job asked for a reboot once too often. */
  readonly refusedReboots?: readonly string[];
}

/** A scheduled job's origin is this and its name. */
export const SCHEDULE = 'schedule:';

/** For a job that the device starts itself. */
export function localJid(): string {
  return `local-${Date.now()}-${randomToken()}`;
}

export class Journal {
  private readonly dir: string;

  constructor(dataDir: string) {
    this.dir = join(dataDir, 'journal');
  }

  write(entry: Entry): void {
    writeRecord(this.path(entry.jid, OPEN), entry);
  }

  /** Nothing is known of a job whose file is damaged but that it started. */
  read(jid: string): Entry | undefined {
    const file = this.path(jid, OPEN);
    if (!existsSync(file)) return undefined;
    const entry = readUnlessDamaged<Entry>(file);
    if (entry?.jid === jid && typeof entry.fun === 'string') return entry;
    const known = { jid, fun: 'unknown', origin: jid.startsWith('local-') ? 'unknown' : undefined };
    const text = "The job's result is lost: its file in the device's journal is damaged.";
    return { ...known, boot: '', result: { ...known, outcome: 'interrupted', retcode: 1, return: text } };
  }

  /** The jobs that await a receipt. */
  unconfirmed(): string[] {
    return this.list(OPEN);
  }

  /** The master's latest jobs that have run here. */
  confirmed(): string[] {
    return this.list(CONFIRMED);
  }

  /** Also true of a job that is older than the markers reach, which only a restored master would offer. */
  mayHaveRun(jid: string): boolean {
    const markers = this.confirmed();
    return markers.includes(jid) || (markers.length >= MARKERS_KEPT && markers.every((marker) => jid < marker));
  }

  /** Drops the result, which may hold secrets. */
  confirm({ jid, origin }: Pick<Entry, 'jid' | 'origin'>): void {
    if (!existsSync(this.path(jid, OPEN))) return;
    if (origin !== undefined) return void rmSync(this.path(jid, OPEN));
    renameSync(this.path(jid, OPEN), this.path(jid, CONFIRMED));
    truncateSync(this.path(jid, CONFIRMED));
    for (const old of this.confirmed().slice(0, -MARKERS_KEPT)) rmSync(this.path(old, CONFIRMED));
  }

  private list(ending: string): string[] {
    const names = existsSync(this.dir) ? readdirSync(this.dir).filter((name) => name.endsWith(ending)) : [];
    return names.map((name) => name.slice(0, -ending.length)).sort();
  }

  private path(jid: string, ending: string): string {
    return join(this.dir, jid + ending);
  }
}
