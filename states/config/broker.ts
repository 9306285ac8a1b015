// The settings for an outside broker, which a master and its devices each have of their own.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf, PinchError } from '../errors.ts';
import { type ArgsOf, listOf, optional, text } from '../params.ts';

export const brokerSettings = {
  broker_url: optional(listOf(text), 'An outside broker, such as `mqtts://mqtt.example.com`, or several of a cluster.'),
  broker_username: optional(text, 'The login at the outside broker.'),
  broker_password: optional(text, 'Its password, in quotes.'),
  broker_ca_file: optional(text, "The authorities that may vouch for the outside broker. Without it, Node's own."),
  broker_cert_file: optional(text, 'A client certificate for the outside broker.'),
  broker_key_file: optional(text, "That certificate's key."),
};

type Settings = ArgsOf<typeof brokerSettings>;

export interface OutsideBrokers<Endpoint> {
  readonly endpoints: Endpoint[];
  readonly access: { username?: string; password?: string; ca?: string[]; cert?: string; key?: string };
}

/** `file` is the config file: errors name it, and paths start beside it. */
export function readOutsideBrokers<Endpoint>(
  settings: Settings,
  file: string,
  parse: (url: string) => Endpoint | undefined,
): OutsideBrokers<Endpoint> {
  const refuse = (reason: string): never => {
    throw new PinchError(reason, { file });
  };
  const readPem = (name: Extract<keyof Settings, `${string}_file`>): string[] | undefined => {
    const path = settings[name];
    if (path === undefined) return undefined;
    try {
      const blocks = readFileSync(resolve(file, '..', path), 'utf8').match(/-----BEGIN .*?-----END [^-]+-----/gs);
      if (blocks) return blocks;
    } catch (error) {
      refuse(`'${name}' cannot be read: ${messageOf(error)}`);
    }
    return refuse(`'${name}' must name a file in PEM format, which ${path} is not`);
  };
  const endpoints = (settings.broker_url ?? []).map(
    (url) => parse(url) ?? refuse("'broker_url' must be mqtts://, mqtt://, wss:// or ws:// and a host, with no login"),
  );
  const { broker_username: username, broker_password: password } = settings;
  const [cert, key] = [readPem('broker_cert_file')?.join('\n'), readPem('broker_key_file')?.join('\n')];
  if (!cert !== !key) refuse("'broker_cert_file' and 'broker_key_file' go together");
  if (password !== undefined && username === undefined) refuse("'broker_password' needs 'broker_username'");
  return { endpoints, access: { username, password, ca: readPem('broker_ca_file'), cert, key } };
}
