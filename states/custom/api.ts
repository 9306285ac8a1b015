// What `require('pinch')` gives the modules in `_modules/` and `_states/`.
export { callFunction } from '../call.ts';
export type { Context } from '../context.ts';
export type { StateContext } from '../declare.ts';
export { PinchError } from '../errors.ts';
export type { ArgsOf, Kind, Param, Params } from '../params.ts';
export {
  anything,
  defaulted,
  flag,
  integer,
  listOf,
  mapping,
  number,
  oneOf,
  optional,
  required,
  seconds,
  text,
} from '../params.ts';
export { readIfExists, writeAtomically } from '../system/atomic.ts';
export { run, runOrFail, which } from '../system/command.ts';
export { unifiedDiff } from '../system/diff.ts';
export { toPlain } from '../values/pack.ts';
export { type Dict, dict, type Value } from '../values/value.ts';
export type { Data, FunctionDeclaration, Mapping, Outcome, Pending, Plan, StateDeclaration } from './declare.ts';
export { defineFunction, defineState } from './declare.ts';
