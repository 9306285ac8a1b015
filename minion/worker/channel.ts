// The worker's blocking end of its line to the minion.
import { readSync, writeFileSync } from 'node:fs';
import type { Answer, Ask, RequestType } from '../../protocol/messages.ts';
import { InputUnavailable, PinchError } from '../../states/errors.ts';
import { CHANNEL_FD, type FromWorker, type ServiceReply, type Services } from './messages.ts';

const NEWLINE = 0x0a;

/** Returns false if the minion is gone. The job goes on without it. */
export function send(message: FromWorker): boolean {
  try {
    writeFileSync(CHANNEL_FD, `${JSON.stringify(message)}\n`);
    return true;
  } catch {
    return false;
  }
}

/** The minion sends one line and then waits, so nothing follows a newline. */
export function receive<T>(): T | undefined {
  const chunks: Buffer[] = [];
  while (chunks.at(-1)?.at(-1) !== NEWLINE) {
    const chunk = Buffer.allocUnsafe(65_536);
    const length = readOrEnd(chunk);
    if (length === 0) return undefined;
    chunks.push(chunk.subarray(0, length));
  }
  return JSON.parse(Buffer.concat(chunks).toString());
}

export function callMinion<S extends keyof Services>(
  service: S,
  ask: Parameters<Services[S]>[0],
): ReturnType<Services[S]> {
  const reply = send({ service, ask }) ? receive<ServiceReply>() : undefined;
  if (!reply) throw new InputUnavailable('the minion was restarted during the job');
  if ('error' in reply) throw reply.refused ? new PinchError(reply.error) : new InputUnavailable(reply.error);
  return reply.value as ReturnType<Services[S]>;
}

export function askMaster<T extends RequestType>(type: T, ask: Ask<T>): Answer<T> {
  return callMinion('master', { type, ask }) as Answer<T>;
}

function readOrEnd(chunk: Buffer): number {
  try {
    return readSync(CHANNEL_FD, chunk);
  } catch {
    return 0;
  }
}
