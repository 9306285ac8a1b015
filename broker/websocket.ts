// MQTT inside a WebSocket, for networks that allow only the web. Loaded when it is configured.
import { createServer } from 'node:https';
import type { Server, TLSSocket, TlsOptions } from 'node:tls';
import { createWebSocketStream, WebSocketServer } from 'ws';
import { LIMITS } from '../protocol/limits.ts';
import type { Broker } from './broker.ts';

const UPGRADE_TIMEOUT_MS = 30_000;

export function createWebSocketServer(broker: Broker, options: TlsOptions): Server {
  const webSockets = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: LIMITS.packet,
    handleProtocols: () => 'mqtt',
  });
  return createServer(options, (_request, response) => {
    response.writeHead(426, { upgrade: 'websocket', connection: 'close' }).end('This port serves MQTT only.\n');
  })
    .setTimeout(UPGRADE_TIMEOUT_MS)
    .on('upgrade', (request, socket, head) => {
      webSockets.handleUpgrade(request, socket, head, (webSocket) => {
        const stream = createWebSocketStream(webSocket).once('close', () => socket.destroy());
        broker.serve(socket as TLSSocket, stream);
      });
    });
}
