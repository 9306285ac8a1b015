import { dict, tuple, type Value } from '../../states/values/value.ts';
import type { SystemFiles } from './system-files.ts';

export type Facts = Record<string, Value | undefined>;

/** By the `ID` of os-release. */
const OS_NAMES: Readonly<Record<string, string>> = {
  almalinux: 'AlmaLinux',
  amzn: 'Amazon',
  archarm: 'Arch ARM',
  centos: 'CentOS',
  linuxmint: 'Mint',
  opensuse: 'SUSE',
  rhel: 'RedHat',
  sles: 'SUSE',
};

const FAMILIES: Readonly<Record<string, string>> = {
  arch: 'Arch',
  debian: 'Debian',
  fedora: 'RedHat',
  raspbian: 'Debian',
  rhel: 'RedHat',
  suse: 'Suse',
  ubuntu: 'Debian',
};

const DEBIAN_ARCH_BY_ELF_MACHINE: Readonly<Record<number, string>> = {
  3: 'i386',
  40: 'armhf',
  62: 'amd64',
  183: 'arm64',
  243: 'riscv64',
};

export function osGrains(files: SystemFiles, cpuarch: string): Facts {
  const path = files.exists('/etc/os-release') ? '/etc/os-release' : '/usr/lib/os-release';
  const release = new Map(files.fields(path, '=').map(([name, value]) => [name, value.replace(/^["']|["']$/g, '')]));
  const id = release.get('ID')?.split('-')[0] ?? 'linux';
  const os = OS_NAMES[id] ?? id.charAt(0).toUpperCase() + id.slice(1);
  const kin = [id, ...(release.get('ID_LIKE')?.split(' ') ?? [])];
  const family = kin.map((each) => FAMILIES[each]).find(Boolean) ?? os;
  const fullName = release.get('NAME') ?? 'Linux';
  const version = release.get('VERSION_ID') ?? '';
  const codename = release.get('VERSION_CODENAME') ?? release.get('PRETTY_NAME') ?? '';
  const parts = version.split('.').map((part) => (/^\d+$/.test(part) ? Number(part) : part));
  const fingerName = os === 'Debian' || os === 'Raspbian' ? os : fullName;
  return {
    os,
    os_family: family,
    oscodename: codename,
    osfullname: fullName,
    osrelease: version,
    osrelease_info: tuple(parts),
    osmajorrelease: typeof parts[0] === 'number' ? parts[0] : undefined,
    osfinger: `${fingerName}-${os === 'Ubuntu' || os === 'Pop' ? version : parts[0]}`,
    osarch: packageArchitecture(files) ?? cpuarch,
    lsb_distrib_id: fullName,
    lsb_distrib_release: version,
    lsb_distrib_codename: codename,
    init: initSystem(files),
    systemd: systemd(files),
    machine_id: files.text('/etc/machine-id') ?? files.text('/var/lib/dbus/machine-id'),
    kernelparams: kernelParameters(files),
    locale_info: locale(files),
    ps: 'ps -efHww',
  };
}

/** What dpkg was built for. The kernel cannot tell: 32-bit Raspberry Pi OS boots a 64-bit one on newer boards. */
function packageArchitecture(files: SystemFiles): string | undefined {
  const header = files.head('/usr/bin/dpkg', 40);
  if (!header) return undefined;
  const architecture = DEBIAN_ARCH_BY_ELF_MACHINE[header.readUInt16LE(18)];
  const softFloat = header.readUInt32LE(36) & 0x200;
  return architecture === 'armhf' && softFloat ? 'armel' : architecture;
}

function initSystem(files: SystemFiles): string {
  if (files.exists('/run/systemd/system')) return 'systemd';
  const first = files.text('/proc/1/comm') ?? '';
  if (first === 'init' && files.exists('/etc/inittab')) return 'sysvinit';
  return ['runit', 'supervisord', 'dumb-init', 'tini'].includes(first) ? first : 'unknown';
}

/** The version is in the name of systemd's own library. */
function systemd(files: SystemFiles): Value | undefined {
  const multiarch = files.names('/usr/lib').filter((name) => name.includes('-linux-'));
  for (const folder of [...multiarch.map((name) => `/usr/lib/${name}`), '/usr/lib', '/lib', '/usr/lib64']) {
    const version = /libsystemd-shared-(\d+)/.exec(files.names(`${folder}/systemd`).join())?.[1];
    if (version) return dict({ version });
  }
  return undefined;
}

function kernelParameters(files: SystemFiles): Value {
  const words = files.text('/proc/cmdline')?.match(/(?:[^\s"]|"[^"]*")+/g) ?? [];
  return words.map((word) => {
    const [name = '', ...values] = word.replaceAll('"', '').split('=');
    return tuple([name, values.length === 1 ? values.join() : null]);
  });
}

function locale(files: SystemFiles): Value {
  const { LC_ALL, LC_CTYPE, LANG } = process.env;
  const [language = 'C', encoding = 'UTF-8'] = (LC_ALL || LC_CTYPE || LANG || 'C').split('.');
  return dict({
    defaultlanguage: language === 'C' || language === 'POSIX' ? 'en_US' : language,
    defaultencoding: encoding,
    detectedencoding: 'utf-8',
    timezone: timezoneAbbreviation(files),
  });
}

/** A zone file's last line is a POSIX rule such as `GMT0BST,M3.5.0/1,M10.5.0`. */
function timezoneAbbreviation(files: SystemFiles): string {
  const rule = files.text('/etc/localtime')?.split('\n').at(-1)?.split(',')[0] ?? '';
  const [standard = 'UTC', summer] = rule.match(/[A-Za-z]{3,}|(?<=<)[^>]+/g) ?? [];
  if (!summer) return standard;
  const now = new Date();
  const winterOffset = Math.max(...[0, 6].map((month) => new Date(now.getFullYear(), month).getTimezoneOffset()));
  return now.getTimezoneOffset() < winterOffset ? summer : standard;
}
