// States that call execution functions, in Salt's two syntaxes.
import { callWithStatus } from '../../call.ts';
import { explainUnknown } from '../../custom/load.ts';
import {
  defineState,
  type FunctionDeclaration,
  type Outcome,
  type Plan,
  type StateContext,
  type StateDeclaration,
} from '../../declare.ts';
import { isReportable, PinchError } from '../../errors.ts';
import { required, text } from '../../params.ts';
import { ignoredArgument } from '../../suggest.ts';
import { str } from '../../values/print.ts';
import { type Dict, isDict, type Value } from '../../values/value.ts';

interface Call {
  readonly fun: string;
  readonly positional: Value[];
  readonly keywords: Dict;
  /** Its key in the changes. */
  readonly key: string;
}

function declarationOf(context: StateContext, fun: string): FunctionDeclaration {
  const declaration = context.registry.functions.get(fun);
  if (!declaration) throw new PinchError(explainUnknown(context, 'functions', fun));
  return declaration;
}

/** `- pkg.version: [vim, {refresh: True}]`. A suffix, as in `test.echo:2`, lets one function be called twice. */
function listedCall(context: StateContext, key: string, given: Value): Call {
  const [fun = key] = key.split(':');
  declarationOf(context, fun);
  const items = Array.isArray(given) ? given : given === null ? [] : [given];
  const keywords = new Map(items.filter(isDict).flatMap((item) => [...item]));
  return { fun, key, positional: items.filter((item) => !isDict(item)), keywords };
}

/** `- name: pkg.version` with the function's arguments beside it, and `m_` before those that a state has itself. */
function namedCall(context: StateContext, fun: string, warnings: string[]): Call {
  const { params, rest } = declarationOf(context, fun);
  const names = Object.keys(params);
  const keywords: Dict = new Map();
  const further: Value[] = [];
  for (const [written, value] of context.extra) {
    const key = str(written).replace(/^m_(?=(?:name|names|fun|state|saltenv)$)/, '');
    if (names.includes(key)) keywords.set(key, value);
    else if (key === 'kwargs' && isDict(value)) for (const entry of value) keywords.set(...entry);
    else if (rest !== undefined && Array.isArray(value) && (key === 'args' || key === 'names')) further.push(...value);
    else warnings.push(ignoredArgument(fun, key, names));
  }
  // Further arguments come after the declared ones, so those go by position too.
  const leading = further.length === 0 ? [] : names.filter((name) => params[name]?.required && keywords.has(name));
  const positional = [...leading.map((name) => keywords.get(name) ?? null), ...further];
  for (const name of leading) keywords.delete(name);
  return { fun, key: 'ret', positional, keywords };
}

/** Salt reads failure from False, from a `retcode`, and in the older syntax from a `result` at any depth. */
function signalsFailure(value: Value, deep: boolean): boolean {
  if (!isDict(value)) return value === false;
  if ((value.get('retcode') ?? 0) !== 0) return true;
  const hasFailed = (node: Dict): boolean =>
    node.get('result') === false || [...node.values()].some((item) => isDict(item) && hasFailed(item));
  return deep && value.get('result') !== true && hasFailed(value);
}

function makeCalls(context: StateContext, calls: readonly Call[], older: boolean): Outcome {
  const changes: Dict = new Map();
  const comments: string[] = [];
  let result = true;
  for (const { fun, key, positional, keywords } of calls) {
    try {
      const { value } = callWithStatus(context, fun, positional, keywords);
      const failed = signalsFailure(value, older);
      if (older || !failed) changes.set(key, value);
      comments.push(failed ? `${fun} failed${older ? '' : `: ${str(value)}`}` : `Called ${fun}`);
      result &&= !failed;
    } catch (error) {
      if (!isReportable(error)) throw error;
      comments.push(`${fun} failed: ${error.message}`);
      result = false;
    }
  }
  return { result, changes, comment: comments.join('\n') };
}

function plan({ name }: { readonly name: string }, context: StateContext): Plan {
  const { extra } = context;
  const older = extra.size === 0 || [...extra.keys()].some((key) => !str(key).includes('.'));
  const warnings: string[] = [];
  const calls = older
    ? [namedCall(context, name, warnings)]
    : Array.from(extra, ([key, given]) => listedCall(context, str(key), given));
  return {
    comment: `Would call ${calls.map(({ fun }) => fun).join(', ')}`,
    changes: new Map(),
    apply: () => ({ ...makeCalls(context, calls, older), warnings }),
  };
}

const shared = {
  params: { name: required(text, 'In the older syntax, the function to call.') },
  extra:
    'Each is a function, with a list of its arguments. In the older syntax they are the arguments of `name`, ' +
    'with `m_name` for its `name`, and `kwargs` and `args` for further ones.',
  onWatch: plan,
};

export const moduleStates: readonly StateDeclaration[] = [
  defineState({ name: 'module.run', doc: 'Calls execution functions on every run.', ...shared, check: plan }),
  defineState({
    name: 'module.wait',
    aliases: ['module.watch'],
    doc: 'Calls execution functions when a watched state changes.',
    ...shared,
    check: () => ({ comment: '' }),
  }),
];
