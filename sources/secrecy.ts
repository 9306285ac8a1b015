// Keeps pillar, the inventory and the rest of the master's disk out of the state files, which every device may read.
import { readdirSync, realpathSync, type Stats } from 'node:fs';
import { PinchError } from '../states/errors.ts';
import { statTarget } from '../states/files/folders.ts';
import { isGitFolder, isWithin } from '../states/files/paths.ts';

/** A real path that devices must not read, and what to call it. */
export interface Secret {
  readonly path: string;
  readonly what: string;
}

export function realPaths(paths: readonly string[]): string[] {
  return paths.filter((path) => statTarget(path)).map((path) => realpathSync(path));
}

export function exposure(what: string, how: string): PinchError {
  return new PinchError(`${what} ${how}, where every device could read it; keep the two apart`);
}

/** Refuses file roots that hold a secret, and returns the rule for the links in them. */
export function guardFileRoots(
  fileRoots: readonly string[],
  linkTargets: readonly string[],
  secrets: readonly Secret[],
): (link: string, target: string, stats: Stats) => boolean {
  const roots = realPaths(fileRoots);
  const allowed = realPaths(linkTargets);
  for (const root of roots) {
    const secret = secrets.find(({ path }) => isWithin(path, root));
    if (secret) throw exposure(secret.what, `is beneath the file root ${root}`);
  }

  return (link, target, stats) => {
    if (target.split('/').some(isGitFolder)) return false;
    if (roots.some((root) => isWithin(target, root))) return true;
    const secret = secrets.find(({ path }) => isWithin(target, path) || isWithin(path, target));
    if (secret) throw exposure(secret.what, `is reached by the link ${link} in a file root`);
    if (allowed.some((folder) => isWithin(target, folder))) return true;
    if (!stats.isDirectory()) return isSls(link) && isSls(target);
    // Linking a formula into the tree is common, and publishing it surprises nobody.
    if (readdirSync(target).some(isSls)) {
      allowed.push(target);
      return true;
    }
    throw new PinchError(
      `${link} is a link to the folder ${target}, outside the file roots; to publish it to every device, ` +
        "add it to 'fileserver_link_targets', or leave the link out with 'file_ignore_glob'",
    );
  };
}

function isSls(name: string): boolean {
  return name.endsWith('.sls');
}
