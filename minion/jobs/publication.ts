// The publication that the device last started, kept so that it can be applied again with no network.
import { join } from 'node:path';
import type { Inputs, Offer } from '../../protocol/messages.ts';
import { readRecord, writeRecord } from '../../states/system/record.ts';

export interface OwnPublication extends Pick<Offer, 'jid' | 'kwarg'> {
  readonly publication: number;
  readonly published: string;
  readonly inputs: Inputs;
  /** Why the master would not compile it for the grains that the device had by then. */
  readonly held?: string;
}

/** Read when needed, so that the idle minion does not hold pillar in memory. */
export class PublicationFile {
  private readonly file: string;

  constructor(dataDir: string) {
    this.file = join(dataDir, 'publication.json');
  }

  read(): OwnPublication | undefined {
    return readRecord<OwnPublication>(this.file);
  }

  write(publication: OwnPublication): void {
    writeRecord(this.file, publication);
  }
}
