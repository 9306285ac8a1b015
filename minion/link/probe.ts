// Goes as far as the master's welcome, and opens no session: the master records nothing, and offers nothing.
import { BadMessage, VersionMismatch } from '../../protocol/errors.ts';
import { Handshake, type News } from '../../protocol/handshake.ts';
import { type KeyPair, randomToken } from '../../protocol/keys.ts';
import { STATUS, topics } from '../../protocol/topics.ts';
import { LinkFault } from '../../protocol/transport/fault.ts';
import { WrongMaster } from '../../protocol/trust.ts';
import { describeRefusal, dial, greet } from './dial.ts';
import type { Route } from './routes.ts';

const TIMEOUT_MS = 10_000;

/** Rejects with a `LinkFault`. */
export async function probe(route: Route, device: KeyPair, trusted: string): Promise<News> {
  const name = randomToken();
  const connection = await dial({ ...route, device, trusted, connection: name, keepalive: 60, timeoutMs: TIMEOUT_MS });
  const handshake = new Handshake(device, trusted, name);
  const timer = setTimeout(() => connection.cut('the broker is up, but no master answers on it'), TIMEOUT_MS);
  try {
    return await new Promise((resolve, reject) => {
      void connection.closed.then((problem) => reject(new LinkFault('master', problem)));
      connection.client.on('message', (topic, payload, { retain }) => {
        try {
          if (topic !== topics.masterStatus) return retain || resolve(handshake.finish(payload.toString()));
          if (String(payload) === STATUS.offline) connection.cut('the broker is up, but the master is offline');
        } catch (error) {
          if (error instanceof WrongMaster || error instanceof VersionMismatch) reject(describeRefusal(error));
          else if (!(error instanceof BadMessage)) reject(error);
        }
      });
      greet(connection, device, handshake);
    });
  } finally {
    clearTimeout(timer);
    connection.cut('done');
  }
}
