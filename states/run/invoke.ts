// Runs one state whose requisites are met: guards, check, apply, check_cmd and retries.
import type { Chunk } from '../compile/chunks.ts';
import type { Context } from '../context.ts';
import { explainUnknown } from '../custom/load.ts';
import type { Outcome, Plan, StateContext, StateDeclaration } from '../declare.ts';
import { describeLocation, InputUnavailable, messageOf, PinchError } from '../errors.ts';
import { noteActivity } from '../system/activity.ts';
import { withDefaultUser } from '../system/command.ts';
import { globMatch } from '../text/glob.ts';
import { str } from '../values/print.ts';
import { type Dict, truthy } from '../values/value.ts';
import { bindState, declarationOf, type StateArguments, umaskOf } from './arguments.ts';
import type { Graph } from './graph.ts';
import { applyCheckCmd, checkGuards } from './guards.ts';
import { saltenvOf } from './prefetch.ts';
import { failure, type Result } from './result.ts';
import { withRetries } from './retry.ts';
import { fillSlots } from './slots.ts';

interface Step {
  readonly guarded: boolean;
  /** For a reaction: the states whose changes caused it. */
  readonly triggers?: readonly Chunk[];
  readonly requiredStates?: StateContext['requiredStates'];
}

export function invoke(context: Context, chunk: Chunk, graph: Graph): Result {
  return perform(context, chunk, { guarded: true, requiredStates: () => graph.namedByRequire(chunk) });
}

/** The state's reaction to `watch` or `listen`. */
export function react(context: Context, chunk: Chunk, step: Step): Result {
  return perform(context, chunk, step);
}

function perform(outer: Context, chunk: Chunk, step: Step): Result {
  const context = { ...outer, saltenv: saltenvOf(chunk) };
  const { low } = chunk;
  const result = orFailure(context, () => {
    const declaration = usableDeclaration(context, chunk, step);
    return withRetries(context, low.get('retry'), () =>
      orFailure(context, () => attempt(context, chunk, declaration, step)),
    );
  });
  if (!truthy(low.get('reload_grains')) || context.test) return result;
  return orFailure(
    context,
    () => {
      context.host.syncGrains(context);
      return result;
    },
    result.changes,
  );
}

function usableDeclaration(context: Context, chunk: Chunk, { triggers }: Step): StateDeclaration {
  const name = `${chunk.module}.${chunk.fun}`;
  const declaration = declarationOf(context, chunk);
  if (!declaration) throw new PinchError(explainUnknown(context, 'states', name), chunk.location);
  if (triggers && !declaration.onWatch)
    throw new PinchError(`${name} has no reaction to 'listen'; use 'onchanges'`, chunk.location);
  const disabled = context.grains.get('state_runs_disabled');
  if (Array.isArray(disabled) && disabled.some((pattern) => globMatch(str(pattern), name))) {
    throw new PinchError(`${name} is turned off by the grain 'state_runs_disabled'`);
  }
  return declaration;
}

function attempt(
  context: Context,
  chunk: Chunk,
  declaration: StateDeclaration,
  { guarded, triggers, requiredStates }: Step,
): Result {
  // A state that declares one of the runner's arguments gives it a meaning of its own.
  const leftToRunner = (key: string): boolean => chunk.low.has(key) && !Object.hasOwn(declaration.params, key);
  const verify = (result: Result): Result =>
    leftToRunner('check_cmd')
      ? orFailure(context, () => applyCheckCmd(context, chunk.low, result), result.changes)
      : result;

  const guardResult = guarded ? checkGuards(context, chunk.low) : undefined;
  if (guardResult) return verify(guardResult);
  const low = fillSlots(context, chunk.low);
  const { args, extra, warnings } = bindAt(chunk, declaration, low);
  const stateContext: StateContext = {
    ...context,
    id: chunk.id,
    sls: chunk.sls ?? '',
    extra,
    requiredStates,
    low: triggers
      ? new Map(low).set(
          '__changed__',
          triggers.map(({ module, id }) => `${module}: ${id}`),
        )
      : low,
  };
  const runas = leftToRunner('runas') && truthy(low.get('runas')) ? str(low.get('runas') ?? null) : undefined;
  const plan = (): Plan =>
    triggers && declaration.onWatch ? declaration.onWatch(args, stateContext) : declaration.check(args, stateContext);
  const umask = leftToRunner('umask') ? umaskOf(low) : undefined;
  const result = withDefaultUser(runas, () => withUmask(umask, () => carryOut(context, chunk, plan())));
  return verify({ ...result, warnings: [...warnings, ...(result.warnings ?? [])] });
}

function withUmask(mask: number | undefined, work: () => Result): Result {
  if (mask === undefined) return work();
  const outer = process.umask(mask);
  try {
    return work();
  } finally {
    process.umask(outer);
  }
}

function bindAt({ location }: Chunk, declaration: StateDeclaration, low: Dict): StateArguments {
  try {
    const bound = bindState(declaration, low);
    return location
      ? { ...bound, warnings: bound.warnings.map((text) => `${describeLocation(location)}: ${text}`) }
      : bound;
  } catch (error) {
    throw error instanceof PinchError ? new PinchError(`${declaration.name}: ${error.reason}`, location) : error;
  }
}

function carryOut(context: Context, chunk: Chunk, plan: Plan): Result {
  if (!('apply' in plan)) return toResult(plan, new Map());
  const { comment, changes, stillReacts } = plan;
  if (context.test) return { result: null, comment, changes, stillReacts };
  context.host.observer?.beforeApply(chunk);
  noteActivity();
  const outcome = plan.apply();
  return { ...toResult(outcome, outcome.result === false ? new Map() : changes), stillReacts };
}

function toResult({ result = true, comment, changes, warnings }: Outcome, predicted: Dict): Result {
  return { result, comment, changes: changes ?? predicted, warnings };
}

/** Any error fails just this state. Missing input alone ends the run. */
function orFailure(context: Context, work: () => Result, changes: Dict = new Map()): Result {
  try {
    return work();
  } catch (error) {
    if (error instanceof InputUnavailable) throw error;
    if (error instanceof Error && !(error instanceof PinchError)) context.log.debug(error.stack ?? error.message);
    return { ...failure(messageOf(error)), changes };
  }
}
