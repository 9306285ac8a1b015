// A device that speaks the protocol by hand, and so can go past what a minion would send.
import { once } from 'node:events';
import { expect, onTestFinished } from 'vitest';
import { dial } from '../../minion/link/dial.ts';
import { Handshake } from '../../protocol/handshake.ts';
import { KeyPair } from '../../protocol/keys.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { isFrame, RESET } from '../../protocol/session.ts';
import { topics } from '../../protocol/topics.ts';
import { PATIENTLY } from './fleet.ts';

/** It has a session, in which it has said nothing yet. */
export async function rawDevice({ port, finger }) {
  const device = new KeyPair();
  const endpoint = { host: '127.0.0.1', port, secure: true };
  const connection = await dial({
    endpoint,
    device,
    trusted: finger,
    connection: 'c',
    keepalive: 60,
    timeoutMs: 30_000,
  });
  onTestFinished(() => connection.cut('the test is over'));
  const { client } = connection;
  const publish = (payload) => client.publish(topics.key(device.fingerprint, 'up'), payload);
  await client.subscribeAsync(topics.key(device.fingerprint, 'down'));
  const handshake = new Handshake(device, finger, 'c');
  publish(handshake.hello);
  const [, welcome] = await once(client as never, 'message');
  const { session } = handshake.finish(welcome.toString());

  const heard = { messages: [], welcomes: 0, reset: false };
  client.on('message', (_topic, payload) => {
    if (payload.equals(RESET)) heard.reset = true;
    else if (!isFrame(payload)) heard.welcomes += 1;
    else heard.messages.push(session.read(payload, LIMITS.message)?.message);
  });
  let asked = 0;
  function send(type: string, ask: object) {
    for (const frame of session.write({ n: asked, type, ask })) publish(frame);
    return asked++;
  }
  async function request(type: string, ask: object) {
    const n = send(type, ask);
    const answer = () => heard.messages.find((message) => message?.n === n);
    await expect.poll(answer, PATIENTLY).toBeDefined();
    return answer();
  }
  return { connection, hello: handshake.hello, heard, publish, send, request };
}

export const ready = (grains = {}) => ({ version: '0', grains, jobs: [] });
