// Salt's filters that look at the machine on which the template renders.
import { readSync } from 'node:fs';
import { join } from 'node:path';
import { isBinary } from '../../modules/files/content.ts';
import { entriesBelow } from '../../modules/files/walk.ts';
import { findUser } from '../../system/accounts.ts';
import { withRegularFile } from '../../system/atomic.ts';
import { run, which } from '../../system/command.ts';
import { inspect, resolveLinks } from '../../system/paths.ts';
import { parseAddress } from '../../text/ip.ts';
import type { Value } from '../../values/value.ts';
import {
  ArgumentError,
  type Builtin,
  type Builtins,
  NO_KEYWORDS,
  plain,
  takes,
  withSession,
} from '../python/builtin.ts';
import { expectText, isTrue } from '../python/convert.ts';
import { callFromTemplate } from '../salt-functions.ts';

const SAMPLE_BYTES = 2048;

function contentTest(wantsBinary: boolean): Builtin {
  return plain((value) => {
    const path = expectText(value);
    if (!inspect(path, true)?.isFile()) return false;
    const sample = Buffer.alloc(SAMPLE_BYTES);
    const length = withRegularFile(resolveLinks(path), (descriptor) => readSync(descriptor, sample));
    return isBinary(sample.subarray(0, length)) === wantsBinary;
  });
}

function listFiles(folder: string): string[] {
  const entries = inspect(folder, true)?.isDirectory() ? entriesBelow(resolveLinks(folder)) : [];
  return [folder, ...entries.map(({ relative }) => join(folder, relative))];
}

/** The first address of a host, with brackets if it is IPv6. */
function resolveHost(host: string, ipv6: Value): string {
  const database = ipv6 === false ? 'ahostsv4' : isTrue(ipv6) ? 'ahostsv6' : 'ahosts';
  const [address = ''] = parseAddress(host) ? [host] : run(['getent', database, '--', host]).stdout.split(/\s/);
  if (address === '') throw new ArgumentError(`'${host}' has no address`);
  return address.includes(':') ? `[${address}]` : address;
}

const FILTERS: Builtins = {
  which: plain((name) => (isTrue(name) ? (which(expectText(name)) ?? null) : null)),
  get_uid: plain((name) => (name === null ? process.geteuid?.() : findUser(expectText(name))?.uid) ?? null),
  is_empty: plain((path) => inspect(expectText(path), true)?.size === 0),
  is_text_file: contentTest(false),
  is_bin_file: contentTest(true),
  list_files: plain((folder) => listFiles(expectText(folder))),
  dns_check: takes('port safe ipv6', (host, _port, _safe = false, ipv6 = null) => resolveHost(expectText(host), ipv6)),
  file_hashsum: withSession((session) =>
    takes('form chunk_size', (path, algorithm = 'sha256') =>
      callFromTemplate('hashutil.digest_file', { positional: [path, algorithm], keywords: NO_KEYWORDS }, session),
    ),
  ),
  http_query: (url, { positional, keywords }, session) =>
    callFromTemplate('http.query', { positional: [url, ...positional], keywords }, session),
};

export const SYSTEM_FILTERS: Builtins = Object.fromEntries(
  Object.entries(FILTERS).map(([name, filter]): [string, Builtin] => [
    name,
    (value, args, session) => {
      session.context.registry.beforeSystemFilter?.(name);
      return filter(value, args, session);
    },
  ]),
);
