// Listens for browsers and monitors. What answers them is loaded with the first request.
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import { type AddressInfo, isIPv6 } from 'node:net';
import { codeOf, messageOf, PinchError } from '../../states/errors.ts';
import { publicAddress } from '../identity.ts';
import type { Master } from '../master.ts';
import { USUAL_PORT } from './settings.ts';

const LIMITS = { headersTimeout: 10_000, requestTimeout: 20_000, connectionsCheckingInterval: 10_000 };
const MOST_CONNECTIONS = 500;

export interface Dashboard {
  readonly url: string;
  /** For the connections to come. */
  renewCertificate(): void;
  close(): void;
}

/** `pagesFolder` holds the built browser files. */
export async function startDashboard(master: Master, pagesFolder: string): Promise<Dashboard> {
  const { dashboard_interface: host, dashboard_port: port, dashboard_cert: ownCertificate } = master.config.settings;
  let routes: Promise<http.RequestListener> | undefined;
  const answer: http.RequestListener = async (request, response) => {
    routes ??= import('./routes.ts').then(({ createRoutes }) => createRoutes(master, pagesFolder));
    (await routes)(request, response);
  };

  try {
    const { address } = await lookup(host);
    const isPlain = ownCertificate === undefined && (address === '::1' || address.startsWith('127.'));
    const server = isPlain
      ? http.createServer(LIMITS, answer)
      : https.createServer({ ...LIMITS, handshakeTimeout: LIMITS.headersTimeout, ...certificate(master) }, answer);
    server.maxConnections = MOST_CONNECTIONS;
    const listen = (on: number): Promise<unknown> => once(server.listen(on, address), 'listening');
    // A master on a throwaway port leaves the usual one to the master that people look for there.
    const preferred = master.config.settings.port === 0 ? 0 : USUAL_PORT;
    await listen(port ?? preferred).catch((error) => {
      if (port !== undefined) throw error;
      master.log.warn(`port ${preferred} is taken, so the dashboard uses another; dashboard_port fixes one`);
      return listen(0);
    });

    const name = ['0.0.0.0', '::'].includes(address) ? publicAddress(master.config) : host;
    const authority = `${isIPv6(name) ? `[${name}]` : name}:${(server.address() as AddressInfo).port}`;
    return {
      url: `${isPlain ? 'http' : 'https'}://${authority}/`,
      renewCertificate(): void {
        if (server instanceof https.Server && ownCertificate === undefined)
          server.setSecureContext(master.identity.tls);
      },
      close: () => server.close().closeAllConnections(),
    };
  } catch (error) {
    const cause = codeOf(error) === 'EADDRINUSE' ? `port ${port} is already in use` : messageOf(error);
    throw new PinchError(`cannot serve the dashboard on ${host}: ${cause} (see the 'dashboard_…' settings)`);
  }
}

function certificate({ config, identity }: Master): Pick<https.ServerOptions, 'cert' | 'key'> {
  const { dashboard_cert: cert, dashboard_key: key } = config.settings;
  return cert === undefined ? identity.tls : { cert: readFileSync(cert), key: readFileSync(key ?? cert) };
}
