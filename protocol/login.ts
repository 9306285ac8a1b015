// A device's login at the embedded broker. It is bound to one TLS connection, so it needs no clock and cannot be reused.
import type { TLSSocket } from 'node:tls';
import { type KeyPair, PublicKey } from './keys.ts';

export const DEVICE_USER_PREFIX = 'key:';

export interface Credentials {
  readonly clientId: string;
  readonly username?: string;
  readonly password?: string;
}

export function deviceCredentials(device: KeyPair, socket: TLSSocket): Credentials {
  return {
    clientId: device.fingerprint,
    username: DEVICE_USER_PREFIX + device.public.text,
    password: device.sign('login', channelBinding(socket)),
  };
}

export function areDeviceCredentials(
  { clientId, username = '', password = '' }: Credentials,
  socket: TLSSocket,
): boolean {
  try {
    const key = new PublicKey(username.slice(DEVICE_USER_PREFIX.length));
    return key.fingerprint === clientId && key.verifies('login', channelBinding(socket), password);
  } catch {
    return false;
  }
}

function channelBinding(socket: TLSSocket): Buffer {
  return socket.exportKeyingMaterial(32, 'EXPORTER-pinch-login', Buffer.alloc(0));
}
