// Renames the device so that the name outlasts a reboot.
import { existsSync, mkdirSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { PinchError } from '../errors.ts';
import { firstLabel, isHostname } from '../text/hostname.ts';
import { repr } from '../values/print.ts';
import { writeAtomically } from './atomic.ts';
import { run, runOrFail } from './command.ts';
import { hostEntries, withHost } from './hosts-file.ts';
import { readLines, withLines } from './lines.ts';
import { attempt, resolveLinks } from './paths.ts';
import { encodeText, readText } from './text-file.ts';

export interface HostnameStep {
  /** A file's path, or the words `running hostname`. */
  readonly what: string;
  /** The file that it writes. */
  readonly path?: string;
  run(): void;
}

const OWN_ADDRESS = '127.0.1.1';

/** Returns what it changed. Below another `root`, it changes files only. */
export function setHostname(name: string, root = '/'): string[] {
  const steps = planHostname(name, root);
  for (const step of steps) step.run();
  return steps.map((step) => step.what);
}

/** What `setHostname` would do. As Debian has it, a domain goes into /etc/hosts only. */
export function planHostname(name: string, root = '/'): HostnameStep[] {
  if (!isHostname(name)) {
    throw new PinchError(
      `${repr(name)} cannot be a hostname: use up to 63 letters, digits and inner hyphens between dots`,
    );
  }
  const short = firstLabel(name);
  const stored = join(root, 'etc/hostname');
  const [old = ''] = readLines(stored).filter((line) => /^[^#\s]/.test(line));
  return [
    ...restrainCloudInit(root),
    ...edit(join(root, 'etc/hosts'), (lines) => withOwnName(lines, name, old.trim())),
    ...edit(stored, () => [short]),
    ...(root === '/' && hostname() !== short ? [{ what: 'running hostname', run: () => rename(short) }] : []),
  ];
}

/** The line's first name is the device's own, whatever /etc/hostname says. Other aliases stay. */
function withOwnName(lines: readonly string[], name: string, old: string): readonly string[] {
  const entry = hostEntries(lines).get(OWN_ADDRESS);
  const current = entry?.names ?? [];
  const short = firstLabel(name);
  const own = [...new Set([name, short])];
  const [canonical = ''] = current;
  if (firstLabel(canonical) === short && own.every((each) => current.includes(each))) return lines;
  const replaced = [canonical, old, short].map(firstLabel);
  const aliases = current.filter((alias) => !replaced.includes(firstLabel(alias)));
  return withHost(lines, { ...entry, address: OWN_ADDRESS, names: [...own, ...aliases] });
}

/** The boot partition's `manage_etc_hosts` outranks any drop-in, so the module that obeys it is switched off. */
function restrainCloudInit(root: string): HostnameStep[] {
  const config = join(root, 'etc/cloud/cloud.cfg');
  if (!existsSync(config)) return [];
  return [
    ...edit(`${config}.d/99-pinch-hostname.cfg`, () => ['# Pinch manages the hostname.', 'preserve_hostname: true']),
    ...edit(config, (lines) => lines.map((line) => line.replace(/^\s*-\s*\[?\s*update[_-]etc[_-]hosts\b/, '#$&'))),
  ];
}

function edit(path: string, change: (lines: readonly string[]) => readonly string[]): HostnameStep[] {
  const before = readText(path) ?? '';
  const after = withLines(before, change);
  if (after === before) return [];
  const real = resolveLinks(path);
  const write = (): void => {
    attempt('create', dirname(real), () => mkdirSync(dirname(real), { recursive: true }));
    writeAtomically(real, encodeText(after));
  };
  return [{ what: path, path: real, run: write }];
}

function rename(name: string): void {
  runOrFail(['hostname', name]);
  // avahi answers to the old name until it restarts. Where it is not installed, this fails harmlessly.
  if (existsSync('/run/systemd/system'))
    run(['systemctl', 'try-restart', '--no-block', 'avahi-daemon.service'], { timeout: 30 });
}
