import type { Module } from '../../declare.ts';
import { groups } from './accounts/group.ts';
import { accountInfo } from './accounts/info.ts';
import { users } from './accounts/user.ts';
import { aliases } from './aliases.ts';
import { cron } from './cron/index.ts';
import { environ } from './environ.ts';
import { gitConfig } from './git/config.ts';
import { git } from './git/index.ts';
import { hosts } from './hosts.ts';
import { ini } from './ini/index.ts';
import { iptables } from './iptables/index.ts';
import { kmod } from './kmod.ts';
import { minionName } from './minion-name.ts';
import { mounts } from './mount/index.ts';
import { addresses } from './network/addresses.ts';
import { dns } from './network/dns.ts';
import { hostnames } from './network/hostname.ts';
import { wifi } from './network/wifi.ts';
import { raspi } from './raspi/index.ts';
import { reboot } from './reboot.ts';
import { regional } from './regional.ts';
import { scheduleFunctions } from './schedule/functions.ts';
import { scheduleStates } from './schedule/states.ts';
import { authorizedKeys } from './ssh/authorized-keys.ts';
import { knownHosts } from './ssh/known-hosts.ts';
import { status } from './status.ts';
import { sysctl } from './sysctl.ts';

export const systemModules: readonly Module[] = [
  accountInfo,
  addresses,
  aliases,
  authorizedKeys,
  cron,
  dns,
  environ,
  git,
  gitConfig,
  groups,
  hostnames,
  hosts,
  ini,
  iptables,
  kmod,
  knownHosts,
  minionName,
  mounts,
  raspi,
  reboot,
  regional,
  { states: scheduleStates, functions: scheduleFunctions },
  status,
  sysctl,
  users,
  wifi,
];
