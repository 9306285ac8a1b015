import { createHash, hkdfSync } from 'node:crypto';
import * as fc from 'fast-check';
import nacl from 'tweetnacl';
import * as v from 'valibot';
import { expect, test } from 'vitest';
import { readDesired, writeDesired } from '../../protocol/desired.ts';
import { BadMessage, VersionMismatch } from '../../protocol/errors.ts';
import { answerHello, Handshake } from '../../protocol/handshake.ts';
import { KeyPair } from '../../protocol/keys.ts';
import { openDocument, signDocument } from '../../protocol/signed.ts';
import { extendChain, followChain, WrongMaster } from '../../protocol/trust.ts';
import { pack, unpack } from '../../states/values/pack.ts';
import { anyValue, SEEDED } from '../support/values.ts';
import { damaged, FEW } from './damage.ts';

const anyKeys = fc.uint8Array({ minLength: 32, maxLength: 32 }).map((seed) => Buffer.from(seed).toString('base64url'));
const [master, device, stranger] = ['A', 'B', 'C'].map((letter) => new KeyPair(letter.repeat(43)));
const masterKeys = { current: master, chain: [{ key: master.public.text }] };
const bytesOf = (text: string) => Buffer.from(text, 'base64url');
const derive = (secret: Uint8Array, label: string) => Buffer.from(hkdfSync('sha256', secret, '', `pinch ${label}`, 32));
const expected = { type: 'note', schema: v.any(), recipient: device.fingerprint, sender: () => master.public };
const OFFER = {
  ...{ jid: '1', fun: 'f', arg: [], kwarg: {}, snapshot: true },
  desired: { publication: 1, published: '1', revision: 'r' },
  inputs: { id: 'pi', states: '0'.repeat(64), pillar: {}, assignedStates: {}, options: {} },
};
const damagedText = (text: string) =>
  damaged(Buffer.from(text))
    .map(String)
    .filter((other) => other !== text);

test('tweetnacl arrives at the same keys, signatures and shared secrets', async () => {
  await fc.assert(
    fc.property(anyKeys, fc.string({ unit: 'grapheme' }), (seed, note) => {
      const keys = new KeyPair(seed);
      const signing = nacl.sign.keyPair.fromSeed(derive(bytesOf(seed), 'signing'));
      const exchange = derive(bytesOf(seed), 'exchange');
      const publicKey = Buffer.concat([signing.publicKey, nacl.scalarMult.base(exchange)]);
      expect(bytesOf(keys.public.text)).toEqual(publicKey);
      expect(keys.fingerprint).toBe(createHash('sha256').update(publicKey).digest('hex'));
      const shared = derive(nacl.scalarMult(exchange, bytesOf(master.public.exchangeKey)), 'sealing');
      expect(master.sharedKey(keys.public)).toEqual(shared);

      const [, head, signature] = /^(.*),"signature":"(.+)"}$/s.exec(signDocument(keys, undefined, 'note', { note }));
      const signed = Buffer.from(`pinch document\0${head}`);
      expect(nacl.sign.detached.verify(signed, bytesOf(signature), signing.publicKey)).toBe(true);
      const theirs = Buffer.from(nacl.sign.detached(signed, signing.secretKey)).toString('base64url');
      expect(keys.public.verifies('document', head, theirs)).toBe(true);
      expect(keys.public.verifies('login', head, theirs)).toBe(false);
    }),
    { ...SEEDED, numRuns: 10 },
  );
});

test('a document opens as it was written, whatever its fields are called', async () => {
  const name = fc.oneof(fc.string(), fc.constantFrom('v', 'type', 'from', 'to', 'signature', ',"signature":"'));
  await fc.assert(
    fc.property(fc.dictionary(name, fc.jsonValue()), (body) => {
      const whole = { ...body, v: 1, type: 'note', from: master.fingerprint, to: device.fingerprint };
      const opened = openDocument(signDocument(master, device.fingerprint, 'note', body), expected);
      expect(JSON.stringify(opened)).toBe(JSON.stringify(whole));
    }),
    FEW,
  );
});

test('a signature covers the sender, the recipient, the type and the version', () => {
  const sound = signDocument(master, device.fingerprint, 'note', {});
  const toStranger = signDocument(master, stranger.fingerprint, 'note', {});
  const others = [
    signDocument(stranger, device.fingerprint, 'note', {}),
    signDocument(stranger, device.fingerprint, 'note', {}).replace(stranger.fingerprint, master.fingerprint),
    signDocument(master, undefined, 'note', {}),
    signDocument(master, device.fingerprint, 'nota', {}),
    signDocument(master, device.fingerprint, 'nota', {}).replace('nota', 'note'),
    toStranger,
    toStranger.replace(stranger.fingerprint, device.fingerprint),
    sound.replace(/}$/, ',"added":"x"}'),
  ];
  for (const text of others) expect(() => openDocument(text, expected)).toThrow(BadMessage);
  expect(() => openDocument(sound.replace('"v":1', '"v":2'), expected)).toThrow(VersionMismatch);
});

test('any value crosses in a desired message without loss', async () => {
  await fc.assert(
    fc.property(anyValue, (value) => {
      const offer = { ...OFFER, arg: [pack(value)] };
      const { arg } = readDesired(device, master.public, writeDesired(master, device.public, offer));
      expect(unpack(arg[0])).toEqual(value);
      expect(JSON.stringify(pack(unpack(arg[0])))).toBe(JSON.stringify(pack(value)));
    }),
    FEW,
  );
});

const handshake = new Handshake(device, master.fingerprint, 'c');
const answer = (hello: string) => answerHello(masterKeys, device.fingerprint, hello, { spread: 0 });
const READERS = {
  hello: { signer: device, sound: handshake.hello, read: answer },
  welcome: { signer: master, sound: answer(handshake.hello).welcome, read: (text) => handshake.finish(text) },
  desired: {
    signer: master,
    sound: writeDesired(master, device.public, OFFER),
    read: (text) => readDesired(device, master.public, text),
  },
};

test.each(Object.keys(READERS))('a damaged %s is refused, and a malformed one crashes nothing', async (type) => {
  const { signer, sound, read } = READERS[type];
  read(sound);
  const garbage = fc.oneof(damagedText(sound), fc.string(), fc.json());
  await fc.assert(
    fc.property(garbage, (text) => void expect(() => read(text)).toThrow(BadMessage)),
    SEEDED,
  );

  const { signature: _, ...body } = JSON.parse(sound);
  const oddValue = fc.oneof(fc.jsonValue(), fc.base64String(), fc.constantFrom(...[43, 86].map((n) => 'A'.repeat(n))));
  await fc.assert(
    fc.property(fc.constantFrom(...Object.keys(body)), oddValue, (field, value) => {
      try {
        read(signDocument(signer, body.to, type, { ...body, [field]: value }));
      } catch (error) {
        expect(error).toBeInstanceOf(BadMessage);
      }
    }),
    FEW,
  );
});

test('a welcome counts only for the hello that it answers, and a hello only on its own topic', () => {
  const later = new Handshake(device, master.fingerprint, 'c');
  expect(() => later.finish(READERS.welcome.sound)).toThrow('another hello');
  expect(() => answerHello(masterKeys, stranger.fingerprint, later.hello, { spread: 0 })).toThrow("another key's");
});

test('a chain leads forward from any of its keys, and never back or across a gap', () => {
  const keys = [master, device, stranger, new KeyPair()];
  const chain = keys.slice(1).reduce((made, next, at) => extendChain(made, keys[at], next.public), masterKeys.chain);
  for (const { fingerprint } of keys) expect(followChain(chain, fingerprint).text).toBe(keys[3].public.text);
  expect(() => followChain(chain.slice(0, 2), keys[2].fingerprint)).toThrow(WrongMaster);
  expect(() => followChain([chain[0], chain[2]], master.fingerprint)).toThrow(WrongMaster);
  expect(() => followChain([chain[2], chain[1]], keys[2].fingerprint)).toThrow(WrongMaster);
});
