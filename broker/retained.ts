import { Readable } from 'node:stream';
import type { PublishPacket } from 'aedes';
import MemoryPersistence from 'aedes-persistence/asyncPersistence.js';

/** Aedes' own store scans every retained topic for each filter, which makes a fleet's reconnection quadratic. */
export class IndexedPersistence extends MemoryPersistence {
  private readonly byTopic = new Map<string, PublishPacket>();

  override async storeRetained(packet: PublishPacket): Promise<void> {
    if (packet.payload.length === 0) this.byTopic.delete(packet.topic);
    else this.byTopic.set(packet.topic, packet);
  }

  override createRetainedStreamCombi(filters: readonly string[]): Readable {
    // Reading nothing ahead keeps a slow subscriber from getting a value that has been replaced meanwhile.
    return Readable.from(this.matching(filters), { highWaterMark: 0 });
  }

  private *matching(filters: readonly string[]): Generator<PublishPacket> {
    for (const filter of filters) {
      const levels = filter.split('/');
      for (const topic of /[+#]/.test(filter) ? this.byTopic.keys() : [filter]) {
        const packet = this.byTopic.get(topic);
        if (packet && covers(levels, topic.split('/'))) yield packet;
      }
    }
  }
}

function covers(filter: readonly string[], topic: readonly string[]): boolean {
  if (filter.at(-1) === '#' ? topic.length < filter.length - 1 : topic.length !== filter.length) return false;
  return filter.every((level, index) => level === '#' || level === '+' || level === topic[index]);
}
