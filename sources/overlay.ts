// Combining stored trees.
import type { ObjectFolder } from '../states/files/objects.ts';
import { readObject } from '../states/files/snapshot.ts';
import {
  type Entry,
  type Environment,
  folderEntry,
  type ObjectRef,
  parseFolder,
  writeFolder,
} from '../states/files/tree.ts';
import { remembered } from './cache.ts';

/** Makes one environment of all trees that share a name. The first tree that holds a file wins. */
export function overlayEnvironments(objects: ObjectFolder, trees: readonly Environment[]): Environment[] {
  const merged = new Map<string, ObjectRef>();

  function overlay(upper: ObjectRef, lower: ObjectRef): ObjectRef {
    if (upper.hash === lower.hash) return { hash: upper.hash, size: upper.size };
    return remembered(merged, upper.hash + lower.hash, () => {
      const entries = new Map<string, Entry>();
      for (const entry of [upper, lower].flatMap(({ hash }) => parseFolder(readObject(objects, hash)))) {
        const above = entries.get(entry.name);
        if (!above) entries.set(entry.name, entry);
        else if (above.kind === 'folder' && entry.kind === 'folder') {
          entries.set(entry.name, folderEntry(entry.name, overlay(above, entry)));
        }
      }
      return writeFolder(objects, entries.values());
    });
  }

  const environments = new Map<string, Environment>();
  for (const tree of trees) {
    const above = environments.get(tree.name);
    environments.set(tree.name, above ? { ...tree, ...above, ...overlay(above, tree) } : tree);
  }
  return [...environments.values()];
}

/** A tree that holds `tree` at a path. */
export function mountTree(objects: ObjectFolder, tree: ObjectRef, mountpoint: string): ObjectRef {
  const names = mountpoint.split('/').filter(Boolean);
  return names.reduceRight((inner, name) => writeFolder(objects, [folderEntry(name, inner)]), tree);
}
