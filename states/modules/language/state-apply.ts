import { type Chunk, compileHigh } from '../../compile/chunks.ts';
import type { High } from '../../compile/high.ts';
import type { Context } from '../../context.ts';
import { explainUnknown, loadCustomModules } from '../../custom/load.ts';
import { defineFunction, type FunctionDeclaration } from '../../declare.ts';
import { isReportable, PinchError } from '../../errors.ts';
import { type ArgsOf, anything, optional, required, text } from '../../params.ts';
import { runStates } from '../../run/runner.ts';
import { didYouMean } from '../../suggest.ts';
import { type Assignment, explainTop } from '../../top/assign.ts';
import { type Dict, dict, type Value } from '../../values/value.ts';
import { commaList } from '../software/kinds.ts';
import {
  declarationsOf,
  modsParam,
  namedDeclarations,
  RETCODE,
  type Setup,
  setUp,
  setUpNamed,
  setupParams,
  unlessBroken,
} from './state-setup.ts';

const { test, ...otherSetup } = setupParams;

const runParams = {
  test,
  exclude: optional(anything, 'SLS names or globs to leave out, or a list of `{sls: …}` and `{id: …}`.'),
  ...otherSetup,
  sync_mods: optional(anything, "Has no effect: every job uses the tree's current modules."),
};

const highstateParams = { ...runParams, whitelist: optional(commaList, 'Runs only these of the assigned SLS files.') };
const applyParams = {
  mods: optional(commaList, 'SLS names or globs. Without them, the highstate.'),
  ...highstateParams,
};

function report(context: Context, chunks: readonly Chunk[], wanted?: readonly Chunk[]): Dict {
  const { results, succeeded } = runStates(context, chunks, wanted);
  // Salt counts a run without a single state as failed.
  context.job.retcode = succeeded && results.size > 0 ? 0 : RETCODE.stateFailed;
  return results;
}

function runHigh(context: Context, high: High, exclude: Value | undefined): Value {
  if (exclude) high.excludes.push(...(Array.isArray(exclude) ? exclude : (commaList.read(exclude) ?? [exclude])));
  const chunks = compileHigh(high);
  return unlessBroken(context, high, () => report(context, chunks));
}

function runSls(outer: Context, mods: readonly string[], args: ArgsOf<typeof runParams>): Value {
  const context = setUpNamed(outer, args);
  return runHigh(context, namedDeclarations(context, mods), args.exclude);
}

function runHighstate(outer: Context, args: ArgsOf<typeof highstateParams>, topFile?: string): Value {
  if (!outer.job.memo.has('grainsSynced')) outer.host.syncGrains(outer);
  const context = setUp(outer, args);
  if (topFile !== undefined) context.opts.set('state_top', topFile);
  let assigned: Assignment[];
  try {
    assigned = explainTop(context).filter(({ sls }) => args.whitelist?.includes(sls) ?? true);
  } catch (error) {
    if (!isReportable(error)) throw error;
    return noStates(context, `Cannot tell which states to run: ${error.message}`);
  }
  if (assigned.length === 0) return noStates(context, 'No top file or inventory assigns states to this device');
  const high = declarationsOf(context, assigned);
  const isEmpty = high.blocks.size + high.extensions.length + high.problems.length === 0;
  return isEmpty ? noStates(context, 'The assigned SLS files hold no states') : runHigh(context, high, args.exclude);
}

/** Salt's result for a highstate with nothing to run. */
function noStates({ job }: Context, comment: string): Dict {
  job.retcode = RETCODE.stateFailed;
  const result = dict({ result: false, comment, name: 'No States', changes: dict(), __run_num__: 0 });
  return dict({ 'no_|-states_|-states_|-None': result });
}

function apply(args: ArgsOf<typeof applyParams>, context: Context): Value {
  const mods = args.mods?.filter(Boolean) ?? [];
  return mods.length > 0 ? runSls(context, mods, args) : runHighstate(context, args);
}

function runId(outer: Context, id: string, mods: readonly string[], setup: Setup): Value {
  const context = setUpNamed(outer, setup);
  const high = namedDeclarations(context, mods);
  const chunks = compileHigh(high);
  return unlessBroken(context, high, () => {
    const wanted = chunks.filter((chunk) => chunk.id === id);
    if (wanted.length > 0) return report(context, chunks, wanted);
    throw new PinchError(`there is no ID '${id}' in ${mods.join(', ')}${didYouMean(id, high.blocks.keys())}`);
  });
}

function runSingle(context: Context, state: string, name: string, args: Dict): Value {
  const { saltenv, registry } = context;
  loadCustomModules(context, saltenv);
  if (!registry.states.has(state)) throw new PinchError(explainUnknown(context, 'states', state));
  const [module = '', fun = ''] = state.split('.');
  const low = new Map([...args, ...dict({ state: module, fun, name, __id__: name, __env__: saltenv })]);
  return report(context, [{ module, fun, id: name, name, saltenv, low }]);
}

export const applyFunctions: readonly FunctionDeclaration[] = [
  defineFunction({
    name: 'state.apply',
    doc: 'Applies the named SLS files, or without names the highstate.',
    params: applyParams,
    run: apply,
  }),
  defineFunction({
    name: 'state.test',
    doc: '`state.apply` as a dry run.',
    params: applyParams,
    run: (args, context) => apply({ ...args, test: true }, context),
  }),
  defineFunction({
    name: 'state.highstate',
    doc: 'Loads the grains afresh, then applies all that the top file and the inventory assign.',
    params: highstateParams,
    run: (args, context) => runHighstate(context, args),
  }),
  defineFunction({
    name: 'state.reapply',
    doc: 'A highstate from the publication that the device already has. It releases nothing.',
    params: highstateParams,
    run: (args, context) => runHighstate(context, args),
  }),
  defineFunction({
    name: 'state.top',
    doc: 'A highstate from another top file.',
    params: { topfn: required(text, "The top file's path in the tree."), ...highstateParams },
    run: (args, context) => runHighstate(context, args, args.topfn),
  }),
  defineFunction({
    name: 'state.sls',
    doc: 'Applies the named SLS files.',
    params: { mods: modsParam, ...runParams },
    run: (args, context) => runSls(context, args.mods, args),
  }),
  defineFunction({
    name: 'state.sls_id',
    doc: 'Applies one ID of the named SLS files, with its requisites.',
    params: { id_: required(text, 'The ID.'), mods: modsParam, ...setupParams },
    run: (args, context) => runId(context, args.id_, args.mods, args),
  }),
  defineFunction({
    name: 'state.single',
    doc: 'Applies one state that is given on the command line.',
    params: {
      fun: required(text, 'Such as `pkg.installed`.'),
      name: required(text, "The state's name."),
      ...setupParams,
    },
    rest: "Keyword arguments are the state's.",
    run(args, context, { positional, keywords }) {
      if (positional.length > 0) throw new PinchError("state.single: give the state's arguments as name=value");
      return runSingle(setUp(context, args), args.fun, args.name, keywords);
    },
  }),
];
