// Plans that are made of several changes, each of which may or may not be needed.
import type { Outcome, Plan } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import type { Dict, Key, Value } from '../../values/value.ts';

export interface Step {
  /** Its entry in `changes`. */
  readonly key: Key;
  readonly value: Value;
  run(): void;
}

/**
 * `goal` completes "would be", as in `['/mnt', 'mounted']`. Steps that are not needed are given as false or undefined.
 * If one fails, the state fails and reports the steps before it.
 */
export function planSteps(subject: string, goal: string, candidates: readonly (Step | false | undefined)[]): Plan {
  const steps = candidates.filter((step): step is Step => Boolean(step));
  if (steps.length === 0) return { comment: `${subject} is already ${goal}` };
  const apply = (): Outcome => {
    const changes: Dict = new Map();
    for (const step of steps) {
      try {
        step.run();
      } catch (error) {
        if (error instanceof PinchError) return { result: false, comment: error.message, changes };
        throw error;
      }
      changes.set(step.key, step.value);
    }
    return { comment: `${subject} is now ${goal}` };
  };
  return {
    comment: `${subject} would be ${goal}`,
    changes: new Map(steps.map(({ key, value }) => [key, value])),
    apply,
  };
}

/** One action with all of its `changes`. Without an action, there is nothing to do. */
export function planAction(
  subject: string,
  goal: string,
  changes: Dict,
  action: (() => void) | false | undefined,
): Plan {
  if (!action) return { comment: `${subject} is already ${goal}` };
  const apply = (): Outcome => {
    action();
    return { comment: `${subject} is now ${goal}`, changes };
  };
  return { comment: `${subject} would be ${goal}`, changes, apply };
}

/** For the states whose dry run in Salt reports no changes, which `onchanges` and `prereq` can tell. */
export function withoutPrediction(plan: Plan): Plan {
  return 'apply' in plan ? { ...plan, changes: new Map() } : plan;
}

export function settle(plan: Plan): Outcome {
  return 'apply' in plan ? plan.apply() : plan;
}

/** Runs a plan for an execution function, and says whether there was anything to do. */
export function carryOut(plan: Plan): boolean {
  const outcome = settle(plan);
  if (outcome.result === false) throw new PinchError(outcome.comment);
  return 'apply' in plan;
}
