// Logging in at a broker that is not the master's own. Its TLS guards the login; the session guards all else.
import { X509Certificate } from 'node:crypto';
import { checkServerIdentity, type DetailedPeerCertificate, rootCertificates, type TLSSocket } from 'node:tls';
import { type ClientOptions, type Connection, logIn } from './client.ts';
import type { Endpoint } from './endpoint.ts';
import { LinkFault } from './fault.ts';
import { openStream } from './stream.ts';

const LONGEST_CHAIN = 8;

export interface BrokerAccess {
  readonly username?: string;
  readonly password?: string;
  /** In PEM. Without authorities, Node's own are trusted. */
  readonly ca?: string[];
  readonly cert?: string;
  readonly key?: string;
}

export interface OutsideOptions extends Omit<ClientOptions, 'credentials' | 'refusal'> {
  readonly endpoint: Endpoint;
  readonly proxy?: URL;
  readonly access: BrokerAccess;
  readonly clientId: string;
}

export async function connectOutside(options: OutsideOptions): Promise<Connection> {
  const { endpoint, access, clientId } = options;
  const { username, password, ...tls } = access;
  const opened = await openStream({ ...options, tls, verify: (socket) => verifyBroker(socket, endpoint, access) });
  const refusal = "the broker refuses the login (see 'broker_username' and 'broker_password')";
  return logIn(opened, { ...options, credentials: { clientId, username, password }, refusal });
}

/** As usual, but a certificate from the future passes, since that is how each looks to a Pi whose clock is unset. */
function verifyBroker(socket: TLSSocket, { host }: Endpoint, { ca }: BrokerAccess): void {
  if (socket.authorized) return;
  const certificate = socket.getPeerCertificate(true);
  let problem: string | undefined = String(socket.authorizationError);
  // Only the last fault is reported, so this one says nothing about the chain or the name.
  if (problem === 'CERT_NOT_YET_VALID') {
    const authorities = (ca ?? rootCertificates).map((pem) => new X509Certificate(pem));
    problem = leadsTo(authorities, certificate) ? checkServerIdentity(host, certificate)?.message : 'unknown issuer';
  }
  if (problem === undefined) return;
  const advice = "see 'broker_ca_file'; otherwise a captive portal or a firewall intercepts TLS";
  throw new LinkFault('identity', `the broker's certificate is not trusted (${problem}): ${advice}`);
}

function leadsTo(authorities: readonly X509Certificate[], leaf: DetailedPeerCertificate): boolean {
  let link = leaf;
  for (let depth = 0; depth < LONGEST_CHAIN; depth += 1) {
    const subject = new X509Certificate(link.raw);
    const vouches = (issuer: X509Certificate): boolean =>
      issuer.ca && subject.checkIssued(issuer) && subject.verify(issuer.publicKey);
    if (authorities.some((authority) => authority.raw.equals(subject.raw) || vouches(authority))) return true;
    link = link.issuerCertificate;
    if (!link || !vouches(new X509Certificate(link.raw))) return false;
  }
  return false;
}
