import { readdirSync, readFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { defineFunction, type FunctionDeclaration, type Module } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { defaulted, flag, type Kind, listOf, oneOf, optional, readParam, required, text } from '../../../params.ts';
import { inspect } from '../../../system/paths.ts';
import { globMatch } from '../../../text/glob.ts';
import {
  firstAddress,
  formatAddress,
  formatNetwork,
  inScope,
  lastAddress,
  type Network,
  netmaskOf,
  networkContains,
  parseNetwork,
} from '../../../text/ip.ts';
import { type Dict, dict } from '../../../values/value.ts';
import { commaList } from '../kinds.ts';

interface Assigned extends Network {
  /** The interface, or an alias of it such as `eth0:1`. */
  readonly label: string;
  readonly device: string;
}

const DEVICES = '/sys/class/net';
const UP = 1;

const network: Kind<Network> = {
  name: 'an IP address or network',
  read: (value) => (typeof value === 'string' ? parseNetwork(value) : undefined),
};

function assignedAddresses(): Assigned[] {
  return Object.entries(networkInterfaces()).flatMap(([label, list = []]) =>
    list.flatMap(({ cidr, address }) => {
      const parsed = parseNetwork(cidr ?? address);
      return parsed ? { ...parsed, label, device: label.replace(/:.*/, '') } : [];
    }),
  );
}

function describeAddress(address: Assigned): Dict {
  if (address.version === 6) {
    const scope = inScope(address, 'loopback') ? 'host' : inScope(address, 'link_local') ? 'link' : 'global';
    return dict({ address: formatAddress(address), prefixlen: String(address.prefix), scope });
  }
  const broadcast = inScope(address, 'loopback') ? null : formatAddress(lastAddress(address));
  return dict({
    address: formatAddress(address),
    netmask: formatAddress(netmaskOf(address)),
    broadcast,
    label: address.label,
  });
}

function interfaces(): Map<string, Dict> {
  const assigned = assignedAddresses();
  const names = readdirSync(DEVICES).filter((name) => inspect(`${DEVICES}/${name}/flags`));
  const read = (name: string, file: string): string => readFileSync(`${DEVICES}/${name}/${file}`, 'utf8').trim();
  names.sort((a, b) => Number(read(a, 'ifindex')) - Number(read(b, 'ifindex')));
  const describe = (name: string): Dict => {
    const [inet, inet6] = [4, 6].map((version) => {
      const own = assigned.filter((each) => each.device === name && each.version === version);
      return own.length > 0 ? own.map(describeAddress) : undefined;
    });
    return dict({ up: (Number(read(name, 'flags')) & UP) !== 0, hwaddr: read(name, 'address'), inet, inet6 });
  };
  return new Map(names.map((name) => [name, describe(name)]));
}

function requireInterface(name: string): Dict {
  const all = interfaces();
  const found = all.get(name);
  if (!found) throw new PinchError(`there is no interface '${name}', only ${[...all.keys()].join(', ')}`);
  return found;
}

function addressesOf(version: 4 | 6, patterns: readonly string[] | undefined, loopback: boolean): Assigned[] {
  const isChosen = ({ device }: Assigned): boolean => patterns?.some((pattern) => globMatch(pattern, device)) ?? true;
  return assignedAddresses()
    .filter((each) => each.version === version && isChosen(each) && (loopback || !inScope(each, 'loopback')))
    .sort((a, b) => Number(a.value - b.value));
}

const interfaceGlobs = optional(commaList(text), 'Only these interfaces, which may be globs.');
const iface = { iface: required(text, 'The interface.') };
const ip_addr = required(network, 'The address.');
const cidr = required(network, 'The network, such as 10.0.0.0/8.');

function familyFunctions(version: 4 | 6, suffix: string): FunctionDeclaration[] {
  return [
    defineFunction({
      name: `network.ip_addrs${suffix}`,
      aliases: [`network.ipaddrs${suffix}`],
      doc: `The device's IPv${version} addresses.`,
      params: {
        interface: interfaceGlobs,
        include_loopback: defaulted(flag, false, 'Includes loopback addresses.'),
        cidr: optional(network, 'Only those in this network.'),
        type: optional(oneOf('public', 'private'), 'Only those of this kind.'),
      },
      run({ interface: patterns, include_loopback, cidr, type }) {
        const chosen = addressesOf(version, patterns, include_loopback)
          .filter((each) => !cidr || networkContains(cidr, each))
          .filter((each) => !type || inScope(each, 'private') === (type === 'private'));
        return [...new Set(chosen.map(formatAddress))];
      },
    }),
    defineFunction({
      name: `network.subnets${suffix}`,
      doc: `The IPv${version} networks that the device is in.`,
      params: { interfaces: interfaceGlobs },
      run: ({ interfaces }) => [
        ...new Set(addressesOf(version, interfaces, false).map(firstAddress).map(formatNetwork)),
      ],
    }),
  ];
}

export const addresses: Module = {
  functions: [
    ...familyFunctions(4, ''),
    ...familyFunctions(6, '6'),
    defineFunction({
      name: 'network.interfaces',
      doc: 'The state and the addresses of each interface.',
      params: {},
      run: interfaces,
    }),
    defineFunction({
      name: 'network.interface',
      doc: 'The IPv4 addresses of an interface.',
      params: iface,
      run: ({ iface }) => requireInterface(iface).get('inet') ?? [],
    }),
    defineFunction({
      name: 'network.interface_ip',
      doc: 'The first IPv4 address of an interface, or empty text.',
      params: iface,
      run: ({ iface }) => (requireInterface(iface).get('inet') as Dict[] | undefined)?.[0]?.get('address') ?? '',
    }),
    defineFunction({
      name: 'network.hw_addr',
      aliases: ['network.hwaddr'],
      doc: 'The hardware address of an interface.',
      params: iface,
      run: ({ iface }) => requireInterface(iface).get('hwaddr') ?? '',
    }),
    defineFunction({
      name: 'network.in_subnet',
      doc: 'Whether the device has an address in a network.',
      params: { cidr },
      run: ({ cidr }) => addressesOf(cidr.version, undefined, false).some((each) => networkContains(cidr, each)),
    }),
    defineFunction({
      name: 'network.ip_in_subnet',
      doc: 'Whether any of the addresses is in a network.',
      params: { ip_addr: required(listOf(network), 'The addresses.'), cidr },
      run: ({ ip_addr, cidr }) => ip_addr.some((each) => networkContains(cidr, each)),
    }),
    defineFunction({
      name: 'network.is_private',
      doc: 'Whether an address is private.',
      params: { ip_addr },
      run: ({ ip_addr }) => inScope(ip_addr, 'private'),
    }),
    defineFunction({
      name: 'network.is_loopback',
      doc: 'Whether an address is a loopback address.',
      params: { ip_addr },
      run: ({ ip_addr }) => inScope(ip_addr, 'loopback'),
    }),
    defineFunction({
      name: 'network.convert_cidr',
      doc: 'The `network`, `netmask` and `broadcast` addresses of a network.',
      params: { cidr },
      run: ({ cidr }) =>
        dict({
          network: formatAddress(firstAddress(cidr)),
          netmask: formatAddress(netmaskOf(cidr)),
          broadcast: formatAddress(lastAddress(cidr)),
        }),
    }),
    defineFunction({
      name: 'network.calc_net',
      doc: 'The network of an address.',
      params: { ip_addr: required(text, 'The address.'), netmask: optional(text, 'Its mask or prefix length.') },
      run({ ip_addr, netmask }) {
        const written = netmask === undefined ? ip_addr : `${ip_addr}/${netmask}`;
        return formatNetwork(firstAddress(readParam('ip_addr', cidr, written)));
      },
    }),
  ],
};
