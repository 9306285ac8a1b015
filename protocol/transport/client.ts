// One MQTT connection, as a device or a master makes it.
import MqttClient from 'mqtt/lib/client';
import type { Credentials } from '../login.ts';
import { LinkFault } from './fault.ts';
import { PacketSizeWatch } from './packet-limit.ts';
import type { Opened } from './stream.ts';

const BAD_LOGIN = 4;
const NOT_AUTHORISED = 5;

export interface ClientOptions {
  readonly credentials: Credentials;
  /** What it means if they are refused. */
  readonly refusal: string;
  readonly will: { readonly topic: string; readonly payload: string; readonly retain: boolean };
  /** In seconds. */
  readonly keepalive: number;
  readonly maxPacket?: number;
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
}

export interface Connection {
  readonly client: MqttClient;
  /** Settles with why it ended. */
  readonly closed: Promise<string>;
  /** Ends it without a goodbye, so that the broker sends the last will. */
  cut(reason: string): void;
}

/** Rejects with a `LinkFault`. */
export async function logIn({ socket, stream }: Opened, options: ClientOptions): Promise<Connection> {
  const { credentials, will, maxPacket, signal } = options;
  const client = new MqttClient(() => stream, {
    ...credentials,
    will: { ...will, payload: Buffer.from(will.payload), qos: 0 },
    keepalive: Math.min(0xffff, Math.max(1, Math.ceil(options.keepalive))),
    connectTimeout: options.timeoutMs,
    // Each attempt is a new client, so nothing is queued or sent again behind the session's back.
    reconnectPeriod: 0,
    queueQoSZero: false,
    writeCache: false,
  });
  let cause: string | undefined;
  const cut = (reason: string): void => {
    cause ??= reason;
    socket.destroy();
    stream.destroy();
  };
  const onAbort = (): void => cut('it was stopped');
  signal?.addEventListener('abort', onAbort);
  client.on('error', (error) => {
    const refused = 'code' in error && (error.code === BAD_LOGIN || error.code === NOT_AUTHORISED);
    cut(refused ? options.refusal : error.message);
  });
  // Pinch asks for none, and MQTT.js would hold every such message until the broker chose to release it.
  client.on('packetreceive', (packet) => packet.cmd === 'publish' && packet.qos === 2 && cut('the broker uses QoS 2'));
  if (maxPacket !== undefined) {
    const sizes = new PacketSizeWatch();
    stream.on('data', (chunk: Buffer) => sizes.accepts(chunk, maxPacket) || cut('the broker sent too large a packet'));
  }
  const closed = new Promise<string>((resolve) => {
    stream.once('end', () => stream.destroy());
    stream.once('close', () => {
      signal?.removeEventListener('abort', onAbort);
      socket.destroy();
      client.end(true);
      resolve(cause ?? 'the connection was closed');
    });
  });
  const failure = await Promise.race([new Promise<void>((resolve) => client.once('connect', () => resolve())), closed]);
  if (failure) throw new LinkFault('login', failure);
  return { client, closed, cut };
}
