// apt's one-line sources, such as `deb [arch=arm64] http://example.org/debian bookworm main`.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

export const MAIN_LIST = '/etc/apt/sources.list';
const LIST_FOLDER = '/etc/apt/sources.list.d';

export interface SourceEntry {
  readonly disabled: boolean;
  readonly type: string;
  readonly options: ReadonlyMap<string, string>;
  readonly uri: string;
  readonly dist: string;
  readonly comps: readonly string[];
}

/** Those that apt reads, in both of its formats. */
export function sourceFiles(): string[] {
  const names = existsSync(LIST_FOLDER) ? readdirSync(LIST_FOLDER).sort() : [];
  return [MAIN_LIST, ...names.filter((name) => /\.(list|sources)$/.test(name)).map((name) => join(LIST_FOLDER, name))];
}

/** Nothing for a line that is not an entry. One that is commented out is disabled. */
export function parseEntry(line: string): SourceEntry | undefined {
  const match = /^(#+\s*)?(deb|deb-src)\s+(?:\[([^\]]*)\]\s*)?([\w+-]+:\S+)\s+([^\s#]+)([^#\n]*)(?:#.*)?$/.exec(
    line.trim(),
  );
  if (!match) return undefined;
  const [, hash, type = '', options = '', uri = '', dist = '', comps = ''] = match;
  const settings = wordsOf(options).map((option) => option.split(/=(.*)/, 2) as [string, string]);
  return { disabled: hash !== undefined, type, options: new Map(settings), uri, dist, comps: wordsOf(comps) };
}

export function formatEntry({ disabled, type, options, uri, dist, comps }: SourceEntry): string {
  const settings = Array.from(options, (option) => option.join('=')).join(' ');
  return [disabled && '#', type, settings && `[${settings}]`, uri, dist, ...comps].filter(Boolean).join(' ');
}

/** Whether both lead to some of the same packages. */
export function overlaps(one: SourceEntry, other: SourceEntry): boolean {
  const shared = one.comps.length === 0 || one.comps.some((comp) => other.comps.includes(comp));
  return shared && one.type === other.type && one.dist === other.dist && sameUri(one.uri, other.uri);
}

/** Whether a file in the deb822 format has a stanza in use for the entry's address and suite. */
export function stanzasOffer(content: string, entry: SourceEntry): boolean {
  return content.split(/\n\s*\n/).some((stanza) => {
    const field = (name: string): string[] => wordsOf(new RegExp(`^${name}:(.*)`, 'im').exec(stanza)?.[1] ?? '');
    const suits = field('Types').includes(entry.type) && field('Suites').includes(entry.dist);
    return suits && field('URIs').some((uri) => sameUri(uri, entry.uri)) && !field('Enabled').includes('no');
  });
}

function sameUri(one: string, other: string): boolean {
  return one.replace(/\/$/, '') === other.replace(/\/$/, '');
}

function wordsOf(text: string): string[] {
  return text.split(/\s+/).filter(Boolean);
}
