// pinch.conf on the boot partition, which any laptop can write, and the token that it may hold.
import { closeSync, existsSync, fsyncSync, mkdirSync, openSync, readdirSync, readFileSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readYamlMapping } from '../../states/config/load.ts';
import { PinchError } from '../../states/errors.ts';
import { dumpYaml } from '../../states/formats/yaml-dump.ts';
import { readIfExists, writeAtomically } from '../../states/system/atomic.ts';
import type { Dict } from '../../states/values/value.ts';
import { configFrom, type MinionConfig } from '../config.ts';
import { pinnedFingerprint } from '../identity.ts';
import { routesOf } from '../link/routes.ts';

const FOLDERS = ['boot/firmware', 'boot'];
/** Notepad adds its own ending. */
const NAME = /^pinch\.conf(?:\.txt)?$/i;
const COPY = 'minion.d/00-boot.conf';
const COPY_HEADING = '# Copied from pinch.conf on the boot partition whenever the minion starts.\n';

export function findBootFile({ settings }: MinionConfig): string | undefined {
  const folders = FOLDERS.map((folder) => join(settings.system_root, folder));
  return folders.flatMap((folder) => filesIn(folder, NAME))[0];
}

/** Throws unless the file alone is enough to reach a master. */
export function readBootFile(file: string, dir: string): { given: Dict; config: MinionConfig } {
  const given = readYamlMapping(file);
  try {
    const config = configFrom(dir, new Map(given));
    routesOf(config);
    pinnedFingerprint(config);
    return { given, config };
  } catch (error) {
    throw error instanceof PinchError ? new PinchError(error.reason, { file }) : error;
  }
}

/** Copies the file's settings into the config folder, so that the device does not depend on it, and returns its token. */
export function takeBootFile(file: string, dir: string): string | undefined {
  const { given, config } = readBootFile(file, dir);
  given.delete('enrol_token');
  const [copy, text] = [join(dir, COPY), COPY_HEADING + dumpYaml(given, { flow: false, sortKeys: false })];
  if (readIfExists(copy)?.toString() !== text) {
    mkdirSync(dirname(copy), { recursive: true });
    writeAtomically(copy, text, { mode: 0o600 });
  }
  return config.settings.enrol_token;
}

/** Writes blanks over it where it stands: a new file would leave it readable in the partition's free space. */
export function eraseToken(config: MinionConfig, token: string): void {
  const { dir } = config;
  for (const file of [
    findBootFile(config),
    ...filesIn(dir, /^minion$/),
    ...filesIn(join(dir, 'minion.d'), /\.conf$/),
  ]) {
    const content = file && readFileSync(file, 'latin1');
    if (!file || !content?.includes(token)) continue;
    const fd = openSync(file, 'r+');
    try {
      writeSync(fd, content.replaceAll(token, ' '.repeat(token.length)), 0, 'latin1');
      fsyncSync(fd);
    } finally {
      closeSync(fd);
    }
  }
}

function filesIn(folder: string, pattern: RegExp): string[] {
  const names = existsSync(folder) ? readdirSync(folder).sort() : [];
  return names.filter((name) => pattern.test(name)).map((name) => join(folder, name));
}
