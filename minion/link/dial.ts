// A device's MQTT connection, to the master's own broker or to an outside one.
import type { TLSSocket } from 'node:tls';
import { BadMessage, VersionMismatch } from '../../protocol/errors.ts';
import type { Handshake } from '../../protocol/handshake.ts';
import type { KeyPair } from '../../protocol/keys.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { deviceCredentials } from '../../protocol/login.ts';
import { PROTOCOL_VERSION } from '../../protocol/signed.ts';
import { topics } from '../../protocol/topics.ts';
import { type Connection, logIn } from '../../protocol/transport/client.ts';
import { LinkFault } from '../../protocol/transport/fault.ts';
import { connectOutside } from '../../protocol/transport/outside.ts';
import { openStream, type StreamOptions } from '../../protocol/transport/stream.ts';
import { checkCertificate } from '../../protocol/trust.ts';
import type { Route } from './routes.ts';

export const KEY_DELETED =
  "the master refuses this device's key, which was deleted; to enrol as a new device, stop the minion, " +
  "run 'pinch-minion --prepare-image', and start it again";

export interface DialOptions extends Route {
  readonly device: KeyPair;
  /** The master's fingerprint. */
  readonly trusted: string;
  /** Names this connection in its last will. */
  readonly connection: string;
  /** In seconds. */
  readonly keepalive: number;
  /** For each step. */
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
}

/** Rejects with a `LinkFault`. */
export async function dial(options: DialOptions): Promise<Connection> {
  const { device, connection, access, trusted } = options;
  const will = { topic: topics.key(device.fingerprint, 'will'), payload: connection, retain: false };
  const common = { ...options, will, maxPacket: LIMITS.packet };
  if (access) return connectOutside({ ...common, access, clientId: device.fingerprint });
  const opened = await openStream({ ...options, ...pinnedTo(trusted) });
  const credentials = deviceCredentials(device, opened.socket as TLSSocket);
  return logIn(opened, { ...common, credentials, refusal: KEY_DELETED });
}

/** Sends the hello once the welcome can come. */
export function greet({ client, cut }: Connection, { fingerprint }: KeyPair, { hello }: Handshake): void {
  client.subscribe([topics.key(fingerprint, 'down'), topics.masterStatus], (error) => {
    if (error) cut('the broker refuses a subscription: see its ACL');
    else client.publish(topics.key(fingerprint, 'up'), hello);
  });
}

/** The certificate is checked against the master's key, with no clock and no authority. */
function pinnedTo(trusted: string): Pick<StreamOptions, 'tls' | 'verify'> {
  return {
    tls: { minVersion: 'TLSv1.3' },
    verify(socket): void {
      try {
        checkCertificate(socket.getPeerX509Certificate(), trusted);
      } catch (error) {
        throw error instanceof BadMessage ? describeRefusal(error) : error;
      }
    },
  };
}

/** Why a certificate or a welcome is not the master's. */
export function describeRefusal(error: BadMessage): LinkFault {
  return error instanceof VersionMismatch
    ? new LinkFault('master', `${error.message}, and this minion speaks ${PROTOCOL_VERSION}: upgrade the older one`)
    : new LinkFault('identity', `this is the wrong master: ${error.message}`);
}
