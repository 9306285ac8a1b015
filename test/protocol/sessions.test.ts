import { createHash } from 'node:crypto';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { encrypt } from '../../protocol/cipher.ts';
import { BadMessage } from '../../protocol/errors.ts';
import { answerHello, Handshake } from '../../protocol/handshake.ts';
import { KeyPair } from '../../protocol/keys.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { PastLimit, Session, SessionBroken } from '../../protocol/session.ts';
import { SEEDED } from '../support/values.ts';
import { damaged, FEW } from './damage.ts';

const [UP, DOWN] = [Buffer.alloc(32, 1), Buffer.alloc(32, 2)];
const pair = () => [new Session(UP, DOWN), new Session(DOWN, UP)];
const readAll = (session: Session, frames: Buffer[], limit: number = LIMITS.message) =>
  frames.flatMap((frame) => session.read(frame, limit) ?? []);
const noise = (outputLength: number) => createHash('shake256', { outputLength }).digest();

test('a handshake gives both sides one session, which no other handshake and no reflection opens', () => {
  const [current, device] = [new KeyPair(), new KeyPair()];
  const handshake = new Handshake(device, current.fingerprint, 'c');
  const keys = { current, chain: [{ key: current.public.text }] };
  const [first, replayed] = [1, 2].map(() => answerHello(keys, device.fingerprint, handshake.hello, { spread: 0 }));
  const { session } = handshake.finish(first.welcome);
  const up = session.write({ said: 'up' });
  expect(() => readAll(replayed.session, up)).toThrow(BadMessage);
  expect(() => readAll(session, up)).toThrow(BadMessage);
  expect(readAll(first.session, up)).toMatchObject([{ message: { said: 'up' } }]);
  expect(readAll(session, first.session.write({ said: 'down' }))).toMatchObject([{ message: { said: 'down' } }]);
});

test('messages of any size arrive whole and in order', async () => {
  const nearFrameEnd = fc.tuple(fc.nat(2), fc.nat(40)).map(([frames, less]) => (frames + 1) * LIMITS.frame - less);
  const body = fc.tuple(fc.oneof(fc.nat(600), nearFrameEnd), fc.constantFrom(noise, Buffer.alloc));
  const message = fc.oneof(fc.constant({}), fc.dictionary(fc.string(), fc.jsonValue()));
  await fc.assert(
    fc.property(fc.array(fc.tuple(message, body), { maxLength: 4 }), (list) => {
      const [sender, receiver] = pair();
      for (const [sent, [size, fill]] of list) {
        const [received, ...more] = readAll(receiver, sender.write(sent, fill(size)));
        expect([JSON.stringify(received.message), more]).toEqual([JSON.stringify(sent), []]);
        expect(received.body.equals(fill(size))).toBe(true);
      }
    }),
    FEW,
  );
});

test('a damaged or invented frame is refused, and the session goes on', async () => {
  const frames = pair()[0].write({ n: 1 });
  await fc.assert(
    fc.property(fc.oneof(damaged(frames[0]), fc.uint8Array({ maxLength: 60 }).map(Buffer.from)), (frame) => {
      const [, receiver] = pair();
      expect(() => readAll(receiver, [frame])).toThrow(BadMessage);
      expect(readAll(receiver, frames)).toMatchObject([{ message: { n: 1 } }]);
    }),
    SEEDED,
  );
});

test('however frames are repeated, dropped or reordered, what is read is a beginning of what was sent', async () => {
  const [sender] = pair();
  const frames = [0, 1, 2, 3].flatMap((n) => sender.write({ n }, noise(n % 2 ? LIMITS.frame : 0)));
  const steps = fc.array(fc.constantFrom(1, 1, 1, 1, 0, -1, -2, 2), { maxLength: 16 });
  await fc.assert(
    fc.property(steps, (moves) => {
      const [, receiver] = pair();
      const read: unknown[] = [];
      let [at, due] = [-1, 0];
      for (const move of moves) {
        at = Math.min(frames.length - 1, Math.max(0, at + move));
        if (at !== due) expect(() => readAll(receiver, [frames[at]])).toThrow(at < due ? BadMessage : SessionBroken);
        else read.push(...readAll(receiver, [frames[due++]]).map(({ message }) => message));
      }
      expect(read).toEqual(read.map((_, n) => ({ n })));
    }),
    FEW,
  );
});

test('a peer with the key can send anything, and causes an error at worst', async () => {
  const content = fc.oneof(fc.uint8Array(), fc.json(), fc.constant(`${'['.repeat(9000)}${']'.repeat(9000)}\n`));
  await fc.assert(
    fc.property(fc.nat(255), content, (flags, plain) => {
      const nonce = Buffer.concat([Buffer.of(1, flags)], 12);
      try {
        readAll(pair()[1], [Buffer.concat([nonce.subarray(0, 8), encrypt(UP, nonce, Buffer.from(plain))])]);
      } catch (error) {
        expect([BadMessage, PastLimit]).toContain(error.constructor);
      }
    }),
    SEEDED,
  );
});

test('a message past the limit is refused, packed or not', () => {
  expect(() => readAll(pair()[1], pair()[0].write({}, noise(100_000)), 50_000)).toThrow(PastLimit);
  expect(() => readAll(pair()[1], pair()[0].write({}, Buffer.alloc(5_000_000)), 50_000)).toThrow(PastLimit);
});
