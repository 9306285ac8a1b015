// The serving side of the local request API, for the master and the minion.
import { createServer, type Server, type Socket } from 'node:net';
import * as v from 'valibot';
import type { ApiReply, ApiRequest } from './api.ts';
import { BadMessage } from './errors.ts';
import { LIMITS } from './limits.ts';
import { conform, parseJson } from './parse.ts';

const Amount = v.optional(v.union([v.number(), v.string()]));

export const ApiRequestSchema = v.object({
  fun: v.string(),
  tgt: v.optional(v.union([v.string(), v.array(v.string())])),
  tgt_type: v.optional(v.string()),
  arg: v.optional(v.array(v.unknown())),
  kwarg: v.optional(v.unknown()),
  async: v.optional(v.boolean()),
  timeout: Amount,
  ttl: Amount,
  batch: Amount,
  max_fail: Amount,
  batch_wait: Amount,
  health_check: v.optional(v.array(v.string())),
  lifeline: Amount,
}) satisfies v.GenericSchema<ApiRequest>;

export interface ApiChannel {
  send(reply: ApiReply): void;
  /** Aborted when the client has left. */
  readonly signal: AbortSignal;
}

/** Sends every reply but an error, which it throws. */
export type ApiHandler = (request: ApiRequest, channel: ApiChannel) => Promise<void>;

export function createApiServer(handle: ApiHandler): Server {
  return createServer(async (socket) => {
    const left = new AbortController();
    socket.on('error', () => socket.destroy()).on('close', () => left.abort());
    const send = (reply: ApiReply): void => void (socket.writable && socket.write(`${JSON.stringify(reply)}\n`));
    try {
      await handle(conform(ApiRequestSchema, parseJson(await readLine(socket))), { send, signal: left.signal });
    } catch (error) {
      const message = error instanceof Error ? error.message : String(error);
      send({ type: 'error', message: error instanceof BadMessage ? `bad request: ${message}` : message });
    }
    socket.end();
  });
}

function readLine(socket: Socket): Promise<string> {
  return new Promise((resolve, reject) => {
    let text = '';
    const onData = (chunk: string): void => {
      text += chunk;
      if (chunk.includes('\n')) resolve(text);
      else if (text.length > LIMITS.message) reject(new BadMessage('it is too large'));
      else return;
      socket.off('data', onData);
    };
    socket.setEncoding('utf8').on('data', onData);
  });
}
