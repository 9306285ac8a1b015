// IP addresses and networks, read and printed as by Python's `ipaddress`.

export interface Address {
  readonly version: 4 | 6;
  readonly value: bigint;
}

/** `value` is the address as written, so `10.0.0.7/24` keeps its host bits. */
export interface Network extends Address {
  readonly prefix: number;
}

const PRIVATE =
  '0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/29 192.0.0.170/31 192.0.2.0/24 ' +
  '192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 ' +
  '::/127 ::ffff:0:0/96 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10';

const SCOPES = {
  private: PRIVATE,
  shared: '100.64.0.0/10',
  loopback: '127.0.0.0/8 ::1/128',
  link_local: '169.254.0.0/16 fe80::/10',
  site_local: 'fec0::/10',
  multicast: '224.0.0.0/4 ff00::/8',
  unspecified: '0.0.0.0/32 ::/128',
  reserved: '240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9',
};

export type Scope = keyof typeof SCOPES;

export function bitsOf({ version }: Address): number {
  return version === 4 ? 32 : 128;
}

/** An IPv6 zone such as `%eth0` is accepted and dropped. */
export function parseAddress(text: string): Address | undefined {
  const value = text.includes(':') ? parseVersion6(text.replace(/%[^%/]+$/, '')) : parseVersion4(text);
  return value === undefined ? undefined : { version: text.includes(':') ? 6 : 4, value };
}

function parseVersion4(text: string): bigint | undefined {
  const parts = text.split('.');
  if (parts.length !== 4 || !parts.every((part) => /^(?:0|[1-9]\d{0,2})$/.test(part) && Number(part) < 256))
    return undefined;
  return parts.reduce((sum, part) => (sum << 8n) + BigInt(part), 0n);
}

function parseVersion6(text: string): bigint | undefined {
  const cut = text.lastIndexOf(':') + 1;
  const tail = parseVersion4(text.slice(cut));
  const halves = (tail === undefined ? text : `${text.slice(0, cut)}0:0`).split('::');
  const [left = [], right = []] = halves.map((half) => (half === '' ? [] : half.split(':')));
  const missing = 8 - left.length - right.length;
  if (halves.length > 2 || (halves.length === 1 ? missing !== 0 : missing < 1)) return undefined;
  const groups = [...left, ...Array<string>(missing).fill('0'), ...right];
  if (!groups.every((group) => /^[\da-f]{1,4}$/i.test(group))) return undefined;
  return groups.reduce((sum, group) => (sum << 16n) + BigInt(`0x${group}`), 0n) + (tail ?? 0n);
}

/** Takes a prefix length, a netmask or a host mask after the slash. A bare address is a network of one. */
export function parseNetwork(text: string): Network | undefined {
  const [written = '', suffix, ...more] = text.split('/');
  const address = parseAddress(written);
  if (!address || more.length > 0) return undefined;
  const prefix = suffix === undefined ? bitsOf(address) : /^\d+$/.test(suffix) ? Number(suffix) : prefixOfMask(suffix);
  const fits = prefix !== undefined && prefix <= bitsOf(address) && (address.version === 4 || !suffix?.includes('.'));
  return fits ? { ...address, prefix } : undefined;
}

function prefixOfMask(text: string): number | undefined {
  const bits = parseVersion4(text)?.toString(2).padStart(32, '0') ?? '-';
  return (/^(1*)0*$/.exec(bits) ?? /^(0*)1*$/.exec(bits))?.[1]?.length;
}

export function formatAddress({ version, value }: Address): string {
  if (version === 4) return [24n, 16n, 8n, 0n].map((shift) => (value >> shift) & 255n).join('.');
  const full = Array.from({ length: 8 }, (_, index) =>
    ((value >> BigInt(112 - 16 * index)) & 0xffffn).toString(16),
  ).join(':');
  const [longest] = (full.match(/\b0(?::0)+\b/g) ?? []).sort((a, b) => b.length - a.length);
  return longest ? full.replace(new RegExp(`:?\\b${longest}\\b:?`), '::') : full;
}

export function formatNetwork(network: Network): string {
  return `${formatAddress(network)}/${network.prefix}`;
}

/** How many addresses it holds. */
export function networkSize(network: Network): bigint {
  return 1n << BigInt(bitsOf(network) - network.prefix);
}

/** The network without its host bits. */
export function firstAddress(network: Network): Network {
  return { ...network, value: network.value - (network.value % networkSize(network)) };
}

export function lastAddress(network: Network): Address {
  return { version: network.version, value: firstAddress(network).value + networkSize(network) - 1n };
}

export function netmaskOf(network: Network): Address {
  return { version: network.version, value: (1n << BigInt(bitsOf(network))) - networkSize(network) };
}

export function hasHostBits(network: Network): boolean {
  return network.value % networkSize(network) !== 0n;
}

export function networkContains(network: Network, address: Address): boolean {
  const size = networkSize(network);
  return network.version === address.version && network.value / size === address.value / size;
}

export function inScope(address: Address, scope: Scope): boolean {
  return SCOPES[scope].split(' ').some((text) => networkContains(parseNetwork(text) as Network, address));
}
