import { join, resolve } from 'node:path';
import { sourceSettings } from '../sources/settings.ts';
import { brokerSettings } from '../states/config/broker.ts';
import { loadConfig } from '../states/config/load.ts';
import { logLevel } from '../states/config/log-level.ts';
import { type DataPaths, dataPaths } from '../states/config/paths.ts';
import {
  type ArgsOf,
  bind,
  defaulted,
  flag,
  listOf,
  mapping,
  oneOf,
  optional,
  port,
  seconds,
  text,
} from '../states/params.ts';
import { weeklyWindow } from '../states/schedule/times.ts';
import { stateSettings } from '../states/settings.ts';
import { readIfExists } from '../states/system/atomic.ts';
import type { Dict } from '../states/values/value.ts';

export const minionSettings = {
  ...stateSettings,
  ...sourceSettings,
  ...brokerSettings,
  id: optional(text, 'The name that the device asks for when it enrols. Without it, its hostname.'),
  master: optional(listOf(text), "The master's address, or several to try in turn. `wss://HOST` uses a WebSocket."),
  master_port: defaulted(port, 8883, "The master's port."),
  master_finger: optional(text, "The fingerprint of the master's key, as `pinch-key -F master` prints it."),
  link_proxy: optional(text, 'An HTTP proxy for the link, as `http://USER:PASSWORD@HOST:PORT`.'),
  enrol_token: optional(text, 'A token from `pinch-run enrol.config`. The minion erases it once it is accepted.'),
  keepalive: defaulted(seconds, 60, 'How often an idle link is tested. A dead one is noticed within 1.5 times this.'),
  root_dir: optional(text, 'The folder below which all data goes.'),
  grains: defaulted(mapping, new Map(), 'Fixed grains. They override all but those that the master gives.'),
  grains_deep_merge: defaulted(flag, false, 'Merge mappings that several sources give for one grain.'),
  grains_url: optional(text, 'A URL that answers with grains in YAML or JSON. It may hold `{id}` and `{serial}`.'),
  grains_timeout: defaulted(seconds, 30, 'How long `grains_url`, and the modules in `_grains`, may take.'),
  file_client: defaulted(oneOf('remote', 'local'), 'remote', 'With `local`, `pinch-call` needs no master.'),
  saltenv: optional(text, 'The only environment that states come from.'),
  environment: optional(text, 'The older name of `saltenv`.'),
  pillarenv: optional(text, 'The only environment that pillar comes from.'),
  mine_functions: optional(mapping, 'Functions whose results other devices can read with `mine.get`.'),
  schedule: optional(mapping, 'Functions that the minion calls by itself, as in Salt. Pillar can hold them too.'),
  maintenance_windows: optional(listOf(weeklyWindow), 'The only times at which runs, schedules and reboots start.'),
  allow_volatile_key: defaulted(flag, false, 'Make a key even where a reboot would forget it, as on an overlay root.'),
  manage_hostname: defaulted(flag, false, "Keep the system's hostname equal to the device's ID."),
  system_root: defaulted(text, '/', 'Where the boot partition, the serial and the hostname files are looked for.'),
  log_level: optional(logLevel, 'How much is logged.'),
};

export interface MinionConfig {
  /** The folder that holds `minion` and `grains`. */
  readonly dir: string;
  readonly settings: ArgsOf<typeof minionSettings>;
  readonly opts: Dict;
  readonly paths: DataPaths;
}

export function loadMinionConfig(dir: string, warn: (message: string) => void): MinionConfig {
  return configFrom(dir, loadConfig(dir, 'minion', minionSettings, warn).opts);
}

/** For options that `loadMinionConfig` has checked. */
export function configFrom(dir: string, opts: Dict): MinionConfig {
  const settings = bind(minionSettings, [], opts).args;
  const saltenv = settings.saltenv ?? settings.environment;
  opts.set('saltenv', saltenv ?? null).set('pillarenv', settings.pillarenv ?? null);
  // Jobs can read the options. An erased token leaves blanks.
  opts.delete('enrol_token');
  const enrol_token = settings.enrol_token?.trim() || undefined;
  return { dir, settings: { ...settings, saltenv, enrol_token }, opts, paths: dataPaths('minion', settings.root_dir) };
}

export function namesMaster({ settings }: MinionConfig): boolean {
  return Boolean(settings.master?.length || settings.broker_url?.length);
}

/** Holds the device's key, and the name that its master bound to it. */
export function identityFile({ paths }: MinionConfig): string {
  return join(paths.data, 'identity.json');
}

/** For a config that does not load. A `root_dir` counts if it stands on one line of the main file. */
export function dataDirDespiteFaults(dir: string): string {
  const [, rootDir] = /^root_dir: *["']?([^"'\s]+)/m.exec(readIfExists(join(dir, 'minion'))?.toString() ?? '') ?? [];
  return dataPaths('minion', rootDir && resolve(dir, rootDir)).data;
}
