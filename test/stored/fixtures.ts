// A fixture is a master's backup and a minion's files, as one version of Pinch wrote them.
import { readdirSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';

export const FIXTURES = resolve('test/fixtures/stored');
export const BACKUP = 'backup.tar.gz';
/** What is kept of the minion, below its folder. */
export const MINION = { data: 'var/lib/pinch/minion', cache: 'var/cache/pinch/minion', schedule: 'schedule' };
export const OWNER = `"uid":${process.getuid()},"gid":${process.getgid()}`;

export function filesIn(folder: string): string[] {
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  return paths.filter((path) => statSync(join(folder, path)).isFile()).sort();
}
