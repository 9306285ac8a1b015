// Aedes, closed by default: every hook denies a connection that has no principal.

import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { TLSSocket } from 'node:tls';
import { Aedes, type AedesOptions, type Client, type PublishPacket } from 'aedes';
import { describeSize, LIMITS } from '../protocol/limits.ts';
import { areDeviceCredentials, type Credentials, DEVICE_USER_PREFIX } from '../protocol/login.ts';
import { PacketSizeWatch } from '../protocol/transport/packet-limit.ts';
import { IndexedPersistence } from './retained.ts';
import { type DeviceDirectory, devicePrincipal, type Principal } from './rights.ts';
import { withWholeReads } from './whole-reads.ts';

/** Where whatever a client publishes goes, since refusing it would close the connection. */
const SINK = '$sink';
const LOGIN_TIMEOUT_MS = 30_000;
const FROZEN_AFTER_MS = 120_000;
const MAX_UNSENT_BYTES = 2 * LIMITS.message;
const MAX_SUBSCRIPTIONS = 100;
const MAX_CONNECTIONS_PER_LOGIN = 200;
/** Aedes' duplicate filter drops a message that another has overtaken, so it is given no memory. */
const FORGETFUL = new Proxy({}, { set: () => true });

export interface BrokerHost {
  readonly devices: DeviceDirectory;
  /** The login of anything that is not a device. */
  logIn(credentials: Credentials, socket: TLSSocket): Promise<Principal | undefined>;
  onRefusal(reason: string, address: string | undefined): void;
  onError(error: unknown): void;
}

interface Connection {
  readonly socket: TLSSocket;
  principal?: Principal;
}

export class Broker {
  private readonly live = new Set<Connection>();
  /** Outlasts the socket, because a last will passes its hook after the close. */
  private readonly connections = new WeakMap<Client, Connection>();
  private readonly aedes: Aedes;

  constructor(private readonly host: BrokerHost) {
    this.aedes = new Aedes({
      persistence: new IndexedPersistence(),
      // With a shared limit, one frozen subscriber would stall everyone.
      concurrency: 0,
      connectTimeout: LOGIN_TIMEOUT_MS,
      drainTimeout: FROZEN_AFTER_MS,
      maxTopicLevels: 10,
      maxClientsIdLength: 128,
      ...this.hooks(),
    });
    this.aedes.on('client', (client) => Object.assign(client, { duplicates: FORGETFUL }));
  }

  open(): Promise<void> {
    return this.aedes.listen();
  }

  /** `stream` carries MQTT: the socket itself, or a WebSocket on it. */
  serve(socket: TLSSocket, stream: Duplex = socket): void {
    const connection: Connection = { socket };
    const client = this.aedes.handle(withWholeReads(stream));
    this.connections.set(client, connection);
    this.live.add(connection);
    const sizes = new PacketSizeWatch();
    stream.on('data', (chunk: Buffer) => {
      const limit = connection.principal ? LIMITS.packet : LIMITS.packetBeforeLogin;
      if (sizes.accepts(chunk, limit)) return;
      this.refuse(
        socket,
        `a packet is larger than ${describeSize(limit)}${connection.principal ? '' : ' before login'}`,
      );
    });
    socket.once('close', () => this.live.delete(connection));
  }

  publish(topic: string, payload: Buffer | string, retain = false): void {
    const packet = { cmd: 'publish', topic, payload: Buffer.from(payload), qos: 0, dup: false, retain } as const;
    this.aedes.publish(packet, (error) => error && this.host.onError(error));
  }

  refuse(socket: Socket, reason: string): void {
    this.host.onRefusal(reason, socket.remoteAddress);
    socket.destroy();
  }

  disconnect(name: string): void {
    for (const { socket } of this.connectionsOf(name)) socket.destroy();
  }

  close(): Promise<void> {
    for (const { socket } of this.live) socket.destroy();
    return new Promise((resolve) => this.aedes.close(resolve));
  }

  private connectionsOf(name: string): Connection[] {
    return [...this.live].filter(({ principal }) => principal?.name === name);
  }

  private principalOf(client: Client | null): Principal | undefined {
    return client ? this.connections.get(client)?.principal : undefined;
  }

  private hooks(): AedesOptions {
    return {
      preConnect: (_client, packet, done) => {
        // No session outlives its connection, so no queue grows for a client that is away.
        packet.clean = true;
        done(null, true);
      },
      authenticate: (client, username, password, done) => {
        this.logIn(client, { clientId: client.id, username, password: password?.toString() }).then(
          (accepted) => done(null, accepted),
          (error) => {
            this.host.onError(error);
            done(null, false);
          },
        );
      },
      authorizePublish: (client, packet, done) => {
        const principal = this.principalOf(client);
        if (!principal) return done(new Error('not logged in'));
        principal.receive(packet.topic, Buffer.from(packet.payload), packet.retain);
        Object.assign(packet, { topic: SINK, retain: false, payload: Buffer.alloc(0) });
        done(null);
      },
      authorizeSubscribe: (client, subscription, done) => {
        const held = Object.keys((client as Client & { subscriptions: object }).subscriptions).length;
        const allowed = held < MAX_SUBSCRIPTIONS && this.principalOf(client)?.maySubscribe(subscription.topic);
        done(null, allowed ? subscription : null);
      },
      authorizeForward: (client, packet) => (this.mayForward(client, packet) ? packet : null),
    };
  }

  private async logIn(client: Client, credentials: Credentials): Promise<boolean> {
    const connection = this.connections.get(client);
    if (!connection) return false;
    const { socket } = connection;
    if (credentials.username?.startsWith(DEVICE_USER_PREFIX)) {
      const { devices } = this.host;
      if (!areDeviceCredentials(credentials, socket) || devices.isBarred(client.id)) return false;
      connection.principal = devicePrincipal(devices, client.id, socket.remoteAddress?.replace(/^::ffff:/, ''));
    } else {
      const principal = await this.host.logIn(credentials, socket);
      if (principal && this.connectionsOf(principal.name).length >= MAX_CONNECTIONS_PER_LOGIN) {
        this.refuse(socket, `a login has ${MAX_CONNECTIONS_PER_LOGIN} connections already`);
        return false;
      }
      connection.principal = principal;
      // Aedes lets one client evict another of the same ID, so each login gets IDs of its own.
      client.id = `${connection.principal?.name}/${client.id}`;
    }
    return connection.principal !== undefined;
  }

  private mayForward(client: Client, { topic, payload }: PublishPacket): boolean {
    if (client.conn.writableLength > MAX_UNSENT_BYTES) client.conn.destroy();
    return topic !== SINK && (this.principalOf(client)?.mayRead(topic, payload) ?? false);
  }
}
