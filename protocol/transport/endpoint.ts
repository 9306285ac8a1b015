// Where a broker listens, and how it is reached.

export interface Endpoint {
  readonly host: string;
  readonly port: number;
  readonly secure: boolean;
  /** Set if MQTT travels inside a WebSocket. */
  readonly path?: string;
}

const DEFAULT_PORTS: Readonly<Record<string, number>> = { 'mqtt:': 1883, 'mqtts:': 8883, 'ws:': 80, 'wss:': 443 };

/** Reads `mqtt://`, `mqtts://`, `ws://` and `wss://`. One with a login is refused, since addresses are logged. */
export function parseEndpoint(given: string): Endpoint | undefined {
  if (!URL.canParse(given)) return undefined;
  const { protocol, hostname, port, pathname, search, username, password } = new URL(given);
  const defaultPort = DEFAULT_PORTS[protocol];
  if (defaultPort === undefined || !hostname || username || password) return undefined;
  return {
    host: withoutBrackets(hostname),
    port: port ? Number(port) : defaultPort,
    secure: protocol === 'mqtts:' || protocol === 'wss:',
    path: protocol.startsWith('ws') ? pathname + search : undefined,
  };
}

export function withoutBrackets(hostname: string): string {
  return hostname.replace(/^\[(.*)\]$/, '$1');
}

export function hostAndPort({ host, port }: Pick<Endpoint, 'host' | 'port'>): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}
