// The changes to packages that the states and the functions share.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../../../context.ts';
import { PinchError } from '../../../errors.ts';
import { type ArgsOf, defaulted, flag, optional, text } from '../../../params.ts';
import { runOrFail } from '../../../system/command.ts';
import { str } from '../../../values/print.ts';
import { type Dict, dict } from '../../../values/value.ts';
import { chooseSource } from '../../files/source.ts';
import { storeAnswersFrom } from '../debconf.ts';
import { pairs, refused } from '../kinds.ts';
import { withScratchFolder } from '../scratch.ts';
import { aptGet, EXACT_NAMES, runApt, type Transaction } from './apt.ts';
import { checkName, chooseVersion, offersOf, releaseOption } from './available.ts';
import { fieldOf, hasOnlyConfig, packageDatabase, versionChanges } from './database.ts';

export const selectionParams = {
  pkgs: optional(pairs, 'Several packages in place of `name`, each a name or `name: version`.'),
  version: optional(text, 'A version, a pattern such as `1.2*`, or conditions such as `>=1.2, <2`.'),
  ignore_epoch: optional(flag, 'Compares versions without their epochs; by default, where an exact version has none.'),
};

export const aptParams = {
  fromrepo: optional(text, 'The release to prefer, such as `bookworm-backports`.'),
  skip_verify: defaulted(flag, false, 'Accepts packages that are not signed.'),
  install_recommends: optional(flag, "Whether recommended packages come too; by default apt's setting."),
  force_yes: defaulted(flag, false, 'Accepts downgrades, changes to held packages, and packages that are not signed.'),
  download_only: refused('download_only', 'run apt-get --download-only'),
  force_conf_new: defaulted(flag, false, "Replaces changed config files with the package's."),
};

export const installParams = {
  ...aptParams,
  only_upgrade: defaulted(flag, false, 'Passes over packages that are not installed.'),
  update_holds: defaulted(flag, false, 'Changes held packages too. They stay held.'),
  debconf: optional(text, 'A file for debconf-set-selections, whose answers are set before installing.'),
  reinstall: defaulted(flag, false, 'Installs the packages even if they are there.'),
};

export const sourcesParam = optional(pairs, '.deb files in place of `name`, each as `package: URL or path`.');

export interface Target {
  readonly name: string;
  readonly version?: string;
  /** A local .deb. */
  readonly file?: string;
}

export function targetsOf(args: { name?: string; pkgs?: Dict; version?: string }): Target[] {
  if (args.pkgs)
    return Array.from(args.pkgs, ([name, version]) => ({ name: str(name), version: str(version ?? '') || undefined }));
  if (args.name === undefined) throw new PinchError("give 'name' or 'pkgs'");
  return [{ name: args.name, version: args.version || undefined }];
}

/** Fetches each .deb, since only it can tell which version is wanted. */
export function fileTargets(context: Context, sources: Dict): Target[] {
  return Array.from(sources, ([key, source]) => {
    const name = str(key);
    if (typeof source !== 'string') throw new PinchError(`'sources' gives no URL or path for ${name}`);
    const file = chooseSource(context, { source, use_etag: true }).path();
    const control = `\n${runOrFail(['dpkg-deb', '--field', file])}`;
    const actual = fieldOf(control, 'Package');
    if (actual !== name.split(':')[0]) throw new PinchError(`the source for ${name} holds the package ${actual}`);
    return { name, version: fieldOf(control, 'Version'), file };
  });
}

export function aptCommand(args: ArgsOf<typeof aptParams>): string[] {
  const recommends = args.install_recommends ? '--install-recommends' : '--no-install-recommends';
  return [
    ...aptGet(args.force_conf_new),
    ...releaseOption(args.fromrepo),
    ...(args.skip_verify || args.force_yes ? ['--allow-unauthenticated'] : []),
    ...(args.force_yes ? ['--allow-downgrades', '--allow-change-held-packages'] : []),
    ...(args.install_recommends === undefined ? [] : [recommends]),
  ];
}

export type InstallArgs = ArgsOf<typeof installParams> & { readonly ignore_epoch?: boolean };

export function install(context: Context, targets: readonly Target[], args: InstallArgs): void {
  const database = packageDatabase(context);
  const pinned = targets.filter(({ version, file }) => version && version !== 'latest' && !file);
  const offers = offersOf(namesOf(pinned), database, args.fromrepo);
  const switches = {
    '--allow-downgrades': targets.some(({ version }) => version),
    '--allow-change-held-packages': args.update_holds,
    '--only-upgrade': args.only_upgrade,
    '--reinstall': args.reinstall,
  };
  const command = [...aptCommand(args), ...Object.entries(switches).flatMap(([name, on]) => (on ? [name] : []))];
  if (args.debconf) storeAnswersFrom(context, args.debconf);
  withScratchFolder((folder) => {
    const words = targets.map(({ name, version, file }) => {
      checkName(name);
      if (file) {
        // apt knows a file from a name by its ending.
        symlinkSync(file, join(folder, `${name}.deb`));
        return join(folder, `${name}.deb`);
      }
      if (!version || version === 'latest') return name;
      return `${name}=${chooseVersion(name, offers.get(database.plainName(name)), version, args.ignore_epoch)}`;
    });
    try {
      runApt([...command, 'install', ...words]);
    } finally {
      // Changing a held package releases it.
      if (args.update_holds) setHolds(context, [...database.versions(({ held }) => held).keys()], true);
    }
  });
}

export function uninstall(verb: 'remove' | 'purge', names: readonly string[]): void {
  if (names.length > 0) runApt([...aptGet(), verb, ...names]);
}

/** Those of the packages that the verb would affect. */
export function presentAmong(context: Context, verb: 'remove' | 'purge', targets: readonly Target[]): Target[] {
  const database = packageDatabase(context);
  const absent = ['not-installed', ...(verb === 'remove' ? ['config-files'] : [])];
  return targets.filter(({ name }) => !absent.includes(database.find(name)?.state ?? 'not-installed'));
}

/** Those of the packages whose hold is not as wanted. */
export function holdsToChange(context: Context, names: readonly string[], hold: boolean): string[] {
  const database = packageDatabase(context);
  return names.filter((name) => (database.find(name)?.held ?? false) !== hold);
}

export function setHolds(context: Context, names: readonly string[], hold: boolean): string[] {
  const changing = holdsToChange(context, names, hold);
  if (changing.length > 0) runApt(['apt-mark', ...EXACT_NAMES, hold ? 'hold' : 'unhold', ...changing.map(checkName)]);
  return changing;
}

export function holdChange(hold: boolean): Dict {
  return dict(hold ? { old: 'install', new: 'hold' } : { old: 'hold', new: 'install' });
}

/** What `pkg.hold` and `pkg.unhold` say of each package. */
export function holdReport(names: readonly string[], hold: boolean, changed: readonly string[] = names): Dict {
  const comment = hold ? 'Held' : 'Not held';
  const changesOf = (name: string): Dict => (changed.includes(name) ? holdChange(hold) : new Map());
  return new Map(names.map((name) => [name, dict({ name, changes: changesOf(name), result: true, comment })]));
}

export function changesOf({ before, after }: Transaction): Dict {
  return versionChanges(before.versions(), after.versions());
}

/** A purge also reports the packages of which only config files were left. */
export function removalChanges(verb: 'remove' | 'purge', transaction: Transaction): Dict {
  const { before, after } = transaction;
  if (verb === 'remove') return changesOf(transaction);
  const removed = versionChanges(before.versions(hasOnlyConfig), after.versions(hasOnlyConfig));
  const installed = changesOf(transaction);
  return installed.size + removed.size === 0 ? new Map() : dict({ installed, removed });
}

export function namesOf(targets: readonly Target[]): string[] {
  return targets.map(({ name }) => name);
}
