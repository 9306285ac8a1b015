// The request API of a master or a minion on this machine.
import type { Socket } from 'node:net';
import type { ApiReply, ApiRequest } from '../protocol/api.ts';
import { loadConfig } from '../states/config/load.ts';
import { type DataPaths, dataPaths, type Role } from '../states/config/paths.ts';
import { connectToSocket } from '../states/config/socket.ts';
import { codeOf, PinchError } from '../states/errors.ts';
import { parseArguments } from '../states/formats/arguments.ts';
import { type ArgsOf, optional, text } from '../states/params.ts';
import { outputSettings } from '../states/settings.ts';
import { pack, unpack } from '../states/values/pack.ts';
import type { Value } from '../states/values/value.ts';
import { printable } from './output/style.ts';

export interface Daemon {
  readonly role: Role;
  readonly paths: DataPaths;
}

/** Nothing listens on the daemon's socket. */
export class NotRunning extends PinchError {}

/** Reads only what a client needs of the master's config. The master itself warns about the rest. */
export function findMaster(configDir: string): Daemon & { readonly settings: ArgsOf<typeof outputSettings> } {
  const wanted = { ...outputSettings, root_dir: optional(text, 'The folder below which all data goes.') };
  const { settings } = loadConfig(configDir, 'master', wanted, () => {});
  return { role: 'master', paths: dataPaths('master', settings.root_dir), settings };
}

/** A request from the words of a command line. */
export function requestFor(fun: string, words: readonly string[]): ApiRequest {
  const { positional, keywords } = parseArguments(words);
  return { fun, arg: positional.map(pack), kwarg: pack(keywords) };
}

/** Yields the replies until the daemon ends them. An `error` reply is thrown. */
export async function* send(daemon: Daemon, request: ApiRequest): AsyncGenerator<Exclude<ApiReply, { type: 'error' }>> {
  const socket = await connect(daemon);
  socket.setEncoding('utf8').write(`${JSON.stringify(request)}\n`);
  for await (const line of linesOf(socket)) {
    const reply: ApiReply = JSON.parse(line);
    if (reply.type === 'error') throw new PinchError(reply.message);
    yield reply;
  }
}

/** Calls one of the master's functions, and returns its data. */
export async function callMaster(master: Daemon, fun: string, kwarg: Record<string, unknown> = {}): Promise<Value> {
  for await (const reply of send(master, { fun, kwarg })) {
    if (reply.type === 'notice') printNotice(reply.text);
    if (reply.type === 'done') return unpack(reply.data);
  }
  throw connectionLost(master);
}

export function printNotice(notice: string): void {
  process.stderr.write(`${printable(notice)}\n`);
}

export function connectionLost({ role }: Daemon, advice = ''): PinchError {
  return new PinchError(`the ${role} closed the connection before it had answered${advice}`);
}

async function connect({ role, paths }: Daemon): Promise<Socket> {
  try {
    return await connectToSocket(paths.socket);
  } catch (error) {
    if (codeOf(error) === 'EACCES') {
      throw new PinchError(`no permission to open ${paths.socket}: run this as the ${role}'s user, or with sudo`);
    }
    if (codeOf(error) !== 'ENOENT' && codeOf(error) !== 'ECONNREFUSED') throw error;
    const advice = role === 'minion' ? 'use --local' : 'name its config folder with -c';
    throw new NotRunning(
      `the ${role} is not running (nothing listens on ${paths.socket}): start pinch-${role}, or ${advice}`,
    );
  }
}

/** A daemon that dies ends the lines like one that has finished; callers notice what is missing. */
async function* linesOf(socket: Socket): AsyncGenerator<string> {
  let unfinished = '';
  try {
    for await (const chunk of socket) {
      const lines: string[] = chunk.split('\n');
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? '';
      yield* lines;
    }
  } catch (error) {
    if (codeOf(error) !== 'ECONNRESET' && codeOf(error) !== 'EPIPE') throw error;
  }
}
