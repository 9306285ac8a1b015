declare module 'aedes-persistence/asyncPersistence.js' {
  import type { Readable } from 'node:stream';
  import type { PublishPacket } from 'aedes';

  export default class MemoryPersistence {
    storeRetained(packet: PublishPacket): Promise<void>;
    createRetainedStreamCombi(filters: readonly string[]): Readable;
  }
}
