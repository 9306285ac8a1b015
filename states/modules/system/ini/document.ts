// An INI file, read and laid out as Salt does it, but without losing repeated or indented options.
import { PinchError } from '../../../errors.ts';
import { repr } from '../../../values/print.ts';

/** A comment or any other line that is no option has no `key`, and is kept whole as its `value`. */
interface Entry {
  readonly indent: string;
  readonly key?: string;
  value: string;
}

interface Section {
  readonly name: string;
  entries: Entry[];
}

/** The name of the part above the first heading. */
export const TOP = '';

const COMMENT = /^\s*[#;]/;

export class IniDocument {
  private sections: Section[] = [];

  constructor(
    lines: readonly string[],
    private readonly separator: string,
  ) {
    let section = this.addSection(TOP);
    for (const line of lines) {
      const heading = /^\[(.+)\]$/.exec(line.trim())?.[1];
      if (heading !== undefined) section = this.addSection(heading);
      else if (section.entries.length > 0 || line.trim() !== '') this.addLine(section.entries, line);
    }
    for (const { entries } of this.sections) while (isBlank(entries.at(-1))) entries.pop();
  }

  sectionNames(): string[] {
    return [...new Set(this.sections.slice(1).map(({ name }) => name))];
  }

  has(section: string): boolean {
    return this.named(section).length > 0;
  }

  options(section: string): Map<string, string> {
    const entries = this.named(section).flatMap((each) => each.entries);
    return new Map(entries.flatMap(({ key, value }) => (key === undefined ? [] : [[key, value] as const])));
  }

  addSection(name: string): Section {
    if (/[\r\n]/.test(name)) throw new PinchError(`${repr(name)} cannot be the name of a section`);
    const section = { name, entries: [] };
    this.sections.push(section);
    return section;
  }

  /** A new option takes the place of a comment that shows it, such as `#port = 80`. */
  set(section: string, key: string, value: string): void {
    if (/[\r\n]/.test(key) || /\n\S/.test(value)) {
      throw new PinchError(`the option ${repr(key)} has a line break that is not followed by an indented line`);
    }
    const parts = this.named(section);
    const entries = parts.flatMap((part) => part.entries);
    const existing = entries.find((entry) => entry.key === key);
    const indent = (existing ?? entries.findLast((entry) => entry.key !== undefined))?.indent ?? '';
    const old = existing ?? (indent === '' ? this.commentShowing(key, entries) : undefined);
    const option = { indent, key, value };
    for (const part of parts) {
      part.entries = part.entries.flatMap((entry) => (entry === old ? option : entry.key === key ? [] : entry));
    }
    if (!old) (parts.at(-1) ?? this.addSection(section)).entries.push(option);
  }

  remove(section: string, key: string): void {
    for (const part of this.named(section)) part.entries = part.entries.filter((entry) => entry.key !== key);
  }

  removeSection(section: string): void {
    this.sections = this.sections.filter(({ name }) => name === TOP || name !== section);
  }

  lines(between = this.separator === ' ' ? ' ' : ` ${this.separator} `): string[] {
    const lines = this.sections.flatMap(({ name, entries }) => [
      ...(name === TOP ? [] : ['', `[${name}]`]),
      ...entries.flatMap(({ indent, key, value }) =>
        (key === undefined ? value : indent + key + between + value).split('\n'),
      ),
    ]);
    return lines[0] === '' ? lines.slice(1) : lines;
  }

  /** Not one above an indented line, which would turn into more of the value. */
  private commentShowing(key: string, entries: readonly Entry[]): Entry | undefined {
    return entries.find((entry, index) => {
      const next = entries[index + 1];
      const isAboveIndent = next !== undefined && /^\s+[^\s#;]/.test(next.indent + (next.key ?? next.value));
      const isComment = entry.key === undefined && entry.value.startsWith('#');
      return isComment && !isAboveIndent && this.split(entry.value.replace(/^#+/, ''))?.key === key;
    });
  }

  private named(section: string): Section[] {
    return this.sections.filter(({ name }) => name === section);
  }

  /** A line that is indented further than the option above it continues that option's value. */
  private addLine(entries: Entry[], line: string): void {
    const above = entries.at(-1);
    const other = { indent: '', value: line };
    if (COMMENT.test(line)) entries.push(other);
    else if (above?.key !== undefined && line.search(/\S/) > above.indent.length) above.value += `\n${line}`;
    else entries.push(this.split(line) ?? other);
  }

  private split(line: string): Entry | undefined {
    const start = line.search(/\S/);
    const at = line.indexOf(this.separator, start + 1);
    if (start === -1 || at === -1) return undefined;
    const value = line.slice(at + this.separator.length).trimStart();
    return { indent: line.slice(0, start), key: line.slice(start, at).trimEnd(), value };
  }
}

function isBlank(entry: Entry | undefined): boolean {
  return entry !== undefined && entry.key === undefined && entry.value.trim() === '';
}
