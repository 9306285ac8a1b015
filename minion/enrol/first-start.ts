// The minion's config, from its folder and the boot partition.
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../states/errors.ts';
import { loadMinionConfig, type MinionConfig, namesMaster } from '../config.ts';
import { findBootFile, takeBootFile } from './boot-file.ts';

const POLL_MS = 3000;
const WAITING = "there is no master to connect to yet: waiting for pinch.conf on the boot partition, or for 'master'";

/** With `wait`, a device that has no master yet says so once and waits, where it would otherwise fail to start. */
export async function loadDeviceConfig(
  dir: string,
  wait: boolean,
  warn: (message: string) => void,
): Promise<MinionConfig> {
  const said = new Set<string>();
  const warnOnce = (message: string): void => {
    if (!said.has(message)) warn(message);
    said.add(message);
  };
  for (;;) {
    const config = withBootFile(dir, warnOnce);
    if (namesMaster(config) || !wait) return config;
    warnOnce(WAITING);
    await sleep(POLL_MS);
  }
}

/** A file that was spoilt on a laptop must not cut off a device that has a working copy. */
function withBootFile(dir: string, warn: (message: string) => void): MinionConfig {
  const before = loadMinionConfig(dir, warn);
  try {
    const file = findBootFile(before);
    if (!file) return before;
    const token = takeBootFile(file, dir);
    const config = loadMinionConfig(dir, warn);
    return { ...config, settings: { ...config.settings, enrol_token: token ?? config.settings.enrol_token } };
  } catch (error) {
    warn(messageOf(error));
    return before;
  }
}
