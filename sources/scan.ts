// Storing folders as trees, without reading the files that have not changed.
import { lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, type Stats, writeFileSync } from 'node:fs';
import { codeOf, PinchError } from '../states/errors.ts';
import { type Hidden, statTarget } from '../states/files/folders.ts';
import { sha256OfFile } from '../states/files/hash.ts';
import type { ObjectFolder } from '../states/files/objects.ts';
import { childPath, isGitFolder } from '../states/files/paths.ts';
import { type Entry, type Environment, folderEntry, type ObjectRef, writeFolder } from '../states/files/tree.ts';
import { readCache, remembered, writeCache } from './cache.ts';
import type { Roots } from './roots.ts';

const STREAM_FROM_BYTES = 4 * 2 ** 20;
/** A file that changed this recently could change again and keep its timestamps. FAT's tick is 2 seconds. */
const SETTLED_AFTER_MS = 2500;

export interface ScanRules {
  readonly hidden?: Hidden;
  /** Says whether the real target of a link is stored. If not, only the link is. */
  follows(link: string, target: string, stats: Stats): boolean;
}

interface KnownFile extends ObjectRef {
  readonly signature: string;
}

export class FolderScanner {
  private readonly settledBefore = Date.now() - SETTLED_AFTER_MS;
  private readonly known: Map<string, KnownFile>;
  private readonly seen = new Map<string, KnownFile>();
  private readonly present: Set<string>;
  private learned = false;

  constructor(
    private readonly objects: ObjectFolder,
    private readonly cacheFile: string,
    private readonly rules: ScanRules,
  ) {
    this.known = new Map(readCache<[string, KnownFile][]>(cacheFile));
    this.present = new Set(objects.hashes());
  }

  /** One tree for each folder of each environment. A folder that does not exist is empty. */
  scan(roots: Roots): Environment[] {
    const scanned = new Map<string, ObjectRef>();
    const trees = [...roots].flatMap(([name, folders]) => {
      const existing = folders.filter((folder) => statTarget(folder)?.isDirectory());
      if (existing.length === 0) return [{ name, ...writeFolder(this.objects, []) }];
      return existing.map((root) => ({ name, ...remembered(scanned, root, () => this.root(root)) }));
    });
    if (this.learned || this.seen.size !== this.known.size) {
      // The cache must never vouch for an object that a power cut could still empty.
      this.objects.sync();
      writeCache(this.cacheFile, [...this.seen]);
    }
    return trees;
  }

  private root(root: string): ObjectRef {
    try {
      return this.folder(root, '', [realpathSync(root)]);
    } catch (error) {
      const { path } = error as NodeJS.ErrnoException;
      throw path?.startsWith(root) ? new PinchError(`cannot read ${path} (${codeOf(error)})`) : error;
    }
  }

  /** `above` holds the real paths of this folder, last, and of those on the way to it. */
  private folder(folder: string, path: string, above: readonly string[]): ObjectRef {
    const entries = readdirSync(folder).flatMap((name) => {
      const [file, inner] = [`${folder}/${name}`, childPath(path, name)];
      return isGitFolder(name) || this.rules.hidden?.(inner, file) ? [] : (this.entry(name, file, inner, above) ?? []);
    });
    return writeFolder(this.objects, entries);
  }

  private entry(name: string, file: string, path: string, above: readonly string[]): Entry | undefined {
    const own = lstatSync(file, { throwIfNoEntry: false });
    const link = own?.isSymbolicLink() ? readlinkSync(file) : undefined;
    const stats = link === undefined ? own : statTarget(file);
    const real = link !== undefined && stats ? realpathSync(file) : `${above.at(-1)}/${name}`;
    if (link !== undefined) {
      if (!stats || above.includes(real)) return { kind: 'link', name, link };
      if (!this.rules.follows(file, real, stats)) return { kind: 'link', name, link, withheld: true };
    } else if (above.includes(real)) return undefined;
    if (stats?.isDirectory()) return folderEntry(name, this.folder(file, path, [...above, real]), link);
    if (!stats?.isFile()) return undefined;
    const { hash, size } = this.file(file, stats);
    return { kind: 'file', name, hash, size, mode: stats.mode & 0o7777, link };
  }

  private file(file: string, stats: Stats): ObjectRef {
    const signature = `${stats.dev} ${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
    const known = this.known.get(file);
    if (known?.signature === signature && this.present.has(known.hash)) {
      this.seen.set(file, known);
      return known;
    }
    const stored = this.store(file, stats.size);
    if (stats.ctimeMs < this.settledBefore) {
      this.seen.set(file, { ...stored, signature });
      this.learned = true;
    }
    return stored;
  }

  private store(file: string, expectedSize: number): ObjectRef {
    if (expectedSize < STREAM_FROM_BYTES) {
      const content = readFileSync(file);
      return { hash: this.objects.write(content), size: content.length };
    }
    let size = 0;
    const hash = this.objects.receive((descriptor) =>
      sha256OfFile(file, (chunk) => {
        writeFileSync(descriptor, chunk);
        size += chunk.length;
      }),
    );
    return { hash, size };
  }
}
