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

function formatHost({ address, names, comment }: HostEntry): string {
  return [address, names.join(' '), ...(comment ? [`# ${comment}`] : [])].join('\t\t');
}

/** Salt's layout after it adds a name: one line for each address, and no blank lines. */
export function tidyHosts(lines: readonly string[]): string[] {
  const waiting = hostEntries(lines);
  return lines.flatMap((line) => {
    const address = parseHost(line)?.address;
    if (address === undefined) return line.trim() || [];
    const entry = waiting.get(address);
    waiting.delete(address);
    return entry ? formatHost(entry) : [];
  });
}

/** In Salt's layout too, where a blank follows each name that is left. */
export function withoutHostName(lines: readonly string[], address: string, name: string): string[] {
  return lines.flatMap((line) => {
    const entry = parseHost(line);
    if (entry?.address !== address) return line;
    const names = entry.names.filter((each) => each !== name);
    return names.length > 0 ? `${address}\t\t${names.join(' ')} ${entry.comment ? `# ${entry.comment}` : ''}` : [];
  });
}

/** Gives the address one line, or none if it has no names. */
export function withHost(lines: readonly string[], entry: HostEntry): string[] {
  return replaceLines(
    lines,
    (each) => parseHost(each)?.address === entry.address,
    entry.names.length > 0 ? [formatHost(entry)] : [],
  );
}
