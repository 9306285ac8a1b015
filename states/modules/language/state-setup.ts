// The arguments that all `state.*` functions share, and the context and declarations that they lead to.
import { describeProblem, type High } from '../../compile/high.ts';
import { loadHigh, type Wanted } from '../../compile/load.ts';
import type { Context } from '../../context.ts';
import { loadCustomModules } from '../../custom/load.ts';
import { type ArgsOf, flag, mapping, optional, required, text } from '../../params.ts';
import { pinnedEnvironment } from '../../top/assign.ts';
import { merge } from '../../values/merge.ts';
import { str } from '../../values/print.ts';
import { truthy, type Value } from '../../values/value.ts';
import { commaList } from '../software/kinds.ts';

export const RETCODE = { compileError: 1, stateFailed: 2 } as const;

export const modsParam = required(commaList, 'SLS names or globs.');

export const setupParams = {
  test: optional(flag, 'A dry run: reports what would change.'),
  saltenv: optional(text, 'The environment to take the states from.'),
  pillarenv: optional(text, 'The environment to take pillar from.'),
  pillar: optional(mapping, 'Values to merge over the pillar.'),
  queue: optional(flag, 'Has no effect here: the minion runs one state run at a time.'),
  concurrent: optional(flag, 'Has no effect: the minion runs one state run at a time.'),
};

export type Setup = ArgsOf<typeof setupParams>;

export function setUp(context: Context, { test: asked, saltenv: named, pillarenv: chosen, pillar }: Setup): Context {
  const test = asked ?? (context.test || truthy(context.opts.get('test')) || context.pillar.get('test') === true);
  const saltenv = named ?? pinnedEnvironment(context.opts);
  const pillarenv = chosen ?? (truthy(context.opts.get('pillarenv_from_saltenv')) ? named : undefined);
  const opts = new Map(context.opts).set('test', test).set('saltenv', saltenv ?? null);
  if (pillarenv !== undefined) opts.set('pillarenv', pillarenv);
  const compiled = pillarenv === undefined ? context.pillar : context.host.pillarFrom(pillarenv);
  const strategy = str(opts.get('pillar_source_merging_strategy') ?? 'smart');
  const mergeLists = truthy(opts.get('pillar_merge_lists'));
  const merged = pillar ? merge(compiled, pillar, { strategy, mergeLists }) : compiled;
  return { ...context, opts, test, saltenv: saltenv ?? context.saltenv, pillar: merged };
}

/** For SLS files that are named, not assigned, Salt fixes the environment. */
export function setUpNamed(context: Context, setup: Setup): Context {
  const prepared = setUp(context, setup);
  prepared.opts.set('saltenv', prepared.saltenv);
  return prepared;
}

export function declarationsOf(context: Context, wanted: readonly Wanted[]): High {
  for (const saltenv of new Set(wanted.map((each) => each.saltenv))) loadCustomModules(context, saltenv);
  return loadHigh(context, wanted);
}

export function namedDeclarations(context: Context, mods: readonly string[]): High {
  return declarationsOf(
    context,
    mods.map((sls) => ({ saltenv: context.saltenv, sls })),
  );
}

/** Gives the answer, or else the list of problems with its exit code. */
export function unlessBroken(context: Context, { problems, warnings }: High, answer: () => Value): Value {
  for (const warning of warnings) context.log.warn(describeProblem(warning));
  // What a template's calls left here is not the job's exit code.
  context.job.retcode = problems.length > 0 ? RETCODE.compileError : 0;
  return problems.length > 0 ? problems.map(describeProblem) : answer();
}
