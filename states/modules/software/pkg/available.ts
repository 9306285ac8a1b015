// What apt's lists offer.
import { PinchError } from '../../../errors.ts';
import { EXACT_NAMES, runApt } from './apt.ts';
import type { PackageDatabase } from './database.ts';
import { compareVersions, satisfies } from './version.ts';

export interface Offer {
  /** The version that apt would choose. */
  readonly candidate?: string;
  /** Newest first. */
  readonly versions: readonly string[];
}

export function releaseOption(fromrepo: string | undefined): string[] {
  return fromrepo ? ['--target-release', fromrepo] : [];
}

/** apt reads a leading dash as an option, and a trailing one as a removal. */
export function checkName(name: string): string {
  if (/^[a-z0-9][a-z0-9+._-]*(:[a-z0-9-]+)?$/i.test(name) && !name.endsWith('-')) return name;
  throw new PinchError(`'${name}' is not a package name; several go in 'pkgs', and a version in 'version'`);
}

export function offersOf(names: readonly string[], database: PackageDatabase, fromrepo?: string): Map<string, Offer> {
  if (names.length === 0) return new Map();
  const policy = runApt(['apt-cache', ...EXACT_NAMES, ...releaseOption(fromrepo), 'policy', ...names.map(checkName)]);
  return new Map(
    policy.split(/^(?=\S)/m).map((block) => [
      database.plainName(/^(.*):$/m.exec(block)?.[1] ?? ''),
      {
        candidate: /^ {2}Candidate: (\d.*)/m.exec(block)?.[1],
        versions: Array.from(block.matchAll(/^ (?:\*\*\*| {3}) (\d\S*) -?\d+$/gm), ([, version = '']) => version),
      },
    ]),
  );
}

/** The candidate, if it is newer than what is installed. */
export function newerVersion(offer: Offer | undefined, installed: string): string | undefined {
  const candidate = offer?.candidate;
  return candidate && (installed === '' || compareVersions(candidate, installed) > 0) ? candidate : undefined;
}

/** apt's own choice if that fits, and otherwise the newest that does. */
export function chooseVersion(
  name: string,
  offer: Offer | undefined,
  conditions: string,
  ignoreEpoch?: boolean,
): string {
  const { candidate, versions = [] } = offer ?? {};
  const chosen = [candidate, ...versions].find((version) => version && satisfies(version, conditions, ignoreEpoch));
  if (chosen) return chosen;
  throw new PinchError(`no version of ${name} fits '${conditions}'; apt offers ${versions.join(', ') || 'none'}`);
}

/** The versions that an apt-get command would leave, by package; empty for a removal. */
export function simulate(argv: readonly string[], database: PackageDatabase): Map<string, string> {
  const steps = runApt([...argv, '--simulate']).matchAll(/^(?:Inst (\S+) (?:\[\S*\] )?\((\S+)|(?:Remv|Purg) (\S+))/gm);
  return new Map(
    Array.from(steps, ([, added, version = '', gone = '']) => [database.plainName(added ?? gone), version]),
  );
}
