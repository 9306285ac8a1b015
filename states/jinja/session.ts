import type { Context } from '../context.ts';
import { describeLocation, InputUnavailable, type Location, PinchError } from '../errors.ts';
import { type Dict, truthy, typeName, type Value } from '../values/value.ts';
import { LIMITS } from './limits.ts';
import type { Loader } from './loader.ts';
import { NO_KEYWORDS } from './python/builtin.ts';
import { TemplateObject, Undefined } from './python/objects.ts';

const STEPS_BETWEEN_CLOCK_READS = 16;
const CALLERS_SHOWN = 5;

/** One render, through all its imports: where it is, and how much it has spent. */
export class Session {
  /** The statement that is running. */
  location: Location;
  private readonly callers: Location[] = [];
  private readonly isStrict: boolean;
  private steps = 0;
  private deadline = now() + LIMITS.seconds;

  constructor(
    readonly context: Context,
    readonly loader: Loader,
    file: string,
    /** What the caller handed to the template. */
    readonly variables: Dict,
  ) {
    this.location = { file };
    this.isStrict = !truthy(context.opts.get('allow_undefined'));
  }

  missing(explain: () => string): Undefined {
    return new Undefined(explain, this.isStrict);
  }

  call(callee: Value, positional: readonly Value[], keywords: ReadonlyMap<string, Value> = NO_KEYWORDS): Value {
    if (callee instanceof TemplateObject && callee.call) return callee.call({ positional, keywords }, this);
    throw new PinchError(`${typeName(callee)} cannot be called`);
  }

  step(): void {
    this.steps += 1;
    if (this.steps % STEPS_BETWEEN_CLOCK_READS !== 0) return;
    if (this.steps > LIMITS.steps) throw new PinchError(`loops and macros ran more than ${LIMITS.steps} times`);
    if (now() > this.deadline) throw new PinchError(`rendering took more than ${LIMITS.seconds} seconds`);
  }

  /** Runs a macro or another template. After an error the trail of callers stays, for `explain`. */
  descend<T>(run: () => T): T {
    const caller = this.location;
    if (this.callers.push(caller) > LIMITS.depth) {
      throw new PinchError(`macros, imports and includes are more than ${LIMITS.depth} deep; does one call itself?`);
    }
    this.step();
    const result = run();
    this.callers.pop();
    this.location = caller;
    return result;
  }

  /** Runs an execution function. A slow command is no fault of the template. */
  offTheClock<T>(run: () => T): T {
    const start = now();
    const result = run();
    this.deadline += now() - start;
    return result;
  }

  /** Gives an error its file and line, and the lines that led there. */
  explain(error: unknown): unknown {
    if (error instanceof InputUnavailable) return error;
    const fault =
      error instanceof RangeError ? new PinchError(`something is too deep or too large (${error.message})`) : error;
    if (!(fault instanceof PinchError)) return error;
    const location = fault.location ?? this.location;
    const trail = [...this.callers, this.location].filter(({ line }) => line !== undefined).map(describeLocation);
    const callers = [...new Set(trail.reverse())].filter((each) => each !== describeLocation(location));
    const [first, ...rest] = fault.reason.split('\n');
    const via = callers.length > 0 ? ` (reached from ${callers.slice(0, CALLERS_SHOWN).join(', from ')})` : '';
    return new PinchError([first + via, ...rest].join('\n'), location);
  }
}

/** Monotonic seconds. */
function now(): number {
  return process.uptime();
}
