// How filters, tests, methods and global functions are declared.
import { PinchError } from '../../errors.ts';
import { didYouMean } from '../../suggest.ts';
import type { Value } from '../../values/value.ts';
import type { Session } from '../session.ts';
import type { Arguments } from './objects.ts';

/** The subject is the value before the `|`, the `is` or the dot. */
export type Builtin<Subject = Value> = (subject: Subject, args: Arguments, session: Session) => Value;
export type Builtins<Subject = Value> = Readonly<Record<string, Builtin<Subject>>>;

export const NO_KEYWORDS: ReadonlyMap<string, Value> = new Map();
export const NO_ARGUMENTS: Arguments = { positional: [], keywords: NO_KEYWORDS };

/** A fault in the arguments. Whoever knows the function's name adds it. */
export class ArgumentError extends PinchError {}

/**
 * Binds arguments by position or keyword, as Python does. `names` lists the parameters that follow the subject,
 * with spaces between them. Those to which `run` gives no default value are required.
 */
export function takes<Subject = Value>(
  names: string,
  run: (subject: Subject, ...args: Value[]) => Value,
): Builtin<Subject> {
  let parameters: string[] | undefined;
  return (subject, { positional, keywords }) => {
    parameters ??= names === '' ? [] : names.split(' ');
    if (positional.length > parameters.length)
      throw new ArgumentError(`it takes at most ${parameters.length} arguments`);
    const values = [...positional];
    for (const [name, value] of keywords) {
      const index = parameters.indexOf(name);
      if (index < 0) throw new ArgumentError(`there is no argument '${name}'${didYouMean(name, parameters)}`);
      if (index < positional.length) throw new ArgumentError(`'${name}' is given twice`);
      values[index] = value;
    }
    for (let index = 0; index < run.length - 1; index += 1) {
      if (values[index] === undefined) throw new ArgumentError(`'${parameters[index]}' is required`);
    }
    return run(subject, ...values);
  };
}

export function plain<Subject = Value>(run: (subject: Subject) => Value): Builtin<Subject> {
  return takes<Subject>('', (subject) => run(subject));
}

/** For a builtin that takes any number of positional arguments, and the keywords in `names`. */
export function variadic(names: string, run: (values: Value[], ...keywords: Value[]) => Value): Builtin {
  const bound = takes<Value[]>(names, run);
  return (subject, { positional, keywords }, session) =>
    bound([subject, ...positional], { positional: [], keywords }, session);
}

export function withSession<Subject = Value>(make: (session: Session) => Builtin<Subject>): Builtin<Subject> {
  return (subject, args, session) => make(session)(subject, args, session);
}

/** Looks up a table's own entry, so that `constructor` and its kin are never found. */
export function entryOf<T>(table: Readonly<Record<string, T>>, name: string): T | undefined {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}

/** Runs a builtin, and names it in any complaint about its arguments. */
export function runBuiltin<Subject>(
  name: string,
  builtin: Builtin<Subject>,
  subject: Subject,
  args: Arguments,
  session: Session,
): Value {
  try {
    return builtin(subject, args, session);
  } catch (error) {
    throw error instanceof ArgumentError ? new PinchError(`${name}: ${error.reason}`) : error;
  }
}
