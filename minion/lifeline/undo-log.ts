// What one run has changed, saved before each change. The worker writes it, and the minion restores from it.
import { existsSync, readdirSync, readlinkSync, rmdirSync, rmSync, unlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, PinchError } from '../../states/errors.ts';
import { sha256, sha256OfFile } from '../../states/files/hash.ts';
import { ObjectFolder } from '../../states/files/objects.ts';
import { type Attributes, syncFolder, withRegularFile, writeAtomically } from '../../states/system/atomic.ts';
import { makeFolders, makeSymlink, setAttributes } from '../../states/system/entries.ts';
import { attempt, inspect, resolveFolders, withPinned } from '../../states/system/paths.ts';
import { readRecord, removeRecord, writeRecord } from '../../states/system/record.ts';
import type { Entry } from '../jobs/journal.ts';

const SAVED = '.saved';
/** Restoring is not itself to be undone. */
const UNWATCHED = { host: { beforeChange(): void {} } };

export interface Lifeline {
  readonly entry: Entry;
  readonly publication?: number;
  /** Set once a change was made that the lifeline covers. */
  readonly seconds?: number;
  /** Those that watch what was changed. */
  readonly services: readonly string[];
  /** Why the run is being undone. From then on, nothing stops that. */
  readonly cause?: string;
}

type Content =
  | { readonly kind: 'absent' | 'folder' }
  | { readonly kind: 'file'; readonly hash: string }
  | { readonly kind: 'link'; readonly target: string };
type Saved = Content & { readonly path: string; readonly attributes: Attributes };

export interface Restored {
  readonly paths: string[];
  readonly problems: string[];
}

export class UndoLog {
  private readonly dir: string;
  private readonly contents: ObjectFolder;

  constructor(
    dataDir: string,
    readonly jid: string,
  ) {
    this.dir = join(dataDir, 'lifeline', jid);
    this.contents = new ObjectFolder(join(this.dir, 'contents'));
  }

  static allIn(dataDir: string): UndoLog[] {
    const folder = join(dataDir, 'lifeline');
    return existsSync(folder) ? readdirSync(folder).map((jid) => new UndoLog(dataDir, jid)) : [];
  }

  read(): Lifeline | undefined {
    return readRecord<Lifeline>(join(this.dir, 'lifeline.json'));
  }

  write(lifeline: Lifeline): void {
    writeRecord(join(this.dir, 'lifeline.json'), lifeline);
  }

  /** Only a path's first state counts. Devices and pipes are left out. */
  save(given: string): void {
    const path = resolveFolders(given);
    const file = join(this.dir, sha256(path) + SAVED);
    if (existsSync(file)) return;
    const found = inspect(path);
    const attributes = found ? { mode: found.mode & 0o7777, uid: found.uid, gid: found.gid } : {};
    const keep = (content: Content): void => writeRecord<Saved>(file, { ...content, path, attributes });
    if (!found) keep({ kind: 'absent' });
    else if (found.isDirectory()) keep({ kind: 'folder' });
    else if (found.isSymbolicLink()) keep({ kind: 'link', target: readlinkSync(path) });
    else if (found.isFile()) keep({ kind: 'file', hash: this.keepContent(path) });
  }

  /** Does all that it can, and may be done twice. */
  restore(): Restored {
    const problems: string[] = [];
    const tolerate = <T>(step: () => T): T[] => {
      try {
        return [step()];
      } catch (error) {
        problems.push(messageOf(error));
        return [];
      }
    };
    const saved = readdirSync(this.dir)
      .filter((name) => name.endsWith(SAVED))
      .flatMap((name) => tolerate(() => readRecord<Saved>(join(this.dir, name)) as Saved))
      .sort((one, other) => (one.path < other.path ? -1 : 1));
    const cleared = [...saved].reverse().flatMap((each) => tolerate(() => clearPlace(each)));
    return { paths: cleared.reverse().flatMap((each) => tolerate(() => this.putBack(each))), problems };
  }

  discard(): void {
    if (!existsSync(this.dir)) return;
    // First and for good, so that a power cut cannot leave half a log that is then restored.
    removeRecord(join(this.dir, 'lifeline.json'));
    syncFolder(this.dir);
    rmSync(this.dir, { recursive: true });
  }

  private keepContent(path: string): string {
    const hash = withRegularFile(path, (from) =>
      attempt('save a copy of', path, () => this.contents.receive((to) => copy(`/proc/self/fd/${from}`, to))),
    );
    this.contents.sync();
    return hash;
  }

  private putBack(saved: Saved): string {
    const { path, attributes } = saved;
    if (saved.kind === 'link') makeSymlink(UNWATCHED, path, saved.target, attributes);
    if (saved.kind === 'folder') {
      makeFolders(UNWATCHED, path, attributes);
      setAttributes(UNWATCHED, path, attributes);
    }
    if (saved.kind === 'file') {
      if (!this.contents.has(saved.hash)) throw new PinchError(`the saved copy of ${path} is damaged`);
      writeAtomically(path, (fd) => copy(this.contents.path(saved.hash), fd), attributes);
    } else if (existsSync(dirname(path))) syncFolder(dirname(path));
    return path;
  }
}

/** Removes what cannot simply be replaced. A folder that others have since put files in stays. */
function clearPlace(saved: Saved): Saved {
  const { path, kind } = saved;
  const found = inspect(path);
  if (found && (kind === 'absent' || found.isDirectory() !== (kind === 'folder')))
    attempt('remove', path, () => withPinned(path, found.isDirectory() ? rmdirSync : unlinkSync));
  return saved;
}

function copy(from: string, to: number): string {
  return sha256OfFile(from, (chunk) => writeFileSync(to, chunk));
}
