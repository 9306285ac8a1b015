// A backup is a gzipped tar of the master's data folder, with a manifest that gives each file's hash.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { PinchError } from '../../states/errors.ts';
import { sha256OfFile } from '../../states/files/hash.ts';
import { run, runOrFail } from '../../states/system/command.ts';
import { NewerFormat, readRecord, writeRecord } from '../../states/system/record.ts';
import { KEYS_FILE, STORE_FILE } from '../data-files.ts';
import { MIGRATIONS } from '../store/schema.ts';

const MANIFEST = 'backup.json';

const Manifest = v.object({ created: v.string(), storeFormat: v.number(), files: v.record(v.string(), v.string()) });
export type Manifest = v.InferOutput<typeof Manifest>;

/** The regular files below a folder, by their paths within it. */
export function filesBelow(dir: string, skip: (name: string) => boolean = () => false): string[] {
  return readdirSync(dir, { withFileTypes: true }).flatMap((entry) => {
    if (skip(entry.name)) return [];
    if (entry.isDirectory()) return filesBelow(join(dir, entry.name), skip).map((path) => join(entry.name, path));
    return entry.isFile() ? [entry.name] : [];
  });
}

export function packFolder(dir: string, storeFormat: number, file: string): Manifest {
  const files = Object.fromEntries(filesBelow(dir).map((path) => [path, sha256OfFile(join(dir, path))]));
  const manifest = { created: new Date().toISOString(), storeFormat, files };
  writeRecord(join(dir, MANIFEST), manifest);
  runOrFail(['tar', '--create', '--gzip', '--file', file, '--directory', dir, '.']);
  return manifest;
}

/** Throws unless all of it is sound, and of a format that this Pinch reads. Only what the manifest lists is to be used. */
export function unpackInto(dir: string, file: string): Manifest {
  const damaged = (cause: string): PinchError => new PinchError(`it is damaged, or no backup: ${cause}`, { file });
  const { status, stderr } = run(['tar', '--extract', '--gzip', '--no-same-owner', '--file', file, '--directory', dir]);
  if (status !== 0)
    throw new PinchError(`it is damaged, or cannot be unpacked: ${stderr.trim().split('\n')[0]}`, { file });
  const present = new Set(filesBelow(dir));
  let manifest: Manifest;
  try {
    manifest = v.parse(Manifest, present.has(MANIFEST) && readRecord(join(dir, MANIFEST)));
  } catch (error) {
    throw error instanceof NewerFormat ? new PinchError(error.reason, { file }) : damaged('it has no sound manifest');
  }
  if (manifest.storeFormat > MIGRATIONS.length) throw new NewerFormat(file, manifest.storeFormat, MIGRATIONS.length);
  for (const path of new Set([KEYS_FILE, STORE_FILE, ...Object.keys(manifest.files)])) {
    if (!present.has(path)) throw damaged(`${path} is missing`);
    if (sha256OfFile(join(dir, path)) !== manifest.files[path]) throw damaged(`${path} has been altered`);
  }
  return manifest;
}

/** Work in progress and what a restore has set aside start with a dot, and the store is copied by SQLite. */
export function isLeftOut(name: string): boolean {
  return name.startsWith('.') || name.startsWith('incoming-') || name.startsWith(STORE_FILE);
}
