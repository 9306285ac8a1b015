// The stored form of a snapshot: a root that names the environments, and one object for each folder.
import { PinchError } from '../errors.ts';
import type { ObjectFolder } from './objects.ts';

/** The root's version covers the folders below it. */
const VERSION = 1;

export interface ObjectRef {
  readonly hash: string;
  readonly size: number;
}

export interface FileEntry extends ObjectRef {
  readonly kind: 'file';
  readonly name: string;
  readonly mode: number;
  readonly link?: string;
}

export interface FolderEntry extends ObjectRef {
  readonly kind: 'folder';
  readonly name: string;
  readonly link?: string;
}

/** A symbolic link whose target is not part of the snapshot. */
export interface LinkEntry {
  readonly kind: 'link';
  readonly name: string;
  readonly link: string;
  /** It leads to a file that may not be published. Otherwise it leads nowhere, or back to a folder above it. */
  readonly withheld?: true;
}

export type Entry = FileEntry | FolderEntry | LinkEntry;

/** A named tree. */
export interface Environment extends ObjectRef {
  readonly name: string;
  readonly commit?: string;
  /** The branch or tag that it comes from. */
  readonly ref?: string;
}

function writeJson(objects: ObjectFolder, data: unknown): ObjectRef {
  const content = Buffer.from(JSON.stringify(data));
  return { hash: objects.write(content), size: content.length };
}

export function writeFolder(objects: ObjectFolder, entries: Iterable<Entry>): ObjectRef {
  return writeJson(
    objects,
    [...entries].sort((a, b) => (a.name < b.name ? -1 : 1)),
  );
}

export function folderEntry(name: string, { hash, size }: ObjectRef, link?: string): FolderEntry {
  return { kind: 'folder', name, hash, size, link };
}

export function parseFolder(content: Buffer): Entry[] {
  return JSON.parse(content.toString());
}

export function writeRoot(objects: ObjectFolder, environments: readonly Environment[]): string {
  return writeJson(objects, { version: VERSION, environments }).hash;
}

export function parseRoot(content: Buffer): Environment[] {
  const { version, environments } = JSON.parse(content.toString());
  if (version !== VERSION) {
    throw new PinchError(`the snapshot has format ${version}, and this version of Pinch reads format ${VERSION}`);
  }
  return environments;
}
