// Reading requests and writing answers, with the checks that every one of them gets.
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { isIP } from 'node:net';
import { TLSSocket } from 'node:tls';
import type * as v from 'valibot';
import { conform, parseJson } from '../../protocol/parse.ts';

const LARGEST_BODY = 64 * 1024;

const POLICY = [
  "default-src 'none'",
  ...['script-src', 'style-src', 'img-src', 'connect-src'].map((source) => `${source} 'self'`),
  ...['base-uri', 'form-action', 'frame-ancestors', 'trusted-types'].map((use) => `${use} 'none'`),
  "require-trusted-types-for 'script'",
];

const HEADERS: OutgoingHttpHeaders = {
  'cache-control': 'no-store',
  'content-security-policy': POLICY.join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'x-frame-options': 'DENY',
};

export interface Answer {
  readonly status?: number;
  readonly type?: string;
  readonly headers?: OutgoingHttpHeaders;
  readonly body: string | Buffer;
}

export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly headers?: OutgoingHttpHeaders,
  ) {
    super(message);
  }
}

export function json(data: unknown): Answer {
  return { type: 'application/json', body: JSON.stringify(data) };
}

export function respond(response: ServerResponse, { status = 200, type = 'text/plain', headers, body }: Answer): void {
  response.writeHead(status, { ...HEADERS, ...headers, 'content-type': `${type}; charset=utf-8` }).end(body);
}

/** A site that points its own name at this address must not pass for the dashboard. Over TLS, it cannot. */
export function refuseForeignHost({ headers, socket }: IncomingMessage, ownNames: readonly string[]): void {
  if (socket instanceof TLSSocket) return;
  const host = (headers.host ?? '').toLowerCase().replace(/^\[|\]?(?::\d+)?$/g, '');
  if (isIP(host) || ownNames.some((name) => name.toLowerCase() === host)) return;
  throw new Refusal(421, "this is not one of the master's names: add it to public_names");
}

/** No other site can have a browser send this content type without asking first, and nothing here says yes. */
export async function readJson<Schema extends v.GenericSchema>(
  request: IncomingMessage,
  schema: Schema,
): Promise<v.InferOutput<Schema>> {
  const { 'content-type': type = '', 'content-length': length } = request.headers;
  if (!/^application\/json\s*(?:;|$)/i.test(type)) throw new Refusal(415, 'the body must be application/json');
  if (length === undefined) throw new Refusal(411, 'the body must state its length');
  if (Number(length) > LARGEST_BODY) throw new Refusal(413, `the body is larger than ${LARGEST_BODY} bytes`);
  return conform(schema, parseJson(Buffer.concat(await request.toArray()).toString()));
}

export function credentials({ headers }: IncomingMessage, scheme: 'basic' | 'bearer'): string {
  const [given, value = ''] = (headers.authorization ?? '').split(' ');
  return given?.toLowerCase() === scheme ? value : '';
}
