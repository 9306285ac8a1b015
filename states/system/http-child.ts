// The program of the child that makes one HTTP request.
import type { IncomingMessage } from 'node:http';
import type { HttpRequest } from './http.ts';

export interface Order extends HttpRequest {
  /** In base64. */
  readonly body?: string;
  readonly timeout: number;
  readonly maxBytes: number;
}

export type Answer = { status: number; headers: Record<string, string> } | { error: string };

/**
 * Reads an `Order`, and prints an `Answer` as one line, then the body. It is handed to the child as
 * source text, so that a single-file bundle needs no second file: it can use nothing outside itself.
 */
export async function transfer(load: NodeJS.Require): Promise<void> {
  const MAX_REDIRECTS = 10;
  const fs = load('node:fs') as typeof import('node:fs');
  const order = JSON.parse(fs.readFileSync(0, 'utf8')) as Order;
  let { method = 'GET', body } = order;
  let headers: Record<string, string> = { 'user-agent': 'pinch', ...order.headers };
  let silence: Error | undefined;

  function send(url: URL): Promise<IncomingMessage> {
    if (!/^https?:$/.test(url.protocol)) throw new Error(`${url.protocol} is not supported`);
    const client = load(`node:${url.protocol.slice(0, -1)}`) as typeof import('node:https');
    const ca = order.caFile === undefined ? undefined : fs.readFileSync(order.caFile);
    const options = { method, headers, ca, timeout: order.timeout * 1000, rejectUnauthorized: order.verifyTls ?? true };
    return new Promise((resolve, reject) => {
      const request = client.request(url, { ...options, agent: false }, resolve).on('error', reject);
      request.on('timeout', () => {
        silence = new Error(`the server was silent for ${order.timeout} seconds`);
        request.destroy(silence);
      });
      request.end(body === undefined ? undefined : Buffer.from(body, 'base64'));
    });
  }

  async function follow(url: URL, redirects: number): Promise<IncomingMessage> {
    const response = await send(url);
    const { statusCode = 0, headers: received } = response;
    if (![301, 302, 303, 307, 308].includes(statusCode) || !received.location) return response;
    response.destroy();
    if (redirects === MAX_REDIRECTS) throw new Error(`more than ${MAX_REDIRECTS} redirects`);
    const next = new URL(received.location, url);
    if (url.protocol === 'https:' && next.protocol !== 'https:') throw new Error('it redirects away from HTTPS');
    // Headers may hold credentials, which are for the first server only.
    if (next.origin !== url.origin) headers = { 'user-agent': 'pinch' };
    if (statusCode < 307 && method !== 'HEAD') [method, body] = ['GET', undefined];
    return follow(next, redirects + 1);
  }

  async function receive(response: IncomingMessage): Promise<Buffer[]> {
    const saveTo = (response.statusCode ?? 0) < 300 ? order.saveTo : undefined;
    const fd = saveTo === undefined ? undefined : fs.openSync(saveTo, 'w', 0o600);
    const limit = fd === undefined ? Math.min(order.maxBytes, 2 ** 28) : order.maxBytes;
    const tooLarge = new Error(`the response is larger than ${limit} bytes`);
    if (method !== 'HEAD' && Number(response.headers['content-length']) > limit) throw tooLarge;
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of response as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > limit) throw tooLarge;
      if (fd === undefined) chunks.push(chunk);
      else fs.writeFileSync(fd, chunk);
    }
    if (fd !== undefined) fs.fsyncSync(fd);
    return chunks;
  }

  function finish(answer: Answer, chunks: Buffer[] = []): void {
    process.stdout.write(Buffer.concat([Buffer.from(`${JSON.stringify(answer)}\n`), ...chunks]), () => process.exit());
  }

  try {
    const response = await follow(new URL(order.url), 0);
    const entries = Object.entries(response.headers).map(([name, value]) => [name, [value].flat().join(', ')]);
    finish({ status: response.statusCode ?? 0, headers: Object.fromEntries(entries) }, await receive(response));
  } catch (error) {
    const { message, code } = (silence ?? error) as NodeJS.ErrnoException;
    finish({ error: message === 'aborted' ? 'the connection was cut before the end' : message || String(code) });
  }
}
