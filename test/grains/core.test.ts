import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { coreGrains } from '../../minion/grains/core.ts';
import { SystemFiles } from '../../minion/grains/system-files.ts';
import { toPlain } from '../../states/values/pack.ts';
import { scratchFolder } from '../support/scratch-device.ts';

const RASPBIAN = 'NAME="Raspbian GNU/Linux"\nVERSION_ID="12"\nVERSION_CODENAME=bookworm\nID=raspbian\nID_LIKE=debian\n';
const DEBIAN = 'NAME="Debian GNU/Linux"\nVERSION_ID="13"\nVERSION_CODENAME=trixie\nID=debian\n';
const UBUNTU = 'NAME="Ubuntu"\nVERSION_ID="24.04"\nVERSION_CODENAME=noble\nID=ubuntu\nID_LIKE=debian\n';

function grainsOf(files: Record<string, string>, { elfMachine = 183, interfaces = {} } = {}) {
  const { root } = scratchFolder({ 'usr/bin/dpkg': '', ...files });
  const header = Buffer.alloc(64);
  header.writeUInt16LE(elfMachine, 18);
  writeFileSync(`${root}/usr/bin/dpkg`, header);
  const kernel = { name: 'Linux', release: '6.6.51', version: '#1', machine: 'aarch64', hostname: 'cam', interfaces };
  return toPlain(coreGrains(new SystemFiles(root), kernel));
}

const board = (model: string, revision: string) => ({
  'proc/device-tree/model': `${model}\0`,
  'proc/device-tree/serial-number': '10000000a1b2c3d4\0',
  'proc/cpuinfo': `${'processor\t: 0\nFeatures\t: fp asimd\n\n'.repeat(4)}Revision\t: ${revision}\n`,
});

test('32-bit Raspberry Pi OS on a 64-bit kernel is Raspbian on armhf', () => {
  const files = {
    'etc/os-release': RASPBIAN,
    ...board('Raspberry Pi 4 Model B Rev 1.4', 'c03114'),
    'proc/meminfo': 'MemTotal:        3885396 kB\nSwapTotal:        204796 kB\n',
    'run/systemd/system/x': '',
    'usr/lib/arm-linux-gnueabihf/systemd/libsystemd-shared-252.so': '',
  };
  expect(grainsOf(files, { elfMachine: 40 })).toMatchObject({
    os: 'Raspbian',
    os_family: 'Debian',
    osfinger: 'Raspbian-12',
    osfullname: 'Raspbian GNU/Linux',
    oscodename: 'bookworm',
    osrelease: '12',
    osmajorrelease: 12,
    osarch: 'armhf',
    cpuarch: 'aarch64',
    init: 'systemd',
    systemd: { version: '252' },
    virtual: 'physical',
    num_cpus: 4,
    cpu_flags: ['fp', 'asimd'],
    mem_total: 3794,
    swap_total: 199,
    productname: 'Raspberry Pi 4 Model B Rev 1.4',
    serialnumber: '10000000a1b2c3d4',
    raspberry_pi: { type: '4B', board_revision: '1.4', processor: 'BCM2711', manufacturer: 'Sony UK', memory_mb: 4096 },
  });
});

test('64-bit Raspberry Pi OS is Debian on arm64', () => {
  expect(grainsOf({ 'etc/os-release': DEBIAN, ...board('Raspberry Pi 5 Model B Rev 1.0', 'd04170') })).toMatchObject({
    os: 'Debian',
    osfinger: 'Debian-13',
    osarch: 'arm64',
    raspberry_pi: { type: '5', processor: 'BCM2712', memory_mb: 8192 },
  });
});

test("Ubuntu's finger has the whole release", () => {
  expect(grainsOf({ 'etc/os-release': UBUNTU })).toMatchObject({ osfinger: 'Ubuntu-24.04', osrelease_info: [24, 4] });
});

test('an old-style revision is not decoded, and another board is no Pi', () => {
  const model = 'Raspberry Pi Model B Rev 2';
  expect(grainsOf(board(model, '000e')).raspberry_pi).toEqual({ model, revision: '000e' });
  expect(grainsOf(board('Pine64 RockPro64', '0000')).raspberry_pi).toBeUndefined();
});

test('names, addresses and gateways come from local files', () => {
  const files = {
    'etc/hosts': '127.0.0.1 localhost\n# 10.0.0.1 cam\n127.0.1.1\tcam.barn.lan cam\n',
    'sys/class/net/wlan0/address': 'b8:27:eb:00:11:22\n',
    'proc/net/route': 'Iface\tDestination\nwlan0\t00000000\t0100A8C0\t0003\t0\t0\t600\t00000000\t0\t0\t0\n',
  };
  const interfaces = { eth0: ['fe80::1', '10.0.0.20', '2001:db8::9'].map((address) => ({ address })) };
  interfaces['eth0:1'] = [{ address: '10.0.0.3' }];
  expect(grainsOf(files, { interfaces })).toMatchObject({
    fqdn: 'cam.barn.lan',
    host: 'cam',
    domain: 'barn.lan',
    fqdn_ip4: ['127.0.1.1'],
    ipv4: ['10.0.0.3', '10.0.0.20'],
    ipv6: ['2001:db8::9', 'fe80::1'],
    ip4_interfaces: { wlan0: [], eth0: ['10.0.0.20', '10.0.0.3'] },
    hwaddr_interfaces: { wlan0: 'b8:27:eb:00:11:22' },
    ip4_gw: '192.168.0.1',
    ip6_gw: false,
  });
});
