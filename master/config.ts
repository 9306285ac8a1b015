import { sourceSettings } from '../sources/settings.ts';
import { brokerSettings } from '../states/config/broker.ts';
import { loadConfig } from '../states/config/load.ts';
import { logLevel } from '../states/config/log-level.ts';
import { type DataPaths, dataPaths } from '../states/config/paths.ts';
import {
  type ArgsOf,
  defaulted,
  flag,
  integer,
  listOf,
  number,
  optional,
  port,
  seconds,
  text,
} from '../states/params.ts';
import { stateSettings } from '../states/settings.ts';
import type { Dict } from '../states/values/value.ts';
import { dashboardSettings } from './dashboard/settings.ts';
import { mirrorSettings } from './mirror/settings.ts';

const SYSTEM_AND_BOARD_GRAINS = [
  ...['os', 'os_family', 'osarch', 'oscodename', 'osfinger', 'osfullname', 'osmajorrelease', 'osrelease*', 'lsb_*'],
  ...['kernel', 'kernelrelease', 'kernelversion', 'init', 'systemd', 'virtual', 'saltversion*', 'pinchversion'],
  ...['cpuarch', 'cpu_model', 'num_cpus', 'mem_total', 'manufacturer', 'productname', 'raspberry_pi'],
];

export const masterSettings = {
  ...stateSettings,
  ...sourceSettings,
  ...brokerSettings,
  root_dir: optional(text, 'The folder below which all data goes.'),
  interface: defaulted(text, '0.0.0.0', 'The address to listen on. `::` is every IPv4 and IPv6 address.'),
  port: defaulted(port, 8883, 'The port for devices and MQTT tools. 0 picks a free one.'),
  websocket_port: optional(port, 'A port that serves the same over WebSocket, such as 443.'),
  public_names: defaulted(
    listOf(text),
    [],
    'Names and addresses by which others reach the master, for its certificate. Generated configs use the first.',
  ),
  max_connections: defaulted(integer, 50_000, 'How many connections the broker holds at once.'),
  max_connections_per_address: defaulted(integer, 20_000, 'How many of them may come from one IP address.'),
  auto_accept: defaulted(flag, false, 'Accept every new key, with the name and grains that it brings.'),
  max_pending_keys: defaulted(integer, 20_000, 'How many keys may wait for acceptance.'),
  trusted_grains: defaulted(
    listOf(text),
    SYSTEM_AND_BOARD_GRAINS,
    'Globs for the grains that pillar may read without approval.',
  ),
  name_url: optional(text, 'A URL with `{serial}` that answers with the name of a new device, before its first run.'),
  grains_url: optional(text, 'A URL with `{id}` or `{serial}` that answers with approved grains for a device.'),
  grains_timeout: defaulted(seconds, 10, 'How long `grains_url` may take.'),
  rollout_silence: defaulted(seconds, 60, 'How long a device may be silent after a staged change before it fails.'),
  rollout_patience: defaulted(seconds, '1d', 'How long a device that postpones its run holds up the full release.'),
  keep_jobs_seconds: defaulted(seconds, '30d', 'How long a job is kept after its last result. 0 sets no limit.'),
  keep_jobs_megabytes: defaulted(number, 1024, 'How much job history is kept. The oldest goes first. 0 sets no limit.'),
  keep_publications: defaulted(
    integer,
    10,
    "How many of each device's publications are kept for rollback. At least 2.",
  ),
  ...mirrorSettings,
  ...dashboardSettings,
  log_level: optional(logLevel, 'How much is logged.'),
};

export type MasterSettings = ArgsOf<typeof masterSettings>;

export interface MasterConfig {
  readonly settings: MasterSettings;
  readonly opts: Dict;
  readonly paths: DataPaths;
}

export function loadMasterConfig(dir: string, warn: (message: string) => void): MasterConfig {
  const { settings, opts } = loadConfig(dir, 'master', masterSettings, warn);
  return { settings, opts, paths: dataPaths('master', settings.root_dir) };
}
