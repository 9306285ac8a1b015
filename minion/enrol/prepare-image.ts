import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { isAnswering } from '../../states/config/socket.ts';
import { PinchError } from '../../states/errors.ts';
import { setHostname } from '../../states/system/hostname.ts';
import type { MinionConfig } from '../config.ts';

/** Wipes the key, the name, the journal and all pillar. Returns what the operator should know. */
export async function prepareImage({ paths, settings }: MinionConfig): Promise<string[]> {
  if (await isAnswering(paths.socket)) {
    throw new PinchError("the minion is running, and would go on as before: 'systemctl stop pinch-minion' first");
  }
  // The folders themselves may be mount points.
  for (const folder of [paths.data, paths.cache].filter((each) => existsSync(each))) {
    for (const name of readdirSync(folder)) rmSync(join(folder, name), { recursive: true });
  }
  // Otherwise every copy would ask for this device's name.
  if (settings.manage_hostname) setHostname('raspberrypi', settings.system_root);
  return [
    'The key, the name, the journal and the cached pillar are wiped. At its next start the minion enrols as a new device.',
    ...(settings.id ? [`The config has 'id: ${settings.id}', so every copy will ask for that name.`] : []),
    'Files that states have written are still there, with any secrets in them.',
  ];
}
