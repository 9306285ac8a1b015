// Asks the site's information system about a device.
import { messageOf, PinchError } from '../../states/errors.ts';
import { deviceUrl, MAX_ANSWER_BYTES, readAnswer } from '../../states/formats/answer.ts';
import type { Value } from '../../states/values/value.ts';
import type { Device } from '../store/devices.ts';

const MOST_AT_ONCE = 16;

export class Lookups {
  private running = 0;
  private readonly waiting: (() => void)[] = [];

  /** `timeout` is in seconds. A publication to a whole fleet does not flood the service. */
  async ask(template: string, { id, serial }: Device, timeout: number): Promise<Value> {
    while (this.running >= MOST_AT_ONCE) await new Promise<void>((resolve) => this.waiting.push(resolve));
    this.running += 1;
    try {
      return await get(new URL(deviceUrl(template, id, serial ?? undefined)), timeout);
    } catch (error) {
      throw new PinchError(messageOf((error as Error).cause ?? error));
    } finally {
      this.running -= 1;
      this.waiting.shift()?.();
    }
  }
}

async function get(url: URL, timeout: number): Promise<Value> {
  const login = decodeURIComponent(`${url.username}:${url.password}`);
  const headers = url.username ? { authorization: `Basic ${Buffer.from(login).toString('base64')}` } : undefined;
  Object.assign(url, { username: '', password: '' });
  const response = await fetch(url, { headers, signal: AbortSignal.timeout(timeout * 1000) });
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > MAX_ANSWER_BYTES) throw new PinchError(`the answer is larger than ${MAX_ANSWER_BYTES} bytes`);
    chunks.push(chunk);
  }
  return readAnswer(response.status, response.headers.get('content-type') ?? undefined, Buffer.concat(chunks));
}
