// An outside broker in the test's hands: it records every message, and may change, hold back or invent any.
import { createServer } from 'node:net';
import { Aedes } from 'aedes';
import { onTestFinished } from 'vitest';
import { serve } from './network.ts';

export interface Message {
  topic: string;
  payload: Buffer;
}

export async function startHostileBroker() {
  const broker = {
    seen: [] as Message[],
    /** Gives the payload to pass on in a message's place, or nothing to drop it. */
    meddle: ({ payload }: Message): Buffer | undefined => payload,
    async send(...messages: Message[]) {
      for (const { topic, payload } of messages) {
        const packet = { cmd: 'publish', topic, payload, qos: 0, dup: false, retain: false } as const;
        await new Promise((resolve) => aedes.publish(packet, resolve));
      }
    },
  };
  const aedes = await Aedes.createBroker({
    authorizePublish(_client, packet, done) {
      const message = { topic: packet.topic, payload: Buffer.from(packet.payload) };
      broker.seen.push(message);
      const payload = broker.meddle(message);
      Object.assign(packet, payload ? { payload } : { topic: 'dropped' });
      done(null);
    },
  });
  // Left to itself, Aedes drops a message that another has overtaken.
  aedes.on('client', (client) => Object.assign(client, { duplicates: new Proxy({}, { set: () => true }) }));
  onTestFinished(() => void aedes.close());
  const port = await serve(createServer({ noDelay: true }, aedes.handle));
  const lines = `broker_url: mqtt://127.0.0.1:${port}`;
  return Object.assign(broker, { master: lines, minion: lines });
}
