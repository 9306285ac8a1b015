import { once } from 'node:events';
import type { AddressInfo, Socket } from 'node:net';
import { createServer, type Server } from 'node:tls';
import type { Broker } from './broker.ts';

/** In a longer queue devices give up before their turn, and a busy master then shakes hands only with the departed. */
const BACKLOG = 1024;

export interface ListenOptions {
  readonly host: string;
  readonly port: number;
  /** In PEM. */
  readonly key: string;
  readonly cert: string;
  readonly maxConnections: number;
  readonly maxConnectionsPerAddress: number;
  readonly webSocket: boolean;
}

export interface Listener {
  readonly server: Server;
  readonly port: number;
}

/** Serves MQTT over TLS, in a WebSocket or not. Rejects with the system's error if the port cannot be had. */
export async function listenWithTls(broker: Broker, options: ListenOptions): Promise<Listener> {
  const { host, port, key, cert } = options;
  const tls = { key, cert, noDelay: true, handshakeTimeout: 30_000 };
  const server = options.webSocket
    ? (await import('./websocket.ts')).createWebSocketServer(broker, tls)
    : createServer(tls, (socket) => broker.serve(socket));
  limitConnections(server, broker, options);
  server.on('tlsClientError', (_error, socket) => socket.destroy());
  server.listen({ host, port, backlog: BACKLOG });
  await once(server, 'listening');
  return { server, port: (server.address() as AddressInfo).port };
}

function limitConnections(server: Server, broker: Broker, options: ListenOptions): void {
  const { maxConnections, maxConnectionsPerAddress } = options;
  const counts = new Map<string | undefined, number>();
  let total = 0;
  server.on('connection', (socket: Socket) => {
    const address = socket.remoteAddress;
    const count = (change: number): number => {
      const now = (counts.get(address) ?? 0) + change;
      if (now === 0) counts.delete(address);
      else counts.set(address, now);
      total += change;
      return now;
    };
    socket.once('close', () => count(-1));
    if (count(1) > maxConnectionsPerAddress) {
      broker.refuse(socket, `its address has ${maxConnectionsPerAddress} connections (max_connections_per_address)`);
    } else if (total > maxConnections) {
      broker.refuse(socket, `there are ${maxConnections} connections (max_connections)`);
    }
  });
}
