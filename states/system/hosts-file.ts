// The lines of /etc/hosts.
import { replaceLines, words } from './lines.ts';

export interface HostEntry {
  readonly address: string;
  readonly names: readonly string[];
  readonly comment?: string;
}

/** Nothing for a comment or a blank line. */
export function parseHost(line: string): HostEntry | undefined {
  const [entry = '', ...comment] = line.split('#');
  const [address, ...names] = words(entry);
  return address === undefined ? undefined : { address, names, comment: comment.join('#').trim() || undefined };
}

/** By address, with the lines of one address taken together. */
export function hostEntries(lines: readonly string[]): Map<string, HostEntry> {
  const entries = new Map<string, HostEntry>();
  for (const entry of lines.map(parseHost)) {
    if (!entry) continue;
    const earlier = entries.get(entry.address);
    const names = [...(earlier?.names ?? []), ...entry.names];
    entries.set(entry.address, { ...entry, names, comment: entry.comment ?? earlier?.comment });
  }
  return entries;
}

/** Gives the address one line, or none if it has no names. */
export function withHost(lines: readonly string[], { address, names, comment }: HostEntry): string[] {
  const line = [address, names.join(' '), ...(comment ? [`# ${comment}`] : [])].join('\t\t');
  return replaceLines(lines, (each) => parseHost(each)?.address === address, names.length > 0 ? [line] : []);
}
