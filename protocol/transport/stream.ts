// A byte stream to a broker: TCP, through a proxy or not, then TLS, then a WebSocket or not.
import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { type ConnectionOptions, connect as connectTls, type TLSSocket } from 'node:tls';
import { type Endpoint, hostAndPort, withoutBrackets } from './endpoint.ts';
import { atStep, LinkFault } from './fault.ts';

/** Node's own quarter of a second gives up on a name's first address before a mobile network has answered. */
const NEXT_ADDRESS_AFTER_MS = 2500;

export interface StreamOptions {
  readonly endpoint: Endpoint;
  readonly proxy?: URL;
  readonly tls?: ConnectionOptions;
  /** Throws unless the peer is the right one. Nothing is written before it has passed. */
  verify(socket: TLSSocket): void;
  /** For each step. */
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
}

export interface Opened {
  readonly socket: Socket;
  /** Carries MQTT: the socket itself, or a WebSocket on it. */
  readonly stream: Duplex;
}

/** Rejects with a `LinkFault`. A name is looked up afresh each time. */
export async function openStream(options: StreamOptions): Promise<Opened> {
  const { endpoint, proxy, timeoutMs, signal } = options;
  const first = proxy ? { host: withoutBrackets(proxy.hostname), port: Number(proxy.port || 80) } : endpoint;
  let socket = connect({
    host: first.host,
    port: first.port,
    noDelay: true,
    autoSelectFamily: true,
    autoSelectFamilyAttemptTimeout: NEXT_ADDRESS_AFTER_MS,
  });
  const giveUp = (): void => void socket.destroy(new Error('it does not answer'));
  const timer = setTimeout(giveUp, timeoutMs);
  signal?.addEventListener('abort', giveUp);
  try {
    await whenConnected(socket, first);
    timer.refresh();
    if (proxy) await (await import('./http.ts')).tunnel(socket, proxy, endpoint);
    if (endpoint.secure) {
      const { host } = endpoint;
      const servername = isIP(host) ? undefined : host;
      const secured = connectTls({ ...options.tls, socket, host, servername, rejectUnauthorized: false });
      socket = secured;
      await atStep('tls', describeTlsFailure, once(secured, 'secureConnect'));
      options.verify(secured);
    }
    timer.refresh();
    const stream = endpoint.path ? await (await import('./http.ts')).openWebSocket(socket, endpoint) : socket;
    return { socket, stream };
  } catch (error) {
    socket.destroy();
    throw error;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', giveUp);
  }
}

async function whenConnected(socket: Socket, address: Pick<Endpoint, 'host' | 'port'>): Promise<void> {
  let resolved = isIP(address.host) !== 0;
  socket.on('error', () => {});
  socket.once('lookup', (error) => {
    resolved = !error;
  });
  try {
    await once(socket, 'connect');
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    const where = hostAndPort(address);
    if (!resolved) throw new LinkFault('dns', `the name ${address.host} cannot be looked up (${code ?? 'no answer'})`);
    if (code === 'ECONNREFUSED') throw new LinkFault('port', `nothing listens on ${where}, or a firewall refuses it`);
    if (code && code !== 'ETIMEDOUT') throw new LinkFault('route', `there is no route to ${address.host} (${code})`);
    throw new LinkFault('port', `${where} does not answer: the machine is off, or a firewall drops this port`);
  }
}

function describeTlsFailure(reason: string): string {
  return /wrong version number|packet length too long/.test(reason)
    ? 'what answers does not speak TLS: a captive portal, or the wrong port'
    : `the TLS handshake failed: ${reason}`;
}
