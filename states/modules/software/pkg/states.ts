import type { Context } from '../../../context.ts';
import { defineState, type Outcome, type Plan, type StateDeclaration } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { type ArgsOf, defaulted, flag, integer, listOf, optional, required, text } from '../../../params.ts';
import { str } from '../../../values/print.ts';
import { type Dict, dict } from '../../../values/value.ts';
import { treeSources } from '../../files/source.ts';
import { refused } from '../kinds.ts';
import { refreshIfDue, runApt, type Transaction, transact } from './apt.ts';
import { checkName, newerVersion, offersOf, simulate } from './available.ts';
import { type PackageDatabase, packageDatabase } from './database.ts';
import {
  aptCommand,
  aptParams,
  changesOf,
  fileTargets,
  holdChange,
  holdReport,
  holdsToChange,
  install,
  installParams,
  namesOf,
  presentAmong,
  removalChanges,
  selectionParams,
  setHolds,
  sourcesParam,
  type Target,
  targetsOf,
  uninstall,
} from './operations.ts';
import { compareVersions, satisfies } from './version.ts';

const name = required(text, 'The package.');
const refreshParams = {
  refresh: optional(flag, 'Whether to fetch the package lists first; by default once in a run, when they are needed.'),
  cache_valid_time: optional(integer, 'Does not fetch lists that are younger than this many seconds.'),
};

const installedParams = {
  name,
  ...selectionParams,
  sources: sourcesParam,
  ...refreshParams,
  ...installParams,
  hold: optional(flag, 'Holds the packages at their version, or releases them.'),
  allow_updates: defaulted(flag, false, 'Accepts a newer version than `version`.'),
  resolve_capabilities: defaulted(flag, false, 'Accepts a package that provides the name.'),
  skip_suggestions: optional(flag, 'Has no effect with apt.'),
  normalize: optional(flag, 'Has no effect with apt.'),
  pkg_verify: refused('pkg_verify', 'Salt has it for rpm only'),
};
type InstalledArgs = ArgsOf<typeof installedParams>;

function conclude(transaction: Transaction, success: string, changes: Dict = changesOf(transaction)): Outcome {
  const { repair, failure } = transaction;
  return { result: !failure, comment: [repair, failure?.message ?? success].filter(Boolean).join('\n'), changes };
}

function isMet({ name, version }: Target, database: PackageDatabase, args: InstalledArgs): boolean {
  const installed = database.versionOf(name);
  if (installed === '')
    return args.only_upgrade || (args.resolve_capabilities && database.providersOf(name).length > 0);
  if (version === undefined || satisfies(installed, version, args.ignore_epoch)) return true;
  return args.allow_updates && /^\d/.test(version) && compareVersions(installed, version, args.ignore_epoch) > 0;
}

/** Turns the version `latest` into a number. A package that is up to date is left without one. */
function resolveLatest(targets: readonly Target[], args: InstalledArgs, context: Context): readonly Target[] {
  const open = targets.filter(({ version }) => version === 'latest');
  if (open.length === 0) return targets;
  refreshIfDue(context, args.refresh, args.cache_valid_time);
  const database = packageDatabase(context);
  const offers = offersOf(namesOf(open), database, args.fromrepo);
  return targets.map((target) => {
    if (target.version !== 'latest') return target;
    const offer = offers.get(database.plainName(target.name));
    return { name: target.name, version: newerVersion(offer, database.versionOf(target.name)) };
  });
}

function planInstall(wanted: readonly Target[], args: InstalledArgs, context: Context): Plan {
  const targets = resolveLatest(wanted, args, context);
  const names = namesOf(targets).map(checkName);
  const database = packageDatabase(context);
  const missing = targets.filter((target) => args.reinstall || !isMet(target, database, args));
  const { hold } = args;
  const holds = hold === undefined ? [] : holdsToChange(context, names, hold);
  if (missing.length + holds.length === 0) return { comment: 'All specified packages are already installed' };

  const holdChanges = holds.map((each): [string, Dict] => [each, holdChange(hold === true)]);
  const summary = (verb: string): string =>
    [
      missing.length > 0 && `These packages ${verb} installed or updated: ${namesOf(missing).join(', ')}`,
      holds.length > 0 && `These packages ${verb} ${hold ? 'held' : 'released'}: ${holds.join(', ')}`,
    ]
      .filter(Boolean)
      .join('\n');
  const work = (): void => {
    if (hold === false) setHolds(context, names, false);
    if (missing.length > 0) {
      // Finding the latest versions has fetched the lists already.
      if (targets === wanted) refreshForInstall(missing, args, context);
      install(context, missing, args);
      verifyInstalled(missing, args, packageDatabase(context));
    }
    if (hold) setHolds(context, names, true);
  };
  return {
    comment: summary('would be'),
    changes: new Map([
      ...holdChanges,
      ...missing.map(({ name }): [string, Dict] => [name, dict({ old: database.versionOf(name), new: 'installed' })]),
    ]),
    apply(): Outcome {
      const transaction = transact(context, work);
      const { after, failure } = transaction;
      const reinstalled = args.reinstall && !failure ? names : [];
      const changes: Dict = new Map([
        ...holdChanges.filter(([each]) => after.find(each)?.held === hold),
        ...reinstalled.map((each): [string, Dict] => [
          each,
          dict({ old: after.versionOf(each), new: after.versionOf(each) }),
        ]),
        ...changesOf(transaction),
      ]);
      return conclude(transaction, summary('were'), changes);
    },
  };
}

/** A .deb may need nothing from the lists, so it is tried even if they cannot be fetched. */
function refreshForInstall(targets: readonly Target[], args: InstalledArgs, context: Context): void {
  try {
    refreshIfDue(context, args.refresh, args.cache_valid_time);
  } catch (error) {
    if (!(error instanceof PinchError) || args.refresh || targets.some(({ file }) => !file)) throw error;
    context.log.warn(error.message);
  }
}

function verifyInstalled(targets: readonly Target[], args: InstalledArgs, database: PackageDatabase): void {
  for (const { name } of targets.filter((target) => !isMet(target, database, args))) {
    const providers = database.providersOf(name).join(', ');
    if (!providers) throw new PinchError(`apt did not install the wanted version of ${name}`);
    throw new PinchError(`${name} is only provided by ${providers}: name that, or set 'resolve_capabilities'`);
  }
}

function uninstallState(name: string, verb: 'remove' | 'purge', doc: string): StateDeclaration {
  return defineState({
    name,
    doc,
    params: { name: installedParams.name, ...selectionParams, normalize: installedParams.normalize },
    check(args, context): Plan {
      const database = packageDatabase(context);
      const fits = ({ name, version }: Target): boolean =>
        version === undefined || satisfies(database.find(name)?.version ?? '', version, args.ignore_epoch);
      const names = namesOf(presentAmong(context, verb, targetsOf(args)).filter(fits));
      if (names.length === 0) return { comment: 'All specified packages are already absent' };
      return {
        comment: `These packages would be ${verb}d: ${names.join(', ')}`,
        changes: new Map(names.map((each) => [each, dict({ old: database.versionOf(each), new: `${verb}d` })])),
        apply(): Outcome {
          const transaction = transact(context, () => uninstall(verb, names));
          const comment = `These packages were ${verb}d: ${names.join(', ')}`;
          return conclude(transaction, comment, removalChanges(verb, transaction));
        },
      };
    },
  });
}

function planHolds(context: Context, toHold: readonly string[], toRelease: readonly string[]): Plan {
  const [holding, releasing] = [holdsToChange(context, toHold, true), holdsToChange(context, toRelease, false)];
  const changes = new Map([...holdReport(holding, true), ...holdReport(releasing, false)]);
  if (changes.size === 0) return { comment: 'The holds are as specified' };
  const listed = [...changes.keys()].join(', ');
  return {
    comment: `The hold would change for: ${listed}`,
    changes,
    apply(): Outcome {
      const transaction = transact(context, () => {
        setHolds(context, holding, true);
        setHolds(context, releasing, false);
      });
      return conclude(transaction, `The hold changed for: ${listed}`, transaction.failure ? new Map() : changes);
    },
  };
}

export const pkgStates: readonly StateDeclaration[] = [
  defineState({
    name: 'pkg.installed',
    doc: 'Packages are installed, at any version or a given one.',
    params: installedParams,
    sources: ({ sources, debconf = '' }) =>
      [...(sources?.values() ?? []), debconf].flatMap((source) => treeSources({ source: str(source) })),
    check(args, context): Plan {
      if (args.pkgs && args.sources) throw new PinchError("give 'pkgs' or 'sources', not both");
      return planInstall(args.sources ? fileTargets(context, args.sources) : targetsOf(args), args, context);
    },
  }),
  defineState({
    name: 'pkg.latest',
    doc: 'Packages are installed at the newest version that apt offers. Even a dry run fetches the package lists.',
    params: {
      ...installedParams,
      version: refused('version', 'use pkg.installed'),
      sources: refused('sources', 'use pkg.installed'),
    },
    sources: ({ debconf }) => treeSources({ source: debconf }),
    check(args, context): Plan {
      const settings = { ...args, version: undefined, sources: undefined };
      const targets = targetsOf(settings).map(({ name }) => ({ name, version: 'latest' }));
      return planInstall(targets, settings, context);
    },
  }),
  uninstallState('pkg.removed', 'remove', 'Packages are not installed. Their config files may stay.'),
  uninstallState('pkg.purged', 'purge', 'Packages and their config files are gone.'),
  defineState({
    name: 'pkg.held',
    doc: 'Packages are held, so that no upgrade changes them.',
    params: {
      name,
      pkgs: selectionParams.pkgs,
      replace: defaulted(flag, false, 'Releases all other packages.'),
    },
    check(args, context): Plan {
      const database = packageDatabase(context);
      const names = targetsOf(args).map((target) => database.plainName(target.name));
      const others = [...database.versions(({ held }) => held).keys()].filter((each) => !names.includes(each));
      return planHolds(context, names, args.replace ? others : []);
    },
  }),
  defineState({
    name: 'pkg.unheld',
    doc: 'Packages are not held.',
    params: { name, pkgs: selectionParams.pkgs, all: defaulted(flag, false, 'Releases every package.') },
    check(args, context): Plan {
      const everyHeld = [
        ...packageDatabase(context)
          .versions(({ held }) => held)
          .keys(),
      ];
      return planHolds(context, [], args.all ? everyHeld : namesOf(targetsOf(args)));
    },
  }),
  defineState({
    name: 'pkg.uptodate',
    doc: 'No installed package has an upgrade waiting.',
    params: {
      name: required(text, 'Only a label.'),
      refresh: defaulted(flag, false, 'Fetches the package lists first, even in a dry run.'),
      cache_valid_time: refreshParams.cache_valid_time,
      pkgs: optional(listOf(text), 'Upgrades only these.'),
      dist_upgrade: defaulted(flag, false, 'Also makes upgrades that add or remove packages.'),
      ...aptParams,
    },
    check(args, context): Plan {
      refreshIfDue(context, args.refresh, args.cache_valid_time);
      const database = packageDatabase(context);
      const only = args.pkgs?.filter((each) => database.versionOf(each) && !database.find(each)?.held);
      const everything = args.dist_upgrade ? 'dist-upgrade' : 'upgrade';
      const command = [...aptCommand(args), ...(only ? ['--only-upgrade', 'install', ...only] : [everything])];
      // After an interruption apt cannot say what it would do.
      const unfinished = database.isUnfinished();
      const upgrades = unfinished ? [] : [...simulate(command, database)];
      if (!unfinished && upgrades.length === 0) return { comment: 'The system is already up to date' };
      return {
        comment: unfinished ? 'An interrupted dpkg run would be repaired first' : 'Packages would be upgraded',
        changes: new Map(
          upgrades.map(([each, version]) => [each, dict({ old: database.versionOf(each), new: version })]),
        ),
        apply: () =>
          conclude(
            transact(context, () => runApt(command)),
            'The system was upgraded',
          ),
      };
    },
  }),
];
