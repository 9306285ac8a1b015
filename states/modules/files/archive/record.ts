// What is remembered about an archive, so that a run that changes nothing neither fetches nor opens it.
import { join } from 'node:path';
import type { Context } from '../../../context.ts';
import { PinchError } from '../../../errors.ts';
import { sha256 } from '../../../files/hash.ts';
import { readIfExists, writeAtomically } from '../../../system/atomic.ts';
import { cacheFolder } from '../download.ts';
import type { Member } from './members.ts';

const VERSION = 1;

export interface ArchiveRecord {
  /** Tells whether `members` still describes the archive. */
  readonly identity?: string;
  readonly members?: readonly Member[];
  /** The hash of the archive that the destination came from. */
  readonly extracted?: string;
}

export class RecordFile {
  private readonly path: string;
  record: ArchiveRecord = {};

  constructor(context: Context, destination: string, source: string) {
    this.path = join(cacheFolder(context, 'archives'), `${sha256(`${destination}\0${source}`)}.json`);
    const stored = readIfExists(this.path);
    if (!stored) return;
    const { version, ...record } = JSON.parse(stored.toString()) as ArchiveRecord & { version: number };
    if (version > VERSION) throw new PinchError(`${this.path} was written by a newer version of Pinch`);
    this.record = record;
  }

  update(fields: ArchiveRecord): void {
    this.record = { ...this.record, ...fields };
    writeAtomically(this.path, JSON.stringify({ version: VERSION, ...this.record }), { mode: 0o600 });
  }
}
