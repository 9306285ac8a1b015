import type { Context, RegistryTable } from '../../context.ts';
import { loadCustomModules } from '../../custom/load.ts';
import { defineFunction, type FunctionDeclaration } from '../../declare.ts';
import { type ArgsOf, anything, flag, optional } from '../../params.ts';
import { killJob } from '../../run/kill-job.ts';
import { dict } from '../../values/value.ts';
import { commaList } from '../software/kinds.ts';

const syncParams = {
  saltenv: optional(commaList, "The environments; by default the device's own."),
  refresh: optional(flag, 'Has no effect: what is synced is always loaded.'),
};

type SyncArgs = ArgsOf<typeof syncParams>;

function syncGrains(context: Context, { saltenv }: SyncArgs): string[] {
  // A copy of the context compiles pillar, which may need the very grains that are yet to be synced.
  if (!saltenv) return context.host.syncGrains(context);
  return saltenv.flatMap((each) => context.host.syncGrains({ ...context, saltenv: each }));
}

/** Every job loads the tree's modules anyway, so this only lists them, and fails for one that is broken. */
function syncModules(context: Context, { saltenv }: SyncArgs, kind: RegistryTable): string[] {
  const modules = (saltenv ?? [context.saltenv]).flatMap((each) => loadCustomModules(context, each));
  const own = modules.filter((module) => module.kind === kind);
  if (own.some(({ fault }) => fault)) context.job.retcode = 1;
  return own.map(({ name, fault }) => fault?.message ?? `${kind === 'states' ? 'states' : 'modules'}.${name}`);
}

const waitParams = {
  wait: optional(anything, 'Has no effect.'),
  timeout: optional(anything, 'Has no effect.'),
};

export const saltutilFunctions: readonly FunctionDeclaration[] = [
  defineFunction({
    name: 'saltutil.sync_grains',
    doc: 'Loads the grains of `_grains/` and `grains_url` afresh, and lists the modules that changed and the sources that failed.',
    params: syncParams,
    run: (args, context) => syncGrains(context, args),
  }),
  defineFunction({
    name: 'saltutil.sync_modules',
    doc: 'Lists the modules of `_modules/`, and says why one does not load. Every job uses the current ones.',
    params: syncParams,
    run: (args, context) => syncModules(context, args, 'functions'),
  }),
  defineFunction({
    name: 'saltutil.sync_states',
    doc: 'Lists the modules of `_states/`, and says why one does not load. Every job uses the current ones.',
    params: syncParams,
    run: (args, context) => syncModules(context, args, 'states'),
  }),
  defineFunction({
    name: 'saltutil.sync_all',
    doc: '`sync_grains`, `sync_modules` and `sync_states` in one.',
    params: syncParams,
    run: (args, context) =>
      dict({
        grains: syncGrains(context, args),
        modules: syncModules(context, args, 'functions'),
        states: syncModules(context, args, 'states'),
      }),
  }),
  defineFunction({
    name: 'saltutil.refresh_grains',
    doc: 'Loads the grains afresh.',
    params: { refresh_pillar: optional(flag, 'Has no effect: each job comes with its pillar.') },
    run(_args, context) {
      context.host.syncGrains(context);
      return true;
    },
  }),
  defineFunction({
    name: 'saltutil.refresh_pillar',
    aliases: ['saltutil.pillar_refresh', 'saltutil.refresh_modules', 'saltutil.refresh_matchers', 'sys.reload_modules'],
    doc: 'Returns True. There is nothing to refresh, since each job comes with its pillar and modules.',
    params: waitParams,
    run: () => true,
  }),
  killJob,
];
