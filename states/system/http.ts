// HTTP for synchronous code: a child of Node itself makes the request while we wait.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { codeOf, PinchError } from '../errors.ts';
import { type Answer, type Order, transfer } from './http-child.ts';

const MAX_BODY_BYTES = 64 * 2 ** 20;
const MAX_DOWNLOAD_BYTES = 16 * 2 ** 30;
const MAX_SECONDS = 6 * 3600;
const SYSTEM_CERTIFICATES = '/etc/ssl/certs/ca-certificates.crt';

export interface HttpRequest {
  /** It may hold `user:password@`. */
  readonly url: string;
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array;
  /** Seconds of silence after which it fails; 60 unless given. */
  readonly timeout?: number;
  /** A file (mode 0600 if new) that takes the body of a successful response, in place of memory. */
  readonly saveTo?: string;
  readonly maxBytes?: number;
  /** Unless this is false, the server's certificate must be valid. */
  readonly verifyTls?: boolean;
  /** A file of certificates to trust, in place of the usual ones. */
  readonly caFile?: string;
}

export interface HttpResponse {
  readonly status: number;
  /** By lower-case name. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Buffer;
}

/** Follows redirects. Any status is an answer; getting none throws `PinchError`. */
export function httpRequest(request: HttpRequest): HttpResponse {
  const order: Order = {
    ...request,
    body: request.body === undefined ? undefined : Buffer.from(request.body).toString('base64'),
    timeout: request.timeout ?? 60,
    maxBytes: request.maxBytes ?? (request.saveTo ? MAX_DOWNLOAD_BYTES : MAX_BODY_BYTES),
  };
  const certificates = existsSync(SYSTEM_CERTIFICATES) ? { NODE_EXTRA_CA_CERTS: SYSTEM_CERTIFICATES } : {};
  // The order goes by standard input, where other users cannot read its secrets.
  const child = spawnSync(process.execPath, ['-e', `(${transfer})(require)`], {
    input: JSON.stringify(order),
    env: { ...certificates, ...process.env },
    maxBuffer: Number.POSITIVE_INFINITY,
    timeout: MAX_SECONDS * 1000,
  });
  const fail = (reason: string): PinchError => new PinchError(`cannot fetch ${redactUrl(request.url)}: ${reason}`);
  if (codeOf(child.error) === 'ETIMEDOUT') throw fail(`it took more than ${MAX_SECONDS} seconds`);
  if (child.status !== 0) throw fail(child.error?.message ?? `the transfer ended with ${child.signal ?? child.status}`);
  const end = child.stdout.indexOf('\n');
  const answer = JSON.parse(child.stdout.toString('utf8', 0, end)) as Answer;
  if ('error' in answer) throw fail(answer.error);
  return { ...answer, body: child.stdout.subarray(end + 1) };
}

/** The URL without its login and query, either of which may be a secret. */
export function redactUrl(url: string): string {
  return url.replace(/^(\w+:\/\/)[^/]*@/, '$1').replace(/^((?:https?|ftp):[^?]*)\?.*/is, '$1');
}
