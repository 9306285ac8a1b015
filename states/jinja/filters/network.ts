// Salt's filters on IP and MAC addresses.
import { randomBytes } from 'node:crypto';
import {
  bitsOf,
  firstAddress,
  formatAddress,
  hasHostBits,
  inScope,
  lastAddress,
  type Network,
  networkContains,
  networkSize,
  parseAddress,
  parseNetwork,
  type Scope,
} from '../../text/ip.ts';
import { int, isDict, isInt, type Value } from '../../values/value.ts';
import { checkItemCount } from '../limits.ts';
import { ArgumentError, type Builtin, type Builtins, entryOf, plain, takes } from '../python/builtin.ts';
import { expectText, isTrue, toList, toText } from '../python/convert.ts';
import { Stream } from '../python/objects.ts';

const SCOPE_NAMES: Readonly<Record<string, Scope>> = {
  ...{ 'link-local': 'link_local', linklocal: 'link_local', ll: 'link_local', link_local: 'link_local' },
  ...{ 'site-local': 'site_local', sl: 'site_local', site_local: 'site_local' },
  ...{ loopback: 'loopback', lo: 'loopback', multicast: 'multicast', private: 'private' },
  ...{ reserved: 'reserved', unspecified: 'unspecified' },
};

interface Found {
  readonly network: Network;
  /** Normalised, with a prefix length only if it was written with one. */
  readonly text: string;
}

/** Python reads an int, and so a bool, as the address with that number. */
function spell(value: Value): string {
  const number = isInt(value) || typeof value === 'boolean' ? BigInt(value) : -1n;
  if (number < 0n || number >= 2n ** 128n) return toText(value);
  return formatAddress({ version: number < 2n ** 32n ? 4 : 6, value: number });
}

function read(value: Value): Found | undefined {
  const written = spell(value);
  const network = parseNetwork(written);
  if (!network) return undefined;
  const zone = /%[^/]+/.exec(written)?.[0] ?? '';
  return { network, text: formatAddress(network) + zone + (written.includes('/') ? `/${network.prefix}` : '') };
}

/** As in Salt, an option that is not known restricts nothing. */
function meets(network: Network, options: Value): boolean {
  return (isTrue(options) ? expectText(options).split(',') : []).every((option) => {
    const name = option.trim();
    if (name === 'global' || name === 'public') return !inScope(network, 'private');
    const scope = entryOf(SCOPE_NAMES, name);
    return scope === undefined || inScope(network, scope);
  });
}

/** The addresses among the values, version by version. */
function select(values: Value[], versions: readonly Value[], options: Value): Found[] {
  const all = values.flatMap((value) => read(value) ?? []).filter(({ network }) => meets(network, options));
  return versions.flatMap((version) => all.filter(({ network }) => network.version === version));
}

/** One answer for a string, a list of them for a list, and None for anything else. */
function forEachAddress(
  value: Value,
  versions: readonly Value[],
  options: Value,
  answer: (found: Found) => Value,
): Value {
  if (Array.isArray(value) || value instanceof Stream) return select(toList(value), versions, options).map(answer);
  return (typeof value === 'string' ? select([value], versions, options).map(answer)[0] : null) ?? null;
}

function tester(...versions: number[]): Builtin {
  return takes('options', (value, options = null) => select([value], versions, options).length > 0);
}

function keeper(...versions: number[]): Builtin {
  return takes('options', (value, options = null) => forEachAddress(value, versions, options, ({ text }) => text));
}

function describer(describe: (found: Found) => Value): Builtin {
  return takes('options version', (value, options = null, version = null) => {
    const answer = forEachAddress(value, isTrue(version) ? [version] : [4, 6], options, describe);
    return isTrue(answer) ? answer : null;
  });
}

function hostsOf(network: Network): string[] {
  checkItemCount(Number(networkSize(network)));
  const hasReserved = network.prefix < bitsOf(network) - 1;
  const first = firstAddress(network).value + BigInt(hasReserved);
  const last = lastAddress(network).value - BigInt(hasReserved && network.version === 4);
  return Array.from({ length: Number(last - first) + 1 }, (_, index) =>
    formatAddress({ version: network.version, value: first + BigInt(index) }),
  );
}

function insideNetworks(addresses: Value, networks: Network[]): Value[] {
  return toList(addresses).flatMap((text) => {
    const address = parseAddress(expectText(text));
    if (!address) throw new ArgumentError('an item is not an IP address');
    return networks.filter((network) => networkContains(network, address)).map(() => text);
  });
}

function strictNetwork(text: Value): Network {
  const network = parseNetwork(expectText(text));
  if (!network || hasHostBits(network)) throw new ArgumentError('a network is malformed or has host bits set');
  return network;
}

function bracketed(value: Value): Value {
  const found = read(value);
  if (found?.network.version !== 6) return value;
  if (found.text.includes('/')) throw new ArgumentError('it takes addresses, not networks');
  return `[${found.text}]`;
}

export const NETWORK_FILTERS: Builtins = {
  is_ip: tester(4, 6),
  is_ipv4: tester(4),
  is_ipv6: tester(6),
  ipaddr: keeper(4, 6),
  ipv4: keeper(4),
  ipv6: keeper(6),
  ip_host: describer(({ network, text }) => (text.includes('/') ? text : `${text}/${network.prefix}`)),
  network_hosts: describer(({ network }) => hostsOf(network)),
  network_size: describer(({ network }) => int(networkSize(network))),
  ipwrap: plain((value) => (Array.isArray(value) ? value.map(bracketed) : bracketed(value))),
  filter_by_networks: takes('networks', (value, given) => {
    if (given === null) return value;
    const networks = toList(given).map(strictNetwork);
    if (!isDict(value)) return insideNetworks(value, networks);
    return new Map(Array.from(value, ([name, addresses]) => [name, insideNetworks(addresses, networks)]));
  }),
  gen_mac: plain((prefix) => toText(prefix) + randomBytes(3).toString('hex').toUpperCase().replace(/../g, ':$&')),
  mac_str_to_bytes: plain((value) => {
    const text = expectText(value);
    const digits = text.length === 17 ? text.replaceAll(text.charAt(2), '') : text;
    if (!/^[\da-f]{12}$/i.test(digits)) throw new ArgumentError('the text is not a MAC address');
    return Buffer.from(digits, 'hex');
  }),
};
