// The ports of the embedded broker.
import { type Listener, listenWithTls } from '../broker/listener.ts';
import { codeOf, messageOf, PinchError } from '../states/errors.ts';
import type { Master } from './master.ts';

export class Listeners {
  private readonly open = new Map<'port' | 'websocket_port', Listener>();

  constructor(private readonly parts: Pick<Master, 'config' | 'identity' | 'broker'>) {}

  get port(): number {
    return this.open.get('port')?.port ?? 0;
  }

  get webSocketPort(): number | undefined {
    return this.open.get('websocket_port')?.port;
  }

  async listen(): Promise<void> {
    const { config, identity, broker } = this.parts;
    const {
      interface: host,
      max_connections: maxConnections,
      max_connections_per_address: maxConnectionsPerAddress,
    } = config.settings;
    for (const setting of ['port', 'websocket_port'] as const) {
      const port = config.settings[setting];
      if (port === undefined) continue;
      const options = {
        host,
        port,
        ...identity.tls,
        maxConnections,
        maxConnectionsPerAddress,
        webSocket: setting === 'websocket_port',
      };
      try {
        this.open.set(setting, await listenWithTls(broker, options));
      } catch (error) {
        const cause = codeOf(error) === 'EADDRINUSE' ? 'the port is already in use' : messageOf(error);
        throw new PinchError(`cannot listen on ${host}:${port}: ${cause} (see 'interface' and '${setting}')`);
      }
    }
  }

  /** For the connections to come. */
  renewCertificate(): void {
    for (const { server } of this.open.values()) server.setSecureContext(this.parts.identity.tls);
  }

  close(): void {
    for (const { server } of this.open.values()) server.close();
  }
}
