// The device's copy of state files, fetched by hash.
import { appendFileSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { LIMITS } from '../../protocol/limits.ts';
import { PinchError } from '../../states/errors.ts';
import { ObjectFolder } from '../../states/files/objects.ts';
import { objectsOf, readObject } from '../../states/files/snapshot.ts';
import type { ObjectRef } from '../../states/files/tree.ts';
import { readUnlessDamaged, writeRecord } from '../../states/system/record.ts';
import type { Answered } from '../link/conversation.ts';
import type { Link } from '../link/link.ts';

const FIRST_LIMIT = 256 * 1024;
/** An answer that takes longer than this would keep a keepalive waiting behind it. */
const SLOW_MS = 4000;
const MOST_WANTED_AT_ONCE = 2000;
const SNAPSHOTS_KEPT = 3;

export function objectsDir(cacheDir: string): string {
  return join(cacheDir, 'objects');
}

export class FileCache {
  private readonly objects: ObjectFolder;
  private readonly partialDir: string;
  private readonly indexFile: string;
  /** The snapshots whose small files are all here, the latest first. */
  private known: readonly string[] | undefined;
  private limit = FIRST_LIMIT;
  private fetching: Promise<unknown> = Promise.resolve();
  private hasGrown = false;

  constructor(
    cacheDir: string,
    private readonly link: Link,
  ) {
    this.objects = new ObjectFolder(objectsDir(cacheDir));
    this.partialDir = join(cacheDir, 'partial');
    this.indexFile = join(cacheDir, 'snapshots.json');
  }

  read(hash: string): Buffer {
    return readObject(this.objects, hash);
  }

  /** Brings a snapshot's folders and small files. It waits out any break in the link, and goes on where it was. */
  fetchSnapshot(root: string): Promise<void> {
    return this.inTurn(async () => {
      if (this.roots.includes(root)) return;
      const [have] = this.roots;
      for (let skip = 0, more = true; more; ) {
        const answer = await this.paced((limit) => this.link.insist('snapshot', { root, have, skip, limit }));
        for (const content of split(answer)) this.objects.write(content);
        skip += answer.sizes.length;
        more = answer.more;
      }
      this.objects.sync();
      this.known = [root, ...this.roots].slice(0, SNAPSHOTS_KEPT);
      writeRecord(this.indexFile, { roots: this.roots });
    });
  }

  /** Brings objects of any size. What has arrived of one outlasts a cut and a restart. */
  fetchObjects(refs: readonly ObjectRef[]): Promise<void> {
    return this.inTurn(async () => {
      mkdirSync(this.partialDir, { recursive: true, mode: 0o700 });
      const missing = refs.filter(({ hash }) => !this.objects.has(hash));
      while (missing.length > 0) {
        const wanted = missing.slice(0, MOST_WANTED_AT_ONCE).map(({ hash }) => ({ hash, offset: this.received(hash) }));
        const answer = await this.paced((limit) => this.link.request('objects', { wanted, limit }));
        const complete = split(answer).filter((slice, index) => this.append(missing[index] as ObjectRef, slice));
        missing.splice(0, complete.length);
      }
      this.objects.sync();
    });
  }

  /** Removes what neither the latest snapshots nor the given one need. No job may be running. */
  prune(readOwnRoot: () => string | undefined): void {
    if (!this.hasGrown) return;
    this.hasGrown = false;
    const ownRoot = readOwnRoot();
    const roots = ownRoot ? [ownRoot, ...this.roots] : this.roots;
    const needed = new Set(roots.flatMap((root) => objectsOf(this.objects, root).map(({ hash }) => hash)));
    for (const hash of this.objects.hashes()) if (!needed.has(hash)) this.objects.remove(hash);
    mkdirSync(this.partialDir, { recursive: true, mode: 0o700 });
    for (const hash of readdirSync(this.partialDir)) if (!needed.has(hash)) rmSync(join(this.partialDir, hash));
  }

  private get roots(): readonly string[] {
    this.known ??= readUnlessDamaged<{ roots: string[] }>(this.indexFile)?.roots ?? [];
    return this.known;
  }

  private received(hash: string): number {
    return statSync(join(this.partialDir, hash), { throwIfNoEntry: false })?.size ?? 0;
  }

  /** Returns whether the object is now whole. */
  private append({ hash, size }: ObjectRef, slice: Buffer): boolean {
    const file = join(this.partialDir, hash);
    appendFileSync(file, slice, { mode: 0o600 });
    if (slice.length > 0 && this.received(hash) < size) return false;
    if (!this.objects.adopt(file, hash)) throw new PinchError(`object ${hash.slice(0, 12)} arrived damaged`);
    return true;
  }

  /** Asks for more at a time on a quick link, and for less on a slow one. */
  private async paced<T>(ask: (limit: number) => Promise<T>): Promise<T> {
    const start = performance.now();
    const limit = this.limit;
    this.hasGrown = true;
    this.limit = Math.max(LIMITS.frame, limit / 2);
    const answer = await ask(limit);
    if (performance.now() - start < SLOW_MS) this.limit = Math.min(LIMITS.transfer, limit * 2);
    return answer;
  }

  private inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.fetching.then(work);
    this.fetching = done.catch(() => {});
    return done;
  }
}

function split({ sizes, body }: Answered<'objects'>): Buffer[] {
  let end = 0;
  return sizes.map((size) => {
    end += size;
    return body.subarray(end - size, end);
  });
}
