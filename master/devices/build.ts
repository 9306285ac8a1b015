// The minion's bundles that lie beside the master's own, for `minion.upgrade`.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { version } from '../../package.json';
import { MINION_BUNDLE, signBuild, WORKER_BUNDLE } from '../../protocol/build.ts';
import { ObjectFolder } from '../../states/files/objects.ts';
import { attempt } from '../../states/system/paths.ts';
import type { Master } from '../master.ts';
import { objectFolders } from '../sources/folders.ts';

/** Puts them among the objects that devices may fetch, and returns their signed description. */
export function offerBuild({ config, identity }: Pick<Master, 'config' | 'identity'>): string {
  const objects = new ObjectFolder(objectFolders(config.paths).states);
  const files = readBuild().map(({ name, content }) => ({ name, hash: objects.write(content), size: content.length }));
  return signBuild(identity.current, { version, files });
}

export function readBuild(): { name: string; content: Buffer }[] {
  return [MINION_BUNDLE, WORKER_BUNDLE].map((name) => {
    const path = join(__dirname, name);
    return { name, content: attempt('read', path, () => readFileSync(path)) };
  });
}
