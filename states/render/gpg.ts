// Decrypts the PGP messages inside a value with the system's gpg.
import { join } from 'node:path';
import type { Context } from '../context.ts';
import { PinchError } from '../errors.ts';
import { run, which } from '../system/command.ts';
import { textOrBytes } from '../text/digest.ts';
import { str } from '../values/print.ts';
import { type Dict, isDict, type Key, type Value } from '../values/value.ts';

const BEGIN = '-----BEGIN PGP MESSAGE-----';
const END = '-----END PGP MESSAGE-----';
const TIMEOUT_SECONDS = 30;
const MAX_CACHED = 50_000;

/** Plain text by key folder and message, in memory only: a fleet's pillars mostly share their secrets. */
const decrypted = new Map<string, Buffer>();

export function gpgKeyDir(opts: Dict): string {
  const configured = opts.get('gpg_keydir');
  return configured ? str(configured) : join(str(opts.get('config_dir') ?? '/etc/pinch'), 'gpgkeys');
}

/** A message that cannot be decrypted is an error, so that it never ends up as someone's password. */
export function decryptAll(context: Pick<Context, 'opts'>, data: Value, file: string): Value {
  const keyDir = gpgKeyDir(context.opts);

  const visit = (value: Value, path: readonly Key[]): Value => {
    if (Array.isArray(value)) return value.map((item, index) => visit(item, [...path, index]));
    if (isDict(value)) return new Map(Array.from(value, ([key, item]) => [key, visit(item, [...path, key])]));
    if (typeof value !== 'string' || !value.includes(BEGIN)) return value;
    try {
      return decryptText(value, keyDir);
    } catch (error) {
      if (!(error instanceof PinchError)) throw error;
      const what = path.length > 0 ? `'${path.map(str).join(':')}'` : 'a message';
      throw new PinchError(`cannot decrypt ${what} with the keys in ${keyDir}: ${error.reason}`, { file });
    }
  };
  return visit(data, []);
}

function decryptText(text: string, keyDir: string): Value {
  const [before = '', ...messages] = text.split(BEGIN);
  const pieces = messages.flatMap((rest) => {
    const end = rest.indexOf(END);
    if (end < 0) throw new PinchError('the message has no END line');
    const message = BEGIN + rest.slice(0, end).replaceAll('\\n', '\n') + END;
    return [decryptMessage(message, keyDir), Buffer.from(rest.slice(end + END.length))];
  });
  const joined = Buffer.concat([Buffer.from(before), ...pieces]);
  const bytes = joined.subarray(0, joined.findLastIndex((byte) => byte !== 0x0a) + 1);
  return textOrBytes(bytes);
}

function decryptMessage(message: string, keyDir: string): Buffer {
  const key = `${keyDir}\0${message}`;
  const known = decrypted.get(key);
  if (known) return known;
  const gpg = which('gpg');
  if (!gpg) throw new PinchError('gpg is not installed');
  const argv = [gpg, '--homedir', keyDir, '--batch', '--no-tty', '--quiet', '--status-fd', '2', '--decrypt'];
  const result = run(argv, { input: message, encoding: 'latin1', timeout: TIMEOUT_SECONDS });
  // A signature by an unknown key fails gpg, but not the decryption.
  if (result.status !== 0 && (result.timedOut || !/^\[GNUPG:\] DECRYPTION_OKAY$/m.test(result.stderr))) {
    const complaint = result.stderr.split('\n').findLast((line) => line.startsWith('gpg: '));
    throw new PinchError(result.timedOut ? 'gpg timed out' : (complaint ?? `gpg failed with status ${result.status}`));
  }
  if (decrypted.size >= MAX_CACHED) decrypted.clear();
  const plain = Buffer.from(result.stdout, 'latin1');
  decrypted.set(key, plain);
  return plain;
}
