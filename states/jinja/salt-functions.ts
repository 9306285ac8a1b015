import { callFunction } from '../call.ts';
import type { Context } from '../context.ts';
import { describeLocation } from '../errors.ts';
import { anything } from '../params.ts';
import { didYouMean, ignoredArgument } from '../suggest.ts';
import type { Dict, Value } from '../values/value.ts';
import { defined, expectText, toList } from './python/convert.ts';
import { type Arguments, Callable, Collection, Stream, TemplateObject, Undefined } from './python/objects.ts';
import type { Session } from './session.ts';

/** Salt's functions in these modules take any keyword, so trees pass them some that mean nothing. */
const TAKES_ANY_KEYWORD = /^(?:cmd\.(?:run|shell|retcode|script)|pkg\.)/;

/** The variable `salt`, or with a prefix such as `pillar.`, one module of it. */
export class SaltFunctions extends TemplateObject {
  readonly typeName = 'table of functions';

  constructor(
    private readonly context: Context,
    private readonly prefix = '',
  ) {
    super();
  }

  override iterate(): Iterable<string> {
    return this.context.registry.functions.keys();
  }

  override attribute(name: string, session: Session): Value {
    const { functions } = this.context.registry;
    const full = this.prefix + name;
    if (functions.has(full)) return new Callable(full, (args) => callFromTemplate(full, args, session));
    if (full === 'keys') return new Callable(full, () => new Collection('dict_keys', () => toList(this)));
    if (full === 'get') {
      return new Callable(full, ({ positional: [wanted = null, fallback = null] }) =>
        functions.has(expectText(wanted)) ? this.attribute(expectText(wanted), session) : fallback,
      );
    }
    const prefix = `${full}.`;
    for (const known of functions.keys()) if (known.startsWith(prefix)) return new SaltFunctions(this.context, prefix);
    if (!full.includes('.')) return session.missing(() => `there is no module of functions named '${full}'`);
    return session.missing(() => `there is no function '${full}'${didYouMean(full, functions.keys())}`);
  }
}

export function callFromTemplate(name: string, { positional, keywords }: Arguments, session: Session): Value {
  const { context } = session;
  const { params = {}, rest } = context.registry.functions.get(name) ?? {};
  const names = Object.keys(params);
  // An undefined value may pass only where it is not read, such as a default that turns out not to be needed.
  const toData = (value: Value, param = ''): Value => {
    if (value instanceof Collection || value instanceof Stream) return toList(value);
    if (value instanceof Undefined && !value.strict) return null;
    return params[param]?.kind === anything && param.startsWith('default') ? value : defined(value);
  };
  const values = positional.map((value, index) => toData(value, names[index]));
  const named: Dict = new Map();
  const skipsStrays = rest === undefined && TAKES_ANY_KEYWORD.test(name);
  for (const [key, value] of keywords) {
    if (!skipsStrays || names.includes(key)) named.set(key, toData(value, key));
    else context.log.warn(`${describeLocation(session.location)}: ${ignoredArgument(name, key, names)}`);
  }
  return session.offTheClock(() => callFunction(context, name, values, named));
}
