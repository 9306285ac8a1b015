// A folder of files that are named by the SHA-256 of their content.
import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  closeSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { codeOf, PinchError } from '../errors.ts';
import { sha256, sha256OfFile } from './hash.ts';

const HASH = /^[0-9a-f]{64}$/;
const TEMPORARY = 'incoming-';
const ABANDONED_AFTER_MS = 86_400_000;
/** Beyond this many files, one flush of the file system is cheaper than one for each. */
const MOST_SINGLE_SYNCS = 16;

export function isHash(text: unknown): text is string {
  return typeof text === 'string' && HASH.test(text);
}

/** An object whose content does not match its name is removed when it is met, and counts as absent. */
export class ObjectFolder {
  private readonly unsynced = new Set<string>();
  /** What `stat` said of each object when it was last found sound. */
  private readonly checked = new Map<string, string>();

  /** The folder is made with its first object, so that a disk that cannot be written can still be read. */
  constructor(readonly dir: string) {}

  has(hash: string): boolean {
    const stats = isHash(hash) ? statSync(this.path(hash), { throwIfNoEntry: false }) : undefined;
    if (!stats) return false;
    const signature = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
    if (this.checked.get(hash) === signature) return true;
    if (unlessRemoved(() => sha256OfFile(this.path(hash))) !== hash) {
      this.remove(hash);
      return false;
    }
    this.checked.set(hash, signature);
    return true;
  }

  read(hash: string): Buffer | undefined {
    const content = isHash(hash) ? unlessRemoved(() => readFileSync(this.path(hash))) : undefined;
    if (content === undefined || sha256(content) === hash) return content;
    this.remove(hash);
    return undefined;
  }

  /** Where the object is or would be. Ask `has` before trusting the file. */
  path(hash: string): string {
    if (!isHash(hash)) throw new PinchError('an object is named by 64 hex digits');
    return `${this.dir}/${hash}`;
  }

  size(hash: string): number | undefined {
    return this.has(hash) ? statSync(this.path(hash)).size : undefined;
  }

  write(content: string | Uint8Array): string {
    const hash = sha256(content);
    if (this.has(hash)) return hash;
    return this.receive((descriptor) => {
      writeFileSync(descriptor, content);
      return hash;
    });
  }

  /** Stores what `fill` writes to a new file, which may be larger than memory. `fill` returns the hash if it knows it. */
  receive(fill: (descriptor: number) => string | undefined): string {
    this.create();
    const file = join(this.dir, TEMPORARY + randomUUID());
    const descriptor = openSync(file, 'wx', 0o600);
    try {
      const hash = fill(descriptor) ?? sha256OfFile(file);
      this.moveIn(file, hash);
      return hash;
    } catch (error) {
      rmSync(file, { force: true });
      throw error;
    } finally {
      closeSync(descriptor);
    }
  }

  /** Moves a file of the same file system in. If its content has another hash, removes it and returns false. */
  adopt(file: string, hash: string): boolean {
    if (sha256OfFile(file) !== hash) {
      rmSync(file);
      return false;
    }
    this.create();
    chmodSync(file, 0o600);
    this.moveIn(file, hash);
    return true;
  }

  /** The names of all objects, unchecked. Files that a crash left half written are cleared on the way. */
  hashes(): string[] {
    const names = unlessRemoved(() => readdirSync(this.dir)) ?? [];
    for (const name of names.filter((each) => each.startsWith(TEMPORARY))) {
      const file = join(this.dir, name);
      const stats = statSync(file, { throwIfNoEntry: false });
      if (stats && Date.now() - stats.mtimeMs > ABANDONED_AFTER_MS) rmSync(file, { force: true });
    }
    return names.filter(isHash);
  }

  remove(hash: string): void {
    if (!isHash(hash)) return;
    rmSync(this.path(hash), { force: true });
    this.checked.delete(hash);
    this.unsynced.delete(hash);
  }

  /** Makes the earlier writes durable. */
  sync(): void {
    if (this.unsynced.size === 0) return;
    const flushed = this.unsynced.size > MOST_SINGLE_SYNCS && spawnSync('sync', ['-f', this.dir]).status === 0;
    if (!flushed) {
      for (const hash of this.unsynced) unlessRemoved(() => syncPath(this.path(hash)));
      syncPath(this.dir);
    }
    this.unsynced.clear();
  }

  private create(): void {
    mkdirSync(this.dir, { recursive: true, mode: 0o700 });
  }

  private moveIn(file: string, hash: string): void {
    renameSync(file, this.path(hash));
    this.unsynced.add(hash);
  }
}

function syncPath(path: string): void {
  const descriptor = openSync(path, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

function unlessRemoved<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}
