// The key that signs a repository. It goes into a file of its own, so apt-key is not needed.
import { basename, dirname } from 'node:path';
import type { Context } from '../../../context.ts';
import { PinchError } from '../../../errors.ts';
import { type ArgsOf, listOf, optional, text } from '../../../params.ts';
import { readIfExists, writeAtomically } from '../../../system/atomic.ts';
import { runOrFail } from '../../../system/command.ts';
import { makeFolders } from '../../../system/entries.ts';
import { resolveLinks } from '../../../system/paths.ts';
import { isWebUrl, readSource } from '../../files/source.ts';
import { withScratchFolder } from '../scratch.ts';
import type { SourceEntry } from './sources-list.ts';

export const keyParams = {
  key_url: optional(text, 'The signing key: a `salt://` or HTTP URL, or a local path.'),
  key_text: optional(text, 'The signing key itself, armoured.'),
  keyid: optional(listOf(text), 'Keys to fetch from `keyserver`. This needs gpg.'),
  keyserver: optional(text, 'A key server, such as `hkps://keys.example.org`.'),
};
type KeyArgs = ArgsOf<typeof keyParams>;

const TRUSTED = '/etc/apt/trusted.gpg.d';

export interface KeyChange {
  readonly path: string;
  write(): void;
}

/** A key on the network is fetched only when it is missing or its repository changes. */
export function planKey(
  context: Context,
  args: KeyArgs,
  entry: SourceEntry,
  repoChanges: boolean,
): KeyChange | undefined {
  const given = [args.key_url, args.key_text, args.keyid].filter(Boolean).length;
  if (given === 0) return undefined;
  if (given > 1) throw new PinchError("give only one of 'key_url', 'key_text' and 'keyid'");
  const path = keyPath(entry);
  const current = readIfExists(resolveLinks(path));
  const load = (): Buffer => encodeFor(path, fetchKey(context, args));
  const remote = args.keyid !== undefined || isWebUrl(args.key_url ?? '');
  if (current && (remote ? !repoChanges : current.equals(load()))) return undefined;
  return {
    path,
    write(): void {
      const [key, real] = [load(), resolveLinks(path)];
      makeFolders(context, dirname(real), { mode: 0o755 });
      context.host.beforeChange(real);
      writeAtomically(real, key, { mode: 0o644 });
    },
  };
}

function keyPath({ options, uri, dist }: SourceEntry): string {
  const signedBy = options.get('signed-by');
  if (signedBy?.startsWith('/')) return signedBy;
  const withoutLogin = uri.replace(/^[^:]*:\/*(.*@)?/, '');
  return `${TRUSTED}/${`${withoutLogin}-${dist}`.replace(/\W+/g, '-').replace(/-$/, '')}.gpg`;
}

function fetchKey(context: Context, { key_url, key_text, keyid = [], keyserver }: KeyArgs): Buffer {
  if (key_text) return Buffer.from(key_text);
  if (key_url) return readSource(context, { source: key_url, hashOptional: true });
  if (!keyserver) throw new PinchError("'keyid' needs 'keyserver'");
  const ids = keyid.map((id) => `0x${id.replace(/^0x|\s/gi, '')}`);
  return withScratchFolder((home) => {
    // gpg's own client needs dirmngr. Exporting by ID drops any other key that the server sent.
    const gpg = ['gpg', '--batch', '--no-autostart', '--homedir', home];
    for (const id of ids) {
      const source = `${serverUrl(keyserver)}/pks/lookup?op=get&options=mr&search=${encodeURIComponent(id)}`;
      runOrFail([...gpg, '--import'], { input: readSource(context, { source, hashOptional: true }) });
      runOrFail([...gpg, '--list-keys', id]);
    }
    return Buffer.from(runOrFail([...gpg, '--armor', '--export', ...ids]));
  });
}

function serverUrl(keyserver: string): string {
  const [, scheme = 'hkps', host = ''] = /^(?:(\w+):\/\/)?([^/]*)/.exec(keyserver) ?? [];
  if (scheme === 'hkp') return `http://${host}${/:\d+$/.test(host) ? '' : ':11371'}`;
  return `${scheme === 'http' || host.endsWith(':80') ? 'http' : 'https'}://${host}`;
}

/** apt reads a file that ends in .asc as armoured, and any other as binary. */
function encodeFor(path: string, key: Buffer): Buffer {
  const blocks = [...key.toString('latin1').matchAll(/-----BEGIN PGP PUBLIC KEY BLOCK-----(.*?)-----END/gs)];
  const bodies = blocks.map(([, body = '']) => body.replace(/^\s*(\w[\w-]*:.*|=\S{4}\s*)$/gm, ''));
  const binary = blocks.length > 0 ? Buffer.concat(bodies.map((body) => Buffer.from(body, 'base64'))) : key;
  // The tags with which a public key's first packet can start.
  if (![0x98, 0x99, 0x9a, 0xc6].includes(binary[0] ?? 0)) throw new PinchError('the key is not an OpenPGP public key');
  if (!path.endsWith('.asc')) return binary;
  if (blocks.length > 0) return key;
  throw new PinchError(`the key is binary, so ${basename(path)} must end in .gpg`);
}
