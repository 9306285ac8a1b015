import { closeSync, existsSync, openSync, readdirSync, readFileSync, readlinkSync, readSync } from 'node:fs';

/** The files that describe a system. One that is missing or unreadable tells nothing, which is no fault. */
export class SystemFiles {
  constructor(private readonly root = '') {}

  exists(path: string): boolean {
    return existsSync(this.root + path);
  }

  /** Without the blank space and the NUL that end the kernel's strings. */
  text(path: string): string | undefined {
    return this.tryTo(path, (file) => readFileSync(file, 'utf8').replace(/\0$/, '').trim());
  }

  /** The words of each line, without comments. */
  rows(path: string): string[][] {
    const lines = (this.text(path) ?? '').split('\n');
    return lines.map((line) => line.replace(/#.*/, '').trim().split(/\s+/));
  }

  /** From lines of the form `name: value`, or with another separator. */
  fields(path: string, separator = ':'): [name: string, value: string][] {
    return (this.text(path) ?? '').split('\n').flatMap((line): [string, string][] => {
      const at = line.indexOf(separator);
      return at < 0 ? [] : [[line.slice(0, at).trim(), line.slice(at + 1).trim()]];
    });
  }

  link(path: string): string | undefined {
    return this.tryTo(path, (file) => readlinkSync(file));
  }

  names(folder: string): string[] {
    return this.tryTo(folder, (path) => readdirSync(path).sort()) ?? [];
  }

  /** The first bytes, padded with zeros. */
  head(path: string, length: number): Buffer | undefined {
    return this.tryTo(path, (file) => {
      const bytes = Buffer.alloc(length);
      const fd = openSync(file, 'r');
      try {
        readSync(fd, bytes);
      } finally {
        closeSync(fd);
      }
      return bytes;
    });
  }

  private tryTo<T>(path: string, read: (path: string) => T): T | undefined {
    try {
      return this.exists(path) ? read(this.root + path) : undefined;
    } catch {
      return undefined;
    }
  }
}
