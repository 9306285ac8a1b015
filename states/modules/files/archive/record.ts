// What is remembered about an archive, so that a run that changes nothing neither fetches nor opens it.
import { join } from 'node:path';
import type { Context } from '../../../context.ts';
import { sha256 } from '../../../files/hash.ts';
import { readUnlessDamaged, writeRecord } from '../../../system/record.ts';
import { cacheFolder } from '../download.ts';
import type { Member } from './members.ts';

export interface ArchiveRecord {
  /** Tells whether `members` still describes the archive. */
  readonly identity?: string;
  readonly members?: readonly Member[];
  /** The hash of the archive that the destination came from. */
  readonly extracted?: string;
}

export class RecordFile {
  private readonly path: string;
  record: ArchiveRecord;

  constructor(context: Context, destination: string, source: string) {
    this.path = join(cacheFolder(context, 'archives'), `${sha256(`${destination}\0${source}`)}.json`);
    this.record = readUnlessDamaged<ArchiveRecord>(this.path) ?? {};
  }

  update(fields: ArchiveRecord): void {
    this.record = { ...this.record, ...fields };
    writeRecord(this.path, this.record);
  }
}
