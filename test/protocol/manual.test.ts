// A device written from docs/protocol.md alone, with nothing from protocol/. It holds the wire format still.
import { createCipheriv, createDecipheriv, createHash, hkdfSync } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:tls';
import { brotliDecompressSync } from 'node:zlib';
import { MqttClient } from 'mqtt';
import nacl from 'tweetnacl';
import { expect, onTestFinished, test } from 'vitest';
import { PATIENTLY, startFleet } from '../support/fleet.ts';

const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const b64 = (bytes) => Buffer.from(bytes).toString('base64url');
const bytesOf = (text) => Buffer.from(text, 'base64url');
const sha256 = (bytes) => createHash('sha256').update(bytes).digest();
const derive = (secret, label) => Buffer.from(hkdfSync('sha256', secret, '', `pinch ${label}`, 32));
const CIPHER = 'chacha20-poly1305';

function encrypt(key, nonce, data) {
  const cipher = createCipheriv(CIPHER, key, nonce, { authTagLength: 16 });
  return join(cipher.update(data), cipher.final(), cipher.getAuthTag());
}

function decrypt(key, nonce, data) {
  const cipher = createDecipheriv(CIPHER, key, nonce, { authTagLength: 16 }).setAuthTag(data.subarray(-16));
  return join(cipher.update(data.subarray(0, -16)), cipher.final());
}

test('a device written from the manual enrols, fetches, claims and reports a highstate', async () => {
  const fleet = await startFleet({
    outside: null,
    files: {
      'states/top.sls': 'base: {}',
      'pillar/top.sls': "base: {'*': [odd]}",
      'pillar/odd.sls': "{whole: 1.0, big: 100000000000000000000, ports: {80: http, '443': https}}",
    },
  });
  const [signing, exchange, ephemeral] = [nacl.sign.keyPair(), nacl.box.keyPair(), nacl.box.keyPair()];
  const key = b64(join(signing.publicKey, exchange.publicKey));
  const me = sha256(bytesOf(key)).toString('hex');
  const sign = (purpose, data) => b64(nacl.sign.detached(join(`pinch ${purpose}\0`, data), signing.secretKey));

  const socket = connect({ host: '127.0.0.1', port: fleet.port, rejectUnauthorized: false });
  onTestFinished(() => void socket.destroy());
  await once(socket, 'secureConnect');
  const certificate = socket.getPeerX509Certificate();
  const proof = JSON.parse(String(bytesOf(/URI:pinch:([\w-]+)/.exec(certificate.subjectAltName)[1])));
  const master = bytesOf(proof.chain[0].key);
  const isMasters = (purpose, data, signature) =>
    nacl.sign.detached.verify(join(`pinch ${purpose}\0`, data), bytesOf(signature), master.subarray(0, 32));
  const digest = sha256(certificate.publicKey.export({ type: 'spki', format: 'der' }));
  expect(sha256(master).toString('hex')).toBe(fleet.finger);
  expect(isMasters('certificate', digest, proof.signature)).toBe(true);

  const password = sign('login', socket.exportKeyingMaterial(32, 'EXPORTER-pinch-login', Buffer.alloc(0)));
  const client = new MqttClient(() => socket, { clientId: me, username: `key:${key}`, password, reconnectPeriod: 0 });
  const inbox = { down: [], desired: [] };
  client.on('error', () => {}).on('message', (topic, payload) => inbox[topic.split('/').at(-1)].push(payload));
  const next = async (leaf) => {
    await expect.poll(() => inbox[leaf].length, PATIENTLY).toBeGreaterThan(0);
    return inbox[leaf].shift();
  };
  const nextDocument = async (leaf) => {
    const [, head, signature] = /^(.*),"signature":"(.+)"}$/s.exec(await next(leaf));
    expect(isMasters('document', head, signature)).toBe(true);
    return JSON.parse(`${head}}`);
  };

  await client.subscribeAsync(`pinch/key/${me}/down`);
  const hello = { v: 1, type: 'hello', from: me, key, nonce: b64(ephemeral.publicKey), connection: 'c' };
  const head = JSON.stringify(hello).slice(0, -1);
  client.publish(`pinch/key/${me}/up`, `${head},"signature":"${sign('document', head)}"}`);
  const welcome = await nextDocument('down');
  expect(welcome).toMatchObject({ v: 1, type: 'welcome', from: fleet.finger, to: me, answers: hello.nonce });
  const secret = nacl.scalarMult(ephemeral.secretKey, bytesOf(welcome.nonce));
  const up = derive(secret, `session ${me} to ${fleet.finger}`);
  const down = derive(secret, `session ${fleet.finger} to ${me}`);

  let n = 0;
  const request = async (type, ask) => {
    const header = Buffer.of(1, 1, 0, 0, 0, 0, 0, n);
    const line = `${JSON.stringify({ n: n++, type, ask })}\n`;
    client.publish(`pinch/key/${me}/up`, join(header, encrypt(up, join(header, [0, 0, 0, 0]), line)));
    for (;;) {
      const frame = await next('down');
      const part = decrypt(down, join(frame.subarray(0, 8), [0, 0, 0, 0]), frame.subarray(8));
      const plain = frame[1] & 2 ? brotliDecompressSync(part) : part;
      const end = plain.indexOf('\n');
      const message = JSON.parse(plain.toString('utf8', 0, end));
      if ('n' in message) return { ...message.answer, body: plain.subarray(end + 1) };
    }
  };

  const ready = { version: '0', wish: 'pi-1', grains: {}, jobs: [] };
  expect(await request('ready', ready)).toMatchObject({ status: 'accepted', id: 'pi-1' });
  await client.subscribeAsync('pinch/minion/pi-1/desired');
  const applying = fleet.pinch('*', 'state.apply', '--out=json');
  const sealed = bytesOf((await nextDocument('desired')).sealed);
  const sealing = derive(nacl.scalarMult(exchange.secretKey, master.subarray(32)), 'sealing');
  const offer = JSON.parse(String(brotliDecompressSync(decrypt(sealing, sealed.subarray(0, 12), sealed.subarray(12)))));
  const { jid, fun, inputs, desired } = offer;
  expect(JSON.stringify(inputs.pillar)).toBe(
    '{"whole":{"$float":"1"},"big":{"$int":"100000000000000000000"},"ports":{"$dict":[[80,"http"],["443","https"]]}}',
  );

  const { sizes, more, body } = await request('snapshot', { root: inputs.states, skip: 0, limit: 10_000 });
  expect([sha256(body.subarray(-sizes.at(-1))).toString('hex'), more]).toEqual([inputs.states, false]);
  expect(String(body)).toContain('base: {}');
  const claim = async (nonce) =>
    (await request('claim', { jid, nonce, id: 'pi-1', revision: desired.revision })).verdict;
  expect([await claim('a'), await claim('a'), await claim('b')]).toEqual(['granted', 'granted', 'closed']);
  await request('result', { jid, fun, outcome: 'succeeded', retcode: 0, return: { ratio: { $float: '2' } } });
  expect(await applying).toMatchObject({ status: 0, stdout: expect.stringContaining('"ratio": 2.0') });
});
