// Git's own trees, read for many commits at once.
import { posix } from 'node:path';
import { isGitFolder, treePath } from '../../states/files/paths.ts';
import type { Repository } from './repository.ts';

const MOST_LINK_HOPS = 40;
const KINDS: Readonly<Record<string, GitEntry['kind']>> = { '40000': 'folder', '120000': 'link', '160000': 'module' };

export interface GitEntry {
  readonly kind: 'file' | 'folder' | 'link' | 'module';
  readonly id: string;
  readonly executable?: boolean;
}

export interface Found {
  readonly entry: GitEntry;
  /** Where it is in the repository, with all links resolved. */
  readonly path: string;
}

export class GitTrees {
  private readonly folders = new Map<string, Map<string, GitEntry>>();
  private readonly links = new Map<string, string>();

  /** Takes one process for each level of depth, however many trees there are. */
  constructor(repository: Repository, tops: readonly string[]) {
    const linkIds = new Set<string>();
    for (let level = new Set(tops); level.size > 0; ) {
      const below = new Set<string>();
      for (const [id, content] of repository.read([...level])) {
        const entries = parseTree(content, id.length / 2);
        this.folders.set(id, entries);
        for (const entry of entries.values()) {
          if (entry.kind === 'folder') below.add(entry.id);
          else if (entry.kind === 'link') linkIds.add(entry.id);
        }
      }
      level = new Set([...below].filter((id) => !this.folders.has(id)));
    }
    for (const [id, content] of repository.read([...linkIds])) this.links.set(id, content.toString());
  }

  entries(id: string): ReadonlyMap<string, GitEntry> {
    return this.folders.get(id) ?? new Map();
  }

  linkTarget(id: string): string {
    return this.links.get(id) ?? '';
  }

  /** Follows links, but never out of the repository. */
  find(top: string, wanted: string, hops = 0): Found | undefined {
    const path = treePath(wanted);
    if (path === undefined || hops > MOST_LINK_HOPS) return undefined;
    const names = path.split('/').filter(Boolean);
    let entry: GitEntry | undefined = { kind: 'folder', id: top };
    for (const [index, name] of names.entries()) {
      entry = entry && this.entries(entry.id).get(name);
      if (entry?.kind !== 'link') continue;
      const target = this.linkTarget(entry.id);
      const onward = posix.join(...names.slice(0, index), target, ...names.slice(index + 1));
      return target.startsWith('/') ? undefined : this.find(top, onward, hops + 1);
    }
    return entry && { entry, path };
  }
}

/** Each entry is a mode, a space, a name, a zero byte and an ID. */
function parseTree(content: Buffer, idBytes: number): Map<string, GitEntry> {
  const entries = new Map<string, GitEntry>();
  for (let offset = 0; offset < content.length; ) {
    const space = content.indexOf(0x20, offset);
    const end = content.indexOf(0, space);
    const mode = content.toString('latin1', offset, space);
    const name = content.toString('utf8', space + 1, end);
    offset = end + 1 + idBytes;
    // Git itself does not check names when it fetches.
    if (/^\.{0,2}$|\//.test(name) || isGitFolder(name)) continue;
    const id = content.toString('hex', end + 1, offset);
    entries.set(name, { kind: KINDS[mode] ?? 'file', id, executable: mode === '100755' });
  }
  return entries;
}
