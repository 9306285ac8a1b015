import type { NetworkInterfaceInfo } from 'node:os';
import { type Dict, dict } from '../../states/values/value.ts';
import type { Facts } from './os.ts';
import type { SystemFiles } from './system-files.ts';

export type Interfaces = NodeJS.Dict<Pick<NetworkInterfaceInfo, 'address'>[]>;

const isV6 = (address: string): boolean => address.includes(':');
const isV4 = (address: string): boolean => !isV6(address);

export function networkGrains(files: SystemFiles, hostname: string, interfaces: Interfaces): Facts {
  return { ...names(files, hostname), ...addresses(files, interfaces), ...gateways(files), dns: resolver(files) };
}

/** Only /etc/hosts is asked, since DNS may take long or be absent. */
function names(files: SystemFiles, hostname: string): Facts {
  const hosts = files.rows('/etc/hosts');
  const linesFor = (wanted: string): string[][] =>
    hosts.filter((row) => row.slice(1).some((name) => name.toLowerCase() === wanted.toLowerCase()));
  const canonical = linesFor(hostname)[0]?.[1] ?? hostname;
  const fqdn = canonical.startsWith('localhost') ? hostname : canonical;
  const [host, ...domain] = fqdn.split('.');
  const own = [...new Set(linesFor(fqdn).map(([address = '']) => address))];
  return {
    localhost: hostname,
    fqdn,
    host,
    domain: domain.join('.'),
    fqdns: [],
    fqdn_ip4: own.filter(isV4),
    fqdn_ip6: own.filter(isV6),
  };
}

function addresses(files: SystemFiles, interfaces: Interfaces): Facts {
  const hardware: Dict = new Map();
  const byInterface = new Map<string, string[]>();
  // Templates loop over these, so they keep the kernel's order, as in Salt.
  const indexOf = (name: string): number => Number(files.text(`/sys/class/net/${name}/ifindex`) ?? 0);
  for (const name of files.names('/sys/class/net').sort((a, b) => indexOf(a) - indexOf(b))) {
    const address = files.text(`/sys/class/net/${name}/address`);
    if (address) hardware.set(name, address);
    if (address !== undefined) byInterface.set(name, []);
  }
  for (const [label, assigned = []] of Object.entries(interfaces)) {
    const [name = label] = label.split(':');
    byInterface.set(name, [...(byInterface.get(name) ?? []), ...assigned.map(({ address }) => address)]);
  }
  const each = (choose: (all: string[]) => string[]): Dict =>
    new Map(Array.from(byInterface, ([name, all]) => [name, choose(all)]));
  const all = [...new Set([...byInterface.values()].flat())].sort((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1));
  return {
    hwaddr_interfaces: hardware,
    ip4_interfaces: each((own) => own.filter(isV4)),
    ip6_interfaces: each((own) => own.filter(isV6)),
    ip_interfaces: each((own) => [...own.filter(isV4), ...own.filter(isV6)]),
    ipv4: all.filter(isV4),
    ipv6: all.filter(isV6),
  };
}

/** Text that sorts as the address's number does. */
function sortKey(address: string): string {
  const [head = [], tail = []] = address.split('::').map((half) => half.split(/[.:]/).map((n) => n.padStart(4, '0')));
  return head.join('').padEnd(32 - 4 * tail.length, '0') + tail.join('');
}

/** Each is the gateway's address, true for a default route without one, or false. */
function gateways(files: SystemFiles): Facts {
  const v4 = files
    .rows('/proc/net/route')
    .find(([, destination, , , , , , mask]) => destination === '00000000' && mask === '00000000')?.[2];
  const v6 = files.rows('/proc/net/ipv6_route').find((row) => row[1] === '00' && row[9] !== 'lo')?.[4];
  const describe = (hex: string | undefined, format: (hex: string) => string): string | boolean =>
    hex !== undefined && (/^0+$/.test(hex) || format(hex));
  return {
    ip_gw: v4 !== undefined || v6 !== undefined,
    ip4_gw: describe(v4, (hex) => Buffer.from(hex, 'hex').reverse().join('.')),
    ip6_gw: describe(v6, (hex) => new URL(`http://[${hex.replace(/.{4}(?!$)/g, '$&:')}]`).hostname.slice(1, -1)),
  };
}

function resolver(files: SystemFiles): Dict {
  const rows = files.rows('/etc/resolv.conf');
  const values = (keyword: string): string[][] =>
    rows.filter(([first]) => first === keyword).map((row) => row.slice(1));
  const nameservers = [...new Set(values('nameserver').flatMap((words) => words.slice(0, 1)))];
  return dict({
    nameservers,
    ip4_nameservers: nameservers.filter(isV4),
    ip6_nameservers: nameservers.filter(isV6),
    sortlist: values('sortlist').flat(),
    domain: values('domain').at(-1)?.[0] ?? '',
    search: values('search').at(-1) ?? [],
    options: values('options').flat(),
  });
}
