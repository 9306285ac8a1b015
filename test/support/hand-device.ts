// A device that the test drives by hand, and that says whatever it is told to.
import { expect, onTestFinished } from 'vitest';
import { Conversation } from '../../minion/link/conversation.ts';
import { dial, greet } from '../../minion/link/dial.ts';
import { Handshake } from '../../protocol/handshake.ts';
import { KeyPair } from '../../protocol/keys.ts';
import { isFrame, RESET } from '../../protocol/session.ts';
import { topics } from '../../protocol/topics.ts';
import { PATIENTLY } from './fleet.ts';

export const keysOf = (fleet, name: string) =>
  new KeyPair(JSON.parse(fleet.read(`${name}/var/lib/pinch/minion/identity.json`)).seed);

export const masterKeysOf = (fleet) => JSON.parse(fleet.read('master/var/lib/pinch/master/keys.json'));

/** Opens a session at the master's own broker, and asks for the name `wish`. */
export async function handDevice(fleet, wish: string, keys = new KeyPair()) {
  const { timeout } = PATIENTLY;
  const endpoint = { host: '127.0.0.1', port: fleet.port, secure: true };
  const dialling = {
    endpoint,
    device: keys,
    trusted: fleet.finger,
    connection: 'c',
    keepalive: 60,
    timeoutMs: timeout,
  };
  const connection = await dial(dialling);
  onTestFinished(() => connection.cut('done'));
  const { client } = connection;
  const handshake = new Handshake(keys, fleet.finger, 'c');
  const [heard, notices] = [new Set<string>(), []];
  let conversation: Conversation;
  client.on('message', (topic, payload) => {
    heard.add(topic);
    if (topic !== topics.key(keys.fingerprint, 'down') || payload.equals(RESET)) return;
    if (isFrame(payload)) return conversation.receive(payload);
    conversation = new Conversation(handshake.finish(String(payload)).session, {
      patienceMs: timeout,
      send: (frame, sent) => client.publish(topics.key(keys.fingerprint, 'up'), frame, () => setImmediate(sent)),
      onNotice: (notice) => notices.push(notice),
      onQuiet() {},
      onSilence() {},
    });
  });
  greet(connection, keys, handshake);
  await expect.poll(() => conversation, PATIENTLY).toBeDefined();
  const ask = (type, body = {}) => conversation.request(type, body as never);
  const binding = await ask('ready', { version: '0', wish, grains: {}, jobs: [] });
  const maySubscribe = (filter: string) =>
    client.subscribeAsync(filter).then(
      () => true,
      () => false,
    );
  return { keys, client, binding, ask, maySubscribe, heard, notices };
}
