import { Duplex } from 'node:stream';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { isValidId, parseTopic, topics } from '../../protocol/topics.ts';
import { logIn } from '../../protocol/transport/client.ts';
import { PacketSizeWatch } from '../../protocol/transport/packet-limit.ts';
import { SEEDED, textOf } from '../support/values.ts';

function packet(first: number, body: Uint8Array): Buffer {
  const length = body.length < 128 ? [body.length] : [(body.length % 128) + 128, body.length >> 7];
  return Buffer.concat([Buffer.of(first, ...length), body]);
}

/** A client that has logged in at a broker, which the test then speaks for. */
async function loggedIn() {
  const stream = new Duplex({ read() {}, write: (_chunk, _encoding, done) => done() });
  stream.push(packet(0x20, Buffer.of(0, 0)));
  const will = { topic: 'will', payload: 'c', retain: false };
  const options = { credentials: { clientId: 'c' }, refusal: '', will, keepalive: 60, timeoutMs: 30_000 };
  return { stream, ...(await logIn({ socket: stream as never, stream }, { ...options, maxPacket: 1000 })) };
}

test('the size limit holds however the stream is cut into chunks', async () => {
  const sizes = fc.array(fc.nat(400), { maxLength: 6 });
  await fc.assert(
    fc.property(sizes, fc.integer({ min: 1, max: 200 }), fc.nat(500), (lengths, step, limit) => {
      const bytes = Buffer.concat(lengths.map((length) => packet(0x30, Buffer.alloc(length, 0xff))));
      const watch = new PacketSizeWatch();
      let accepted = true;
      for (let at = 0; accepted && at < bytes.length; at += step)
        accepted = watch.accepts(bytes.subarray(at, at + step), limit);
      expect(accepted).toBe(lengths.every((length) => length <= limit));
    }),
    SEEDED,
  );
});

test('whatever packets a broker sends, the connection ends and nothing crashes', async () => {
  const first = fc.oneof(
    fc.nat(255),
    fc.nat(15).map((type) => type << 4),
  );
  const body = fc.oneof(fc.uint8Array(), fc.uint8Array({ max: 2, maxLength: 6 }));
  await fc.assert(
    fc.property(fc.array(fc.tuple(first, body), { maxLength: 4 }), async (packets) => {
      const { stream, client, closed } = await loggedIn();
      client.subscribe('down', () => {});
      for (const each of packets) stream.push(packet(...each));
      stream.push(null);
      expect(await closed).toBeTypeOf('string');
    }),
    { ...SEEDED, numRuns: 250 },
  );
});

test('a broker cannot make a client hold a large packet, or messages that it never releases', async () => {
  const large = await loggedIn();
  large.stream.push(Buffer.of(0x30, 0xff, 0xff, 0x7f));
  expect(await large.closed).toContain('too large');
  const unreleased = await loggedIn();
  unreleased.stream.push(packet(0x34, Buffer.of(0, 1, 0x61, 0, 1)));
  unreleased.stream.push(null);
  expect(await unreleased.closed).toContain('QoS 2');
});

test('a valid ID is one topic level, and comes back from its topic', async () => {
  await fc.assert(
    fc.property(textOf([...'aaaaZ0_.-/+#$ \n\0é'], 4).filter(isValidId), (id) => {
      expect(parseTopic(topics.minion(id, 'desired'))).toEqual({ kind: 'minion', id, leaf: 'desired' });
      expect(id).not.toMatch(/[+#$\s\0]|^[.-]/);
    }),
    SEEDED,
  );
});
