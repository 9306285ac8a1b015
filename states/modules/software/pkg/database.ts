// What dpkg has installed, read straight from its status file, and again only after that changed.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { type Context, memoize } from '../../../context.ts';
import { PinchError } from '../../../errors.ts';
import { inspect } from '../../../system/paths.ts';
import { type Dict, dict } from '../../../values/value.ts';

const STATUS = '/var/lib/dpkg/status';
const JOURNAL = '/var/lib/dpkg/updates';

export interface Package {
  readonly version: string;
  readonly held: boolean;
  /** dpkg's word, such as `installed`, `config-files` or `half-configured`. */
  readonly state: string;
  readonly provides: string;
}

export class PackageDatabase {
  /** By name, with `:ARCH` for a foreign architecture. */
  readonly packages = new Map<string, Package>();
  private readonly architecture: string;

  constructor(status: string) {
    const stanzas = status.split('\n\n');
    const dpkg = stanzas.find((stanza) => stanza.startsWith('Package: dpkg\n'));
    this.architecture = fieldOf(dpkg ?? '', 'Architecture');
    for (const stanza of stanzas) {
      const [selection, , state] = fieldOf(stanza, 'Status').split(' ');
      if (state === undefined) continue;
      const name = `${/^Package: (.*)/m.exec(stanza)?.[1]}:${fieldOf(stanza, 'Architecture')}`;
      const [version, provides] = [fieldOf(stanza, 'Version'), fieldOf(stanza, 'Provides')];
      this.packages.set(this.plainName(name), { version, held: selection === 'hold', state, provides });
    }
  }

  /** Drops an architecture that goes without saying. */
  plainName(name: string): string {
    const [bare = '', architecture] = name.split(':');
    return ['', 'all', this.architecture].includes(architecture ?? '') ? bare : name;
  }

  find(name: string): Package | undefined {
    return this.packages.get(this.plainName(name));
  }

  /** Empty unless the package is fully installed. */
  versionOf(name: string): string {
    const found = this.find(name);
    return found && isInstalled(found) ? found.version : '';
  }

  versions(fits: (each: Package) => boolean = isInstalled): Map<string, string> {
    return new Map([...this.packages].filter(([, each]) => fits(each)).map(([name, { version }]) => [name, version]));
  }

  providersOf(name: string): string[] {
    const provides = (each: Package): boolean => each.provides.split(/, | \(.*?\)/).includes(name);
    return [...this.versions((each) => isInstalled(each) && provides(each)).keys()];
  }

  /** Whether dpkg is, or was left, in the middle of its work. */
  isUnfinished(): boolean {
    if (existsSync(JOURNAL) && readdirSync(JOURNAL).some((name) => /^\d+$/.test(name))) return true;
    return [...this.packages.values()].some(({ state }) => /^(half-|unpacked|triggers-)/.test(state));
  }
}

export function isInstalled({ state }: Package): boolean {
  return state === 'installed' || state.startsWith('triggers-');
}

export function hasOnlyConfig({ state }: Package): boolean {
  return state === 'config-files';
}

/** A one-line field of a control stanza, other than its first. */
export function fieldOf(stanza: string, name: string): string {
  const start = stanza.indexOf(`\n${name}: `);
  if (start < 0) return '';
  const end = stanza.indexOf('\n', start + 1);
  return stanza.slice(start + name.length + 3, end < 0 ? undefined : end);
}

/** Differs whenever the file does. */
export function stampOf(path: string): string {
  const stats = inspect(path, true);
  return stats ? `${path} ${stats.ino} ${stats.size} ${stats.ctimeMs}` : '';
}

export function packageDatabase(context: Context): PackageDatabase {
  const stamp = stampOf(STATUS);
  if (stamp === '') throw new PinchError(`packages need apt and dpkg, but there is no ${STATUS}`);
  const cache = memoize<{ stamp?: string; database?: PackageDatabase }>(context, 'pkg.database', () => ({}));
  if (cache.database === undefined || cache.stamp !== stamp) {
    cache.database = new PackageDatabase(readFileSync(STATUS, 'latin1'));
    cache.stamp = stamp;
  }
  return cache.database;
}

export function versionChanges(before: ReadonlyMap<string, string>, after: ReadonlyMap<string, string>): Dict {
  const names = [...new Set([...before.keys(), ...after.keys()])].filter(
    (name) => before.get(name) !== after.get(name),
  );
  return new Map(names.map((name) => [name, dict({ old: before.get(name) ?? '', new: after.get(name) ?? '' })]));
}
