// Unix sockets at paths of any length.
import { once } from 'node:events';
import { chmodSync, closeSync, mkdirSync, openSync, rmSync } from 'node:fs';
import { connect, type Server, type Socket } from 'node:net';
import { basename, dirname } from 'node:path';
import { codeOf, PinchError } from '../errors.ts';

const LONGEST_ADDRESS = 107;

/** Rejects with the system's error, such as `ENOENT` or `ECONNREFUSED` when nothing listens. */
export async function connectToSocket(path: string): Promise<Socket> {
  const { address, release } = shortAddress(path);
  try {
    const socket = connect(address);
    await once(socket, 'connect');
    return socket;
  } finally {
    release();
  }
}

/** Listens where only this user may connect. It replaces a dead process's socket, and refuses a live one's. */
export async function listenOnSocket(server: Server, path: string): Promise<void> {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  if (await isAnswering(path)) throw new PinchError(`another process is already listening on ${path}`);
  rmSync(path, { force: true });
  const { address, release } = shortAddress(path);
  // The server removes its socket by this address when it closes.
  server.once('close', release);
  const umask = process.umask(0o077);
  server.listen(address);
  process.umask(umask);
  await once(server, 'listening');
  chmodSync(path, 0o600);
}

export async function isAnswering(path: string): Promise<boolean> {
  try {
    (await connectToSocket(path)).destroy();
    return true;
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ECONNREFUSED') return false;
    throw error;
  }
}

/** The kernel cuts a longer address short, so such a socket is reached through its open folder. */
function shortAddress(path: string): { address: string; release: () => void } {
  if (Buffer.byteLength(path) <= LONGEST_ADDRESS) return { address: path, release: () => {} };
  const folder = openSync(dirname(path), 'r');
  return { address: `/proc/self/fd/${folder}/${basename(path)}`, release: () => closeSync(folder) };
}
