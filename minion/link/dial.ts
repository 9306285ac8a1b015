// One MQTT connection to the master's broker.
import { once } from 'node:events';
import { connect, type TLSSocket } from 'node:tls';
import MqttClient from 'mqtt/lib/client';
import type { KeyPair } from '../../protocol/keys.ts';
import { deviceCredentials } from '../../protocol/login.ts';
import { topics } from '../../protocol/topics.ts';
import { checkCertificate } from '../../protocol/trust.ts';

const CONNECT_TIMEOUT_MS = 30_000;
const NOT_AUTHORISED = 5;

export interface Address {
  readonly host: string;
  readonly port: number;
}

export interface DialOptions extends Address {
  readonly device: KeyPair;
  /** The master's fingerprint. */
  readonly trusted: string;
  /** Names this connection in its last will. */
  readonly connection: string;
  /** In seconds. */
  readonly keepalive: number;
  readonly signal: AbortSignal;
}

export interface Connection {
  readonly client: MqttClient;
  /** Settles with why it ended. */
  readonly closed: Promise<string>;
  /** Ends it without a goodbye, so that the broker sends the last will. */
  cut(reason: string): void;
}

export async function dial(options: DialOptions): Promise<Connection> {
  const { device, connection, keepalive, signal } = options;
  const socket = await openTls(options);
  const client = new MqttClient(() => socket, {
    ...deviceCredentials(device, socket),
    will: { topic: topics.key(device.fingerprint, 'will'), payload: Buffer.from(connection), qos: 0, retain: false },
    keepalive,
    connectTimeout: CONNECT_TIMEOUT_MS,
    // Each attempt is a new client, so nothing is queued or sent again behind the session's back.
    reconnectPeriod: 0,
    queueQoSZero: false,
    writeCache: false,
  });
  let cause: string | undefined;
  const cut = (reason: string): void => {
    cause ??= reason;
    socket.destroy();
  };
  const onAbort = (): void => cut('the minion stops');
  signal.addEventListener('abort', onAbort);
  client.on('error', (error) => {
    const refused = 'code' in error && error.code === NOT_AUTHORISED;
    cut(refused ? "the master refuses this device's key, which was deleted" : error.message);
  });
  const closed = new Promise<string>((resolve) => {
    socket.once('close', () => {
      signal.removeEventListener('abort', onAbort);
      client.end(true);
      resolve(cause ?? 'the connection was closed');
    });
  });
  const failure = await Promise.race([new Promise<void>((resolve) => client.once('connect', () => resolve())), closed]);
  if (failure) throw new Error(failure);
  return { client, closed, cut };
}

/** The certificate is checked against the master's key before a byte of MQTT is written. */
async function openTls({ host, port, trusted, signal }: DialOptions): Promise<TLSSocket> {
  const socket = connect({ host, port, rejectUnauthorized: false, minVersion: 'TLSv1.3' });
  socket.setNoDelay(true).setTimeout(CONNECT_TIMEOUT_MS, () => socket.destroy(new Error('it does not answer')));
  try {
    await once(socket, 'secureConnect', { signal });
    checkCertificate(socket.getPeerX509Certificate(), trusted);
    return socket.setTimeout(0);
  } catch (error) {
    socket.destroy();
    throw error;
  }
}
