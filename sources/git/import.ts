// Storing folders of git commits as trees, with no work for what is stored already.
import { join } from 'node:path';
import { PinchError } from '../../states/errors.ts';
import { sha256 } from '../../states/files/hash.ts';
import type { ObjectFolder } from '../../states/files/objects.ts';
import { childPath, isWithin } from '../../states/files/paths.ts';
import { type Entry, type Environment, folderEntry, type ObjectRef, writeFolder } from '../../states/files/tree.ts';
import { readCache, remembered, writeCache } from '../cache.ts';
import { mountTree } from '../overlay.ts';
import { exposure, type Secret } from '../secrecy.ts';
import type { Placement } from './remotes.ts';
import type { Repository } from './repository.ts';
import { type Found, GitTrees } from './trees.ts';

const BATCH_BYTES = 16 * 2 ** 20;
/** Links to folders that hold more such links multiply a tree. */
const MOST_FOLDER_LINKS = 10_000;

export interface Checkout extends Placement {
  /** The name of the tree that it becomes. */
  readonly name: string;
  readonly ref: string;
  readonly revision: string;
  /** Paths of the repository that must not get into the tree. */
  readonly secrets: readonly Secret[];
}

interface Cache {
  readonly request: string;
  readonly trees: readonly Environment[];
  readonly folders: readonly string[];
  readonly blobs: readonly [string, ObjectRef][];
}

/** A checkout whose root does not exist in its commit is empty. `purpose` tells the uses of one remote apart. */
export function importCheckouts(
  repository: Repository,
  checkouts: readonly Checkout[],
  objects: ObjectFolder,
  purpose: string,
): Environment[] {
  const cacheFile = join(`${repository.dir}.imports`, `${purpose}.json`);
  const cache = readCache<Cache>(cacheFile);
  const request = sha256(JSON.stringify(checkouts));
  const present = new Set(objects.hashes());
  const known = (cache?.blobs ?? []).filter(([, { hash }]) => present.has(hash));
  const isWhole = known.length === cache?.blobs.length && cache.folders.every((hash) => present.has(hash));
  const imported =
    isWhole && cache.request === request
      ? cache
      : { request, ...convert(repository, checkouts, objects, new Map(known)) };
  if (imported !== cache) {
    objects.sync();
    writeCache(cacheFile, imported);
  }
  return imported.trees.map((tree, index) => ({
    ...tree,
    ...mountTree(objects, tree, checkouts[index]?.mountpoint ?? ''),
  }));
}

/** A folder whose files are still named by their git IDs. */
type Draft = (
  | { readonly name: string; readonly folder: Draft; readonly link?: string }
  | { readonly name: string; readonly blob: string; readonly mode: number; readonly link?: string }
  | { readonly name: string; readonly link: string }
)[];

function convert(
  repository: Repository,
  checkouts: readonly Checkout[],
  objects: ObjectFolder,
  known: ReadonlyMap<string, ObjectRef>,
): Omit<Cache, 'request'> {
  repository.fetch();
  const described = repository.describe(
    checkouts.flatMap(({ revision }) => [`${revision}^{commit}`, `${revision}^{tree}`]),
  );
  const tops = checkouts.map((checkout, index) => {
    const [commit, top] = [described[2 * index]?.id, described[2 * index + 1]?.id];
    // A tag may name something that is no commit; then it serves no files.
    if (top === undefined && !repository.describe([checkout.revision])[0]) {
      throw new PinchError(`git remote ${repository.remote.label} has no branch, tag or commit '${checkout.ref}'`);
    }
    return { checkout, commit, top };
  });
  const drafter = new Drafter(
    new GitTrees(
      repository,
      tops.flatMap(({ top }) => top ?? []),
    ),
    repository.remote.label,
  );
  const drafts = tops.map(({ checkout, commit, top }) => ({
    checkout,
    commit,
    draft: top ? drafter.draft(top, checkout) : [],
  }));
  const blobs = storeBlobs(repository, objects, drafter.blobs, known);

  const written = new Map<Draft, ObjectRef>();
  function write(draft: Draft): ObjectRef {
    const entries = (): Entry[] =>
      draft.map((item): Entry => {
        if ('folder' in item) return folderEntry(item.name, write(item.folder), item.link);
        if (!('blob' in item)) return { kind: 'link', ...item };
        const blob = blobs.get(item.blob);
        if (!blob) throw repository.damaged(item.blob);
        return { kind: 'file', name: item.name, hash: blob.hash, size: blob.size, mode: item.mode, link: item.link };
      });
    return remembered(written, draft, () => writeFolder(objects, entries()));
  }
  const trees = drafts.map(({ checkout: { name, ref }, commit, draft }) => ({ name, ...write(draft), commit, ref }));
  return { trees, folders: Array.from(written.values(), ({ hash }) => hash), blobs: [...blobs] };
}

class Drafter {
  readonly blobs = new Set<string>();
  /** Folders without links are the same wherever they are met. */
  private readonly plain = new Map<string, Draft>();

  constructor(
    private readonly trees: GitTrees,
    private readonly label: string,
  ) {}

  draft(top: string, checkout: Checkout): Draft {
    const { trees, plain, blobs } = this;
    const where = `'${checkout.ref}' of the git remote ${this.label}`;
    const root = trees.find(top, checkout.root);
    if (root?.entry.kind !== 'folder') return [];
    const secrets = checkout.secrets.flatMap(({ path, what }) => {
      const found = trees.find(top, path);
      return found ? [{ path: found.path, what }] : [];
    });
    const beneath = secrets.find(({ path }) => isWithin(path, root.path));
    if (beneath) throw exposure(beneath.what, `is among the state files of ${where}`);
    let [links, folderLinks] = [0, 0];

    const follow = (path: string): Found | undefined => {
      links += 1;
      const target = trees.find(top, path);
      if (!target || isWithin(target.path, root.path)) return target;
      const secret = secrets.find((each) => isWithin(target.path, each.path) || isWithin(each.path, target.path));
      if (secret) throw exposure(secret.what, `is reached by the link ${path} in ${where}`);
      return target;
    };

    const walk = ({ entry: { id }, path }: Found, above: readonly string[]): Draft => {
      const shared = plain.get(id);
      if (shared) return shared;
      const linksBefore = links;
      const draft: Draft = [];
      for (const [name, entry] of trees.entries(id)) {
        const link = entry.kind === 'link' ? trees.linkTarget(entry.id) : undefined;
        const found = link === undefined ? { entry, path: childPath(path, name) } : follow(childPath(path, name));
        const leadsBack = link !== undefined && found && above.some((each) => isWithin(each, found.path));
        if (!found || leadsBack) draft.push({ name, link: link ?? '' });
        else if (found.entry.kind === 'file') {
          blobs.add(found.entry.id);
          draft.push({ name, blob: found.entry.id, mode: found.entry.executable ? 0o755 : 0o644, link });
        } else if (found.entry.kind === 'folder') {
          if (link !== undefined && ++folderLinks > MOST_FOLDER_LINKS) {
            throw new PinchError(`${where} has more than ${MOST_FOLDER_LINKS} links to folders`);
          }
          draft.push({ name, folder: walk(found, [...above, found.path]), link });
        }
      }
      if (links === linksBefore) plain.set(id, draft);
      return draft;
    };
    return walk(root, [root.path]);
  }
}

function storeBlobs(
  repository: Repository,
  objects: ObjectFolder,
  ids: ReadonlySet<string>,
  known: ReadonlyMap<string, ObjectRef>,
): Map<string, ObjectRef> {
  const stored = new Map([...known].filter(([id]) => ids.has(id)));
  let batch: string[] = [];
  let batchBytes = 0;
  const flush = (): void => {
    for (const [id, content] of repository.read(batch))
      stored.set(id, { hash: objects.write(content), size: content.length });
    [batch, batchBytes] = [[], 0];
  };
  for (const { id, size } of repository
    .describe([...ids].filter((each) => !stored.has(each)))
    .flatMap((each) => each ?? [])) {
    if (size > BATCH_BYTES) {
      stored.set(id, { hash: objects.receive((descriptor) => void repository.copyBlob(id, descriptor)), size });
      continue;
    }
    batch.push(id);
    batchBytes += size;
    if (batchBytes > BATCH_BYTES) flush();
  }
  flush();
  return stored;
}
