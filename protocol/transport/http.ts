// The two ways through a network that allows only the web. Loaded when one is used.
import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { createWebSocketStream, WebSocket } from 'ws';
import { LIMITS } from '../limits.ts';
import { type Endpoint, hostAndPort } from './endpoint.ts';
import { atStep, LinkFault } from './fault.ts';

/** Has the HTTP proxy at the other end of the socket connect it to the endpoint. */
export async function tunnel(socket: Socket, { username, password }: URL, endpoint: Endpoint): Promise<void> {
  const target = hostAndPort(endpoint);
  const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64');
  const headers = { host: target, ...(username && { 'proxy-authorization': `Basic ${login}` }) };
  const asked = request({ method: 'CONNECT', path: target, headers, createConnection: () => socket }).end();
  const answered = once(asked, 'connect') as Promise<[IncomingMessage]>;
  const [{ statusCode }] = await atStep('proxy', (reason) => `the proxy failed: ${reason}`, answered);
  if (statusCode === 200) return;
  const what = statusCode === 407 ? 'wants another login' : `will not connect to ${target}`;
  throw new LinkFault('proxy', `the proxy ${what} (HTTP status ${statusCode})`);
}

export async function openWebSocket(socket: Socket, endpoint: Endpoint): Promise<Duplex> {
  const url = `${endpoint.secure ? 'wss' : 'ws'}://${hostAndPort(endpoint)}${endpoint.path}`;
  const webSocket = new WebSocket(url, 'mqtt', {
    createConnection: () => socket,
    perMessageDeflate: false,
    maxPayload: LIMITS.transfer,
  });
  await atStep('websocket', (reason) => `it does not accept a WebSocket: ${reason}`, once(webSocket, 'open'));
  return createWebSocketStream(webSocket);
}
