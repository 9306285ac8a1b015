import type { Context } from '../../../context.ts';
import { defineFunction, type FunctionDeclaration } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { defaulted, flag, integer, optional, type Rest, required, text } from '../../../params.ts';
import { globMatch } from '../../../text/glob.ts';
import { str } from '../../../values/print.ts';
import type { Dict, Value } from '../../../values/value.ts';
import { aptGet, refreshIfDue, refreshLists, runApt, type Transaction, transact } from './apt.ts';
import { newerVersion, offersOf, simulate } from './available.ts';
import { hasOnlyConfig, packageDatabase } from './database.ts';
import {
  aptCommand,
  aptParams,
  changesOf,
  fileTargets,
  holdReport,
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
import { compareVersions } from './version.ts';

const name = optional(text, 'The package, or several with commas.');
const refresh = defaulted(flag, true, 'Fetches the package lists first.');
const cache_valid_time = optional(integer, 'Does not fetch lists that are younger than this many seconds.');
const NAMES = 'The packages.';

function listedTargets(args: Parameters<typeof targetsOf>[0]): Target[] {
  return targetsOf(args).flatMap((target) => target.name.split(',').map((name) => ({ ...target, name })));
}

function change(context: Context, work: () => void): Transaction {
  const transaction = transact(context, work);
  if (transaction.failure) throw transaction.failure;
  return transaction;
}

/** One name gives one answer, and several give a mapping. */
function forEachName(names: readonly string[], answer: (name: string) => Value): Value {
  const [only, ...more] = names;
  if (only === undefined) return '';
  return more.length === 0 ? answer(only) : new Map(names.map((each) => [each, answer(each)]));
}

function namesIn({ positional, keywords }: Rest): string[] {
  for (const key of keywords.keys()) throw new PinchError(`there is no argument '${key}'`);
  return positional.map(str);
}

function latestVersions(context: Context, rest: Rest): Value {
  const keywords = new Map(rest.keywords);
  const [fetchFirst, fromrepo] = ['refresh', 'fromrepo'].map((key) => keywords.get(key));
  for (const key of ['refresh', 'fromrepo']) keywords.delete(key);
  const names = namesIn({ ...rest, keywords });
  refreshIfDue(context, fetchFirst === false ? false : undefined);
  const database = packageDatabase(context);
  const offers = offersOf(names, database, fromrepo ? str(fromrepo) : undefined);
  return forEachName(
    names,
    (each) => newerVersion(offers.get(database.plainName(each)), database.versionOf(each)) ?? '',
  );
}

function uninstallFunction(verb: 'remove' | 'purge', doc: string): FunctionDeclaration {
  return defineFunction({
    name: `pkg.${verb}`,
    doc,
    params: { name, pkgs: selectionParams.pkgs },
    run(args, context): Dict {
      const names = namesOf(presentAmong(context, verb, listedTargets(args)));
      return removalChanges(
        verb,
        change(context, () => uninstall(verb, names)),
      );
    },
  });
}

function holdFunction(verb: 'hold' | 'unhold', doc: string): FunctionDeclaration {
  return defineFunction({
    name: `pkg.${verb}`,
    doc,
    params: { name, pkgs: selectionParams.pkgs },
    run(args, context): Dict {
      const names = namesOf(listedTargets(args));
      return holdReport(names, verb === 'hold', setHolds(context, names, verb === 'hold'));
    },
  });
}

export const pkgFunctions: readonly FunctionDeclaration[] = [
  defineFunction({
    name: 'pkg.version',
    doc: 'The installed version of a package, or empty text. Several names or a pattern give a mapping.',
    params: {},
    rest: NAMES,
    run(_, context, rest): Value {
      const database = packageDatabase(context);
      const names = namesIn(rest);
      if (!names.some((each) => each.includes('*'))) return forEachName(names, (each) => database.versionOf(each));
      return new Map([...database.versions()].filter(([each]) => names.some((pattern) => globMatch(pattern, each))));
    },
  }),
  defineFunction({
    name: 'pkg.latest_version',
    aliases: ['pkg.available_version'],
    doc: 'The version that an install or upgrade would bring, or empty text. Several names give a mapping.',
    params: {},
    rest: 'The packages, `fromrepo`, and `refresh=False` to use the lists as they are.',
    run: (_, context, rest) => latestVersions(context, rest),
  }),
  defineFunction({
    name: 'pkg.upgrade_available',
    doc: 'Whether apt offers a newer version of a package.',
    params: { name: required(text, 'The package.') },
    run: (args, context) => latestVersions(context, { positional: [args.name], keywords: new Map() }) !== '',
  }),
  defineFunction({
    name: 'pkg.version_cmp',
    doc: 'Compares two versions as dpkg does: -1, 0 or 1.',
    params: {
      pkg1: required(text, 'A version.'),
      pkg2: required(text, 'Another.'),
      ignore_epoch: defaulted(flag, false, 'Leaves the epochs out.'),
    },
    run: ({ pkg1, pkg2, ignore_epoch }) => compareVersions(pkg1, pkg2, ignore_epoch),
  }),
  defineFunction({
    name: 'pkg.list_pkgs',
    doc: 'The installed packages and their versions.',
    params: {
      versions_as_list: defaulted(flag, false, 'Gives each version in a list.'),
      removed: defaulted(flag, false, 'Lists instead the packages of which only config files are left.'),
    },
    run({ versions_as_list, removed }, context): Dict {
      const versions = packageDatabase(context).versions(removed ? hasOnlyConfig : undefined);
      return versions_as_list ? new Map(Array.from(versions, ([each, version]) => [each, [version]])) : versions;
    },
  }),
  defineFunction({
    name: 'pkg.list_upgrades',
    doc: 'The upgrades that are waiting, with their versions.',
    params: { refresh, dist_upgrade: defaulted(flag, true, 'Includes those that add or remove packages.') },
    run(args, context): Dict {
      refreshIfDue(context, args.refresh);
      const steps = simulate([...aptGet(), args.dist_upgrade ? 'dist-upgrade' : 'upgrade'], packageDatabase(context));
      return new Map([...steps].filter(([, version]) => version !== ''));
    },
  }),
  defineFunction({
    name: 'pkg.refresh_db',
    doc: 'Fetches the package lists. For each source: True if it was fetched, None if unchanged, False if passed over.',
    params: { failhard: defaulted(flag, false, 'Fails if a source cannot be reached.') },
    run({ failhard }, context): Dict {
      const output = refreshLists(context, ...(failhard ? ['--error-on=any'] : []));
      const lines = output.matchAll(/^(Get|Hit|Ign|Err):\d+ (.*?)(?: \[.*B\])?$/gm);
      return new Map(Array.from(lines, ([, verb, source = '']) => [source, verb === 'Hit' ? null : verb === 'Get']));
    },
  }),
  defineFunction({
    name: 'pkg.install',
    doc: 'Installs or upgrades packages, and returns the old and new versions.',
    params: {
      name,
      refresh: defaulted(flag, false, refresh.doc),
      ...selectionParams,
      sources: sourcesParam,
      cache_valid_time,
      ...installParams,
    },
    run(args, context): Dict {
      const targets = args.sources ? fileTargets(context, args.sources) : listedTargets(args);
      refreshIfDue(context, args.refresh, args.cache_valid_time);
      return changesOf(change(context, () => install(context, targets, args)));
    },
  }),
  defineFunction({
    name: 'pkg.upgrade',
    doc: 'Upgrades all packages, and returns the old and new versions.',
    params: {
      refresh,
      dist_upgrade: defaulted(flag, false, 'Also makes upgrades that add or remove packages.'),
      cache_valid_time,
      ...aptParams,
    },
    run(args, context): Dict {
      refreshIfDue(context, args.refresh, args.cache_valid_time);
      return changesOf(
        change(context, () => runApt([...aptCommand(args), args.dist_upgrade ? 'dist-upgrade' : 'upgrade'])),
      );
    },
  }),
  defineFunction({
    name: 'pkg.autoremove',
    doc: 'Removes the packages that nothing needs any more.',
    params: {
      list_only: defaulted(flag, false, 'Only names them.'),
      purge: defaulted(flag, false, 'Removes their config files too.'),
    },
    run({ list_only, purge }, context): Value {
      const command = [...aptGet(), ...(purge ? ['--purge'] : []), 'autoremove'];
      if (list_only) return [...simulate(command, packageDatabase(context)).keys()].sort();
      return changesOf(change(context, () => runApt(command)));
    },
  }),
  uninstallFunction('remove', 'Removes packages, and returns the old versions.'),
  uninstallFunction('purge', 'Removes packages with their config files.'),
  holdFunction('hold', 'Holds packages at their versions.'),
  holdFunction('unhold', 'Releases held packages.'),
];
