import { type Chunk, compileHigh, toChunks } from '../../compile/chunks.ts';
import { type High, showHigh } from '../../compile/high.ts';
import { verifyHigh } from '../../compile/verify.ts';
import type { Context } from '../../context.ts';
import { defineFunction, type FunctionDeclaration } from '../../declare.ts';
import { required } from '../../params.ts';
import { byEnvironment, explainTop } from '../../top/assign.ts';
import type { Value } from '../../values/value.ts';
import { commaList } from '../software/kinds.ts';
import {
  declarationsOf,
  modsParam,
  namedDeclarations,
  type Setup,
  setUp,
  setUpNamed,
  setupParams,
  unlessBroken,
} from './state-setup.ts';

const namedParams = { mods: modsParam, ...setupParams };

/** As written: `extend`, `exclude` and the `_in` requisites are not yet applied. */
function verified(outer: Context, args: Setup & { readonly mods: readonly string[] }): High {
  const high = namedDeclarations(setUpNamed(outer, args), args.mods);
  verifyHigh(high);
  return high;
}

function assigned(outer: Context, setup: Setup): High {
  const context = setUp(outer, setup);
  return declarationsOf(context, explainTop(context));
}

function showCompiled(context: Context, setup: Setup, show: (chunks: readonly Chunk[]) => Value): Value {
  const high = assigned(context, setup);
  const chunks = compileHigh(high);
  return unlessBroken(context, high, () => show(chunks));
}

export const showFunctions: readonly FunctionDeclaration[] = [
  defineFunction({
    name: 'state.show_top',
    doc: 'The SLS names that the top file and the inventory assign, by environment.',
    params: setupParams,
    run(args, context) {
      const groups = byEnvironment(explainTop(setUp(context, args)));
      context.job.retcode = 0;
      return new Map(Array.from(groups, ([saltenv, group]) => [saltenv, group.map(({ sls }) => sls)]));
    },
  }),
  defineFunction({
    name: 'state.show_highstate',
    doc: 'The rendered declarations of the highstate, by ID.',
    params: setupParams,
    run(args, context) {
      const high = assigned(context, args);
      return unlessBroken(context, high, () => showHigh(high));
    },
  }),
  defineFunction({
    name: 'state.show_lowstate',
    doc: 'The states of the highstate in order, with `extend`, `exclude` and the `_in` requisites applied.',
    params: setupParams,
    run: (args, context) => showCompiled(context, args, (chunks) => chunks.map(({ low }) => low)),
  }),
  defineFunction({
    name: 'state.show_states',
    doc: 'The SLS files whose states the highstate runs, in order.',
    params: setupParams,
    run: (args, context) => showCompiled(context, args, (chunks) => [...new Set(chunks.map(({ sls = '' }) => sls))]),
  }),
  defineFunction({
    name: 'state.show_sls',
    doc: 'The rendered declarations of the named SLS files, by ID.',
    params: namedParams,
    run(args, context) {
      const high = verified(context, args);
      return unlessBroken(context, high, () => showHigh(high));
    },
  }),
  defineFunction({
    name: 'state.show_low_sls',
    doc: 'The states of the named SLS files in order, before `extend`, `exclude` and the `_in` requisites are applied.',
    params: namedParams,
    run(args, context) {
      const high = verified(context, args);
      return unlessBroken(context, high, () => toChunks(high).map(({ low }) => low));
    },
  }),
  defineFunction({
    name: 'state.sls_exists',
    doc: 'Whether the named SLS files exist and render.',
    params: namedParams,
    run: (args, context) => unlessBroken(context, verified(context, args), () => true) === true,
  }),
  defineFunction({
    name: 'state.id_exists',
    doc: 'Whether the named SLS files declare all of these IDs.',
    params: { ids: required(commaList, 'State IDs.'), ...namedParams },
    run(args, context) {
      const high = verified(context, args);
      return unlessBroken(context, high, () => args.ids.every((id) => high.blocks.has(id)));
    },
  }),
];
