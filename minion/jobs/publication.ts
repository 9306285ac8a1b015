// The publication that the device last started, kept so that it can be applied again with no network.
import { join } from 'node:path';
import type { Inputs, Offer } from '../../protocol/messages.ts';
import { readRecord, readUnlessDamaged, writeRecord } from '../../states/system/record.ts';

const BANS_KEPT = 100;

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
  private readonly bansFile: string;

  constructor(dataDir: string) {
    this.file = join(dataDir, 'publication.json');
    this.bansFile = join(dataDir, 'undone.json');
  }

  read(): OwnPublication | undefined {
    return readRecord<OwnPublication>(this.file);
  }

  /** One that cannot be read counts as none, so that the master sends it again. */
  applied(): Pick<OwnPublication, 'jid' | 'published'> | undefined {
    try {
      const own = this.read();
      return own && { jid: own.jid, published: own.published };
    } catch {
      return undefined;
    }
  }

  write(publication: OwnPublication): void {
    writeRecord(this.file, publication);
  }

  /** Keeps the device from ever running its present publication again. */
  ban(): void {
    const published = this.applied()?.published;
    if (published) writeRecord(this.bansFile, { published: [...this.bans(), published].slice(-BANS_KEPT) });
  }

  /** Why a publication may not run, if so. */
  refusalOf({ publication, published }: Pick<OwnPublication, 'publication' | 'published'>): string | undefined {
    if (!this.bans().includes(published)) return undefined;
    return `the lifeline undid publication ${publication} on this device, so it is not tried again: publish anew`;
  }

  private bans(): string[] {
    return readUnlessDamaged<{ published: string[] }>(this.bansFile)?.published ?? [];
  }
}
