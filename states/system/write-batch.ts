// Many atomic writes for the price of a few syncs, each of which takes long on an SD card.
import { rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { type Attributes, putInPlace, stage, type Writable } from './atomic.ts';
import { runOrFail } from './command.ts';
import { attempt, inspect, withPinned } from './paths.ts';

/** A power cut leaves at most this many temporary files. */
const MAX_STAGED = 500;

interface Staged {
  readonly path: string;
  readonly temporaryName: string;
  readonly attributes: Attributes;
}

/** Flushes the whole file systems that these folders are on. */
export function syncFileSystems(folders: Iterable<string>): void {
  const byDevice = new Map(Array.from(new Set(folders), (folder) => [inspect(folder)?.dev, folder]));
  runOrFail(['sync', '--file-system', ...byDevice.values()]);
}

export class WriteBatch {
  private staged: Staged[] = [];

  /** Like `writeAtomically` on a resolved path, but the file may change as late as `commit`. */
  readonly write = (path: string, content: Writable, attributes: Attributes = {}): void => {
    const temporary = attempt('write', path, () => withPinned(path, (target) => stage(target, content, attributes)));
    this.staged.push({ path, temporaryName: basename(temporary), attributes });
  };

  get isFull(): boolean {
    return this.staged.length >= MAX_STAGED;
  }

  commit(): void {
    const waiting = this.staged.splice(0).reverse();
    if (waiting.length === 0) return;
    const folders = waiting.map(({ path }) => dirname(path));
    try {
      syncFileSystems(folders);
      for (let next = waiting.pop(); next; next = waiting.pop()) {
        const { attributes } = next;
        withStaged(next, (temporary, target) => putInPlace(temporary, target, attributes));
      }
      syncFileSystems(folders);
    } finally {
      for (const each of waiting) withStaged(each, (temporary) => rmSync(temporary, { force: true }));
    }
  }
}

function withStaged({ path, temporaryName }: Staged, action: (temporary: string, target: string) => void): void {
  attempt('write', path, () => withPinned(path, (target) => action(join(dirname(target), temporaryName), target)));
}
