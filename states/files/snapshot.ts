// Reading a snapshot: as a file server, and as the objects that it needs.
import { InputUnavailable, PinchError } from '../errors.ts';
import type { FileInfo, FileServer, Listing } from './file-server.ts';
import type { ObjectFolder } from './objects.ts';
import { childPath, treePath } from './paths.ts';
import {
  type Entry,
  type Environment,
  type FileEntry,
  folderEntry,
  type ObjectRef,
  parseFolder,
  parseRoot,
} from './tree.ts';

/** Brings objects into the folder. The size of a root is not known beforehand, and is given as 0. */
export type FetchMissing = (wanted: ObjectRef[]) => void;

/** Nothing is read until it is asked for. */
export function snapshotFiles(objects: ObjectFolder, root: string, fetchMissing?: FetchMissing): FileServer {
  return new SnapshotFiles(objects, root, fetchMissing);
}

function unavailable(hash: string): InputUnavailable {
  return new InputUnavailable(`a part of the published files is missing (object ${hash.slice(0, 12)})`);
}

export function readObject(objects: ObjectFolder, hash: string): Buffer {
  const content = objects.read(hash);
  if (!content) throw unavailable(hash);
  return content;
}

interface Placed {
  readonly path: string;
  readonly entry: Entry;
}

class SnapshotFiles implements FileServer {
  private trees: Map<string, Environment> | undefined;
  private readonly folders = new Map<string, Map<string, Entry>>();

  constructor(
    private readonly objects: ObjectFolder,
    private readonly root: string,
    private readonly fetchMissing: FetchMissing | undefined,
  ) {}

  environments(): readonly string[] {
    return [...this.treesByName().keys()];
  }

  commit(saltenv: string): string | undefined {
    return this.treesByName().get(saltenv)?.commit;
  }

  list(saltenv: string, folder = ''): Listing {
    const path = treePath(folder) ?? folder;
    const entry = this.find(saltenv, folder);
    const files: string[] = [];
    const folders: string[] = [];
    const links = new Map<string, string>();
    for (const each of entry ? this.below([{ path, entry }]) : []) {
      if (each.entry.kind === 'folder') folders.push(each.path);
      else if (each.entry.kind === 'file' || each.entry.withheld) files.push(each.path);
      if (each.entry.link !== undefined) links.set(each.path, each.entry.link);
    }
    return { files: files.sort(), folders: folders.sort(), links };
  }

  stat(saltenv: string, path: string): FileInfo | undefined {
    const entry = this.find(saltenv, path);
    if (entry?.kind === 'link' && entry.withheld) return { size: 0, mode: 0o644, link: entry.link };
    if (entry?.kind !== 'file') return undefined;
    const { size, mode, link } = entry;
    return link === undefined ? { size, mode } : { size, mode, link };
  }

  hash(saltenv: string, path: string): string | undefined {
    return this.file(saltenv, path)?.hash;
  }

  read(saltenv: string, path: string): Buffer | undefined {
    const entry = this.file(saltenv, path);
    return entry && this.content(entry);
  }

  localPath(saltenv: string, path: string): string | undefined {
    const entry = this.file(saltenv, path);
    if (!entry) return undefined;
    this.bring([entry]);
    return this.objects.path(entry.hash);
  }

  prefetch(paths: readonly { readonly saltenv: string; readonly path: string }[]): void {
    const named = paths.flatMap(({ saltenv, path }) => {
      const entry = this.find(saltenv, path);
      return entry ? [{ path, entry }] : [];
    });
    this.bring([...named, ...this.below(named)].flatMap(({ entry }) => (entry.kind === 'file' ? [entry] : [])));
  }

  private treesByName(): Map<string, Environment> {
    this.trees ??= new Map(parseRoot(this.content({ hash: this.root, size: 0 })).map((tree) => [tree.name, tree]));
    return this.trees;
  }

  private file(saltenv: string, path: string): FileEntry | undefined {
    const entry = this.find(saltenv, path);
    if (entry?.kind === 'link' && entry.withheld) {
      throw new PinchError(
        `${path} is a link to ${entry.link}, which is outside the published files ` +
          "(a link in a file root may lead into a folder that 'fileserver_link_targets' names)",
      );
    }
    return entry?.kind === 'file' ? entry : undefined;
  }

  private find(saltenv: string, path: string): Entry | undefined {
    const tree = this.treesByName().get(saltenv);
    const clean = treePath(path);
    if (!tree || clean === undefined) return undefined;
    let entry: Entry | undefined = folderEntry('', tree);
    for (const name of clean === '' ? [] : clean.split('/')) {
      entry = entry?.kind === 'folder' ? this.folder(entry).get(name) : undefined;
    }
    return entry;
  }

  /** Goes down level by level, so that the missing folders of a level are fetched together. */
  private below(start: readonly Placed[]): Placed[] {
    const levels: Placed[][] = [];
    for (let level = start; level.length > 0; level = levels.at(-1) ?? []) {
      const parents = level.flatMap(({ path, entry }) => (entry.kind === 'folder' ? [{ path, entry }] : []));
      if (this.fetchMissing)
        this.bring(parents.map(({ entry }) => entry).filter(({ hash }) => !this.folders.has(hash)));
      levels.push(
        parents.flatMap(({ path, entry }) =>
          Array.from(this.folder(entry).values(), (child) => ({ path: childPath(path, child.name), entry: child })),
        ),
      );
    }
    return levels.flat();
  }

  private folder(ref: ObjectRef): Map<string, Entry> {
    let entries = this.folders.get(ref.hash);
    if (!entries) {
      entries = new Map(parseFolder(this.content(ref)).map((entry) => [entry.name, entry]));
      this.folders.set(ref.hash, entries);
    }
    return entries;
  }

  private content(ref: ObjectRef): Buffer {
    const present = this.objects.read(ref.hash);
    if (present) return present;
    this.bring([ref]);
    return readObject(this.objects, ref.hash);
  }

  private bring(refs: readonly ObjectRef[]): void {
    const missing = new Map<string, ObjectRef>();
    for (const { hash, size } of refs) if (!this.objects.has(hash)) missing.set(hash, { hash, size });
    if (missing.size > 0) this.fetchMissing?.([...missing.values()]);
    for (const hash of missing.keys()) if (!this.objects.has(hash)) throw unavailable(hash);
  }
}

/**
 * What `root` needs and `except` does not, each folder after its content and the root last.
 * An `except` that is no longer whole spares only what is left of it.
 */
export function objectsOf(objects: ObjectFolder, root: string, except?: string): ObjectRef[] {
  const listed = new Set<string>();
  // Kept apart, because a file can have the very bytes of a folder object.
  const walked = new Set<string>();

  function collect(start: string, read: (hash: string) => Buffer | undefined): ObjectRef[] {
    const found: ObjectRef[] = [];
    const add = ({ hash, size }: ObjectRef): void => {
      if (!listed.has(hash)) found.push({ hash, size });
      listed.add(hash);
    };
    const walk = (folder: ObjectRef): void => {
      const content = walked.has(folder.hash) ? undefined : read(folder.hash);
      if (!content) return;
      walked.add(folder.hash);
      for (const entry of parseFolder(content)) {
        if (entry.kind === 'folder') walk(entry);
        else if (entry.kind === 'file') add(entry);
      }
      add(folder);
    };
    const content = read(start);
    if (content) {
      parseRoot(content).forEach(walk);
      add({ hash: start, size: content.length });
    }
    return found;
  }

  if (except !== undefined) collect(except, (hash) => objects.read(hash));
  return collect(root, (hash) => readObject(objects, hash));
}
