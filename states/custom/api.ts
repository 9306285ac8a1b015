// What `require('pinch')` gives the modules in `_modules/` and `_states/`.
export { callFunction } from '../call.ts';
export type { Context } from '../context.ts';
export type {
  FunctionDeclaration,
  Module,
  Outcome,
  Pending,
  Plan,
  StateContext,
  StateDeclaration,
} from '../declare.ts';
export { defineFunction, defineState } from '../declare.ts';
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
