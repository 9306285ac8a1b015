// The ways to the master that a device's config names.
import { join } from 'node:path';
import { type Endpoint, parseEndpoint } from '../../protocol/transport/endpoint.ts';
import type { BrokerAccess } from '../../protocol/transport/outside.ts';
import { readOutsideBrokers } from '../../states/config/broker.ts';
import { PinchError } from '../../states/errors.ts';
import type { MinionConfig } from '../config.ts';

export interface Route {
  readonly endpoint: Endpoint;
  readonly proxy?: URL;
  /** Set for an outside broker. Without it, the endpoint is the master's own. */
  readonly access?: BrokerAccess;
}

/** In the order in which they are tried. */
export function routesOf({ settings, dir }: MinionConfig): Route[] {
  const file = join(dir, 'minion');
  const proxy = readProxy(settings.link_proxy, file);
  const { endpoints, access } = readOutsideBrokers(settings, file, parseEndpoint);
  const routes = [
    ...endpoints.map((endpoint) => ({ endpoint, proxy, access })),
    ...(settings.master ?? []).map((given) => ({ endpoint: masterEndpoint(given, settings.master_port, file), proxy })),
  ];
  if (routes.length > 0) return routes;
  throw new PinchError("'master' is not set; pinch-master prints the lines that belong here", { file });
}

/** A name or an address, with a port of its own or not, or a URL. */
function masterEndpoint(given: string, defaultPort: number, file: string): Endpoint {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]+))(?::(\d+))?$/.exec(given) ?? [];
  const endpoint = given.includes('/')
    ? parseEndpoint(given)
    : { host: bracketed ?? plain ?? given, port: port ? Number(port) : defaultPort, secure: true };
  if (endpoint?.secure && endpoint.port <= 0xffff) return endpoint;
  throw new PinchError("'master' must be HOST, HOST:PORT, mqtts://HOST or wss://HOST", { file });
}

function readProxy(given: string | undefined, file: string): URL | undefined {
  if (given === undefined) return undefined;
  if (URL.canParse(given) && new URL(given).protocol === 'http:') return new URL(given);
  throw new PinchError("'link_proxy' must be http://HOST:PORT, with USER:PASSWORD@ if it needs a login", { file });
}
