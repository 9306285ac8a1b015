import { type Dict, dict } from '../../states/values/value.ts';
import type { Facts } from './os.ts';
import { SystemFiles } from './system-files.ts';

const DMI_FILES = {
  biosversion: 'bios_version',
  biosvendor: 'bios_vendor',
  biosreleasedate: 'bios_date',
  manufacturer: 'sys_vendor',
  productname: 'product_name',
  uuid: 'product_uuid',
};

const HYPERVISORS: Readonly<Record<string, string>> = {
  QEMU: 'kvm',
  'VMware, Inc.': 'VMware',
  'innotek GmbH': 'VirtualBox',
  Xen: 'xen',
  'Amazon EC2': 'Nitro',
};

// The fields of a Raspberry Pi revision code, by their number.
const BOARD_TYPES =
  'A,B,A+,B+,2B,Alpha,CM1,,3B,Zero,CM3,,Zero W,3B+,3A+,,CM3+,4B,Zero 2 W,400,CM4,CM4S,,5,CM5,500,CM5 Lite';
const PROCESSORS = 'BCM2835,BCM2836,BCM2837,BCM2711,BCM2712';
const MAKERS = 'Sony UK,Egoman,Embest,Sony Japan,Embest,Stadium';

export function hardwareGrains(files: SystemFiles): Facts {
  const cpuFields = files.fields('/proc/cpuinfo');
  const cpu = new Map(cpuFields);
  const memory = new Map(files.fields('/proc/meminfo'));
  const mebibytes = (name: string): number => Math.floor(Number.parseInt(memory.get(name) ?? '0', 10) / 1024);
  const firmware = Object.entries(DMI_FILES).map(([grain, file]) => [grain, files.text(`/sys/class/dmi/id/${file}`)]);
  const model = files.text('/proc/device-tree/model') ?? cpu.get('Model');
  const revision = cpu.get('Revision');
  return {
    num_cpus: cpuFields.filter(([name]) => name === 'processor').length,
    cpu_model: cpu.get('model name') ?? cpu.get('vendor_id') ?? 'Unknown',
    cpu_flags: (cpu.get('flags') ?? cpu.get('Features'))?.split(/\s+/) ?? [],
    mem_total: mebibytes('MemTotal'),
    swap_total: mebibytes('SwapTotal'),
    ...Object.fromEntries(firmware),
    ...(model && product(model)),
    serialnumber: readSerial(files),
    raspberry_pi: model?.startsWith('Raspberry Pi') ? raspberryPi(model, revision) : undefined,
    ...virtualisation(files),
    ...drives(files),
    efi: files.exists('/sys/firmware/efi'),
  };
}

/** The board's serial number, if it has one. */
export function readSerial(files: SystemFiles = new SystemFiles()): string | undefined {
  return (
    files.text('/proc/device-tree/serial-number') ||
    files.text('/sys/class/dmi/id/product_serial') ||
    new Map(files.fields('/proc/cpuinfo')).get('Serial')
  );
}

/** A device tree's model is `maker,product` or just the product. */
function product(model: string): Facts {
  const comma = model.indexOf(',');
  return comma < 0
    ? { productname: model }
    : { manufacturer: model.slice(0, comma), productname: model.slice(comma + 1) };
}

function raspberryPi(model: string, revision: string | undefined): Dict {
  const code = Number.parseInt(revision ?? '0', 16);
  const bits = (from: number, count: number): number => (code >>> from) & (2 ** count - 1);
  const pick = (names: string, index: number): string | undefined => names.split(',')[index] || undefined;
  // The first boards have a running number instead of fields.
  if (bits(23, 1) === 0) return dict({ model, revision });
  return dict({
    model,
    revision,
    type: pick(BOARD_TYPES, bits(4, 8)),
    board_revision: `1.${bits(0, 4)}`,
    processor: pick(PROCESSORS, bits(12, 4)),
    manufacturer: pick(MAKERS, bits(16, 4)),
    memory_mb: 256 * 2 ** bits(20, 3),
  });
}

function virtualisation(files: SystemFiles): Facts {
  const manager = files.text('/run/systemd/container');
  if (manager === 'systemd-nspawn') return { virtual: manager };
  if (manager?.startsWith('lxc')) return { virtual: 'container', virtual_subtype: 'LXC' };
  if (/:\/(?:system\.slice\/)?docker/.test(files.text('/proc/1/cgroup') ?? '')) {
    return { virtual: 'container', virtual_subtype: 'Docker' };
  }
  return { virtual: HYPERVISORS[files.text('/sys/class/dmi/id/sys_vendor') ?? ''] ?? 'physical' };
}

/** `disks` are the rotating ones. */
function drives(files: SystemFiles): Facts {
  const real = files.names('/sys/block').filter((name) => files.exists(`/sys/block/${name}/device`));
  const disks = real.filter((name) => files.text(`/sys/block/${name}/queue/rotational`) === '1');
  return { disks, ssds: real.filter((name) => !disks.includes(name)) };
}
