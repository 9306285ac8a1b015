import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { createServer, type Server } from 'node:tls';
import type { Broker } from './broker.ts';

export interface ListenOptions {
  readonly host: string;
  readonly port: number;
  /** In PEM. */
  readonly key: string;
  readonly cert: string;
  readonly maxConnections: number;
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
  server.maxConnections = options.maxConnections;
  server.on('tlsClientError', (_error, socket) => socket.destroy());
  server.listen({ host, port, backlog: 4096 });
  await once(server, 'listening');
  return { server, port: (server.address() as AddressInfo).port };
}
