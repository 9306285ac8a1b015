// The grains that every device has. They come from files and system calls alone: no process, no DNS.
import { hostname, version as kernelVersion, machine, networkInterfaces, release, type } from 'node:os';
import { version } from '../../package.json';
import { type Dict, dict } from '../../states/values/value.ts';
import { hardwareGrains } from './hardware.ts';
import { type Interfaces, networkGrains } from './network.ts';
import { type Facts, osGrains } from './os.ts';
import { SystemFiles } from './system-files.ts';

const PYTHON = '/usr/bin/python3';

/** What the kernel tells through calls rather than files. */
export interface Kernel {
  readonly name: string;
  readonly release: string;
  readonly version: string;
  readonly machine: string;
  readonly hostname: string;
  readonly interfaces: Interfaces;
}

export function coreGrains(files: SystemFiles = new SystemFiles(), kernel: Kernel = runningKernel()): Dict {
  const python = /python(\d+)\.(\d+)$/.exec(files.link(PYTHON) ?? '');
  return dict({
    kernel: kernel.name,
    kernelrelease: kernel.release,
    kernelversion: kernel.version,
    cpuarch: kernel.machine,
    nodename: kernel.hostname,
    ...osGrains(files, kernel.machine),
    ...hardwareGrains(files),
    ...networkGrains(files, kernel.hostname, kernel.interfaces),
    ...processGrains(files),
    // Formulas choose their syntax by these, so they name the release whose language Pinch speaks.
    saltversion: '3006.0',
    saltversioninfo: [3006, 0],
    pinchversion: version,
    // Formulas name Python's packages by it. The link tells major and minor without starting a process.
    pythonversion: python?.slice(1).map(Number),
    pythonexecutable: python ? PYTHON : undefined,
  });
}

function runningKernel(): Kernel {
  return {
    name: type(),
    release: release(),
    version: kernelVersion(),
    machine: machine(),
    hostname: hostname(),
    interfaces: networkInterfaces(),
  };
}

function processGrains(files: SystemFiles): Facts {
  const { PATH = '', SHELL = '/bin/sh' } = process.env;
  const uid = process.geteuid?.();
  const gid = process.getegid?.();
  const nameIn = (file: string, id: number | undefined): string | undefined =>
    files.fields(file).find(([, rest]) => rest.split(':')[1] === String(id))?.[0];
  return {
    path: PATH,
    systempath: PATH.split(':'),
    shell: SHELL,
    uid,
    gid,
    username: nameIn('/etc/passwd', uid),
    groupname: nameIn('/etc/group', gid),
  };
}
