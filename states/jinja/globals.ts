import { PinchError } from '../errors.ts';
import { Opaque, tuple, type Value } from '../values/value.ts';
import { LIMITS } from './limits.ts';
import { ArgumentError, type Builtin, NO_KEYWORDS, runBuiltin, takes } from './python/builtin.ts';
import { updateDict } from './python/container-methods.ts';
import { expectInt, isTrue, toText } from './python/convert.ts';
import { type Arguments, Callable, Namespace, Range, TemplateObject } from './python/objects.ts';
import { callFromTemplate } from './salt-functions.ts';
import type { Scope } from './scope.ts';
import type { Session } from './session.ts';

class Cycler extends TemplateObject {
  readonly typeName = 'cycler';
  private position = 0;

  constructor(private readonly items: readonly Value[]) {
    super();
    if (items.length === 0) throw new ArgumentError('it needs at least one value');
  }

  override attribute(name: string): Value | undefined {
    if (name === 'current') return this.items[this.position];
    if (name === 'items') return tuple(this.items);
    if (name !== 'next' && name !== 'reset') return undefined;
    return new Callable(name, () => {
      const current = this.items[this.position] ?? null;
      this.position = name === 'next' ? (this.position + 1) % this.items.length : 0;
      return name === 'next' ? current : null;
    });
  }
}

function joiner(separator: Value): Callable {
  let calls = 0;
  return new Callable('joiner', () => {
    calls += 1;
    return calls === 1 ? '' : separator;
  });
}

function range(first: Value, ...rest: Value[]): Range {
  const [start = 0, stop = 0, step = 1] = (rest.length === 0 ? [0, first] : [first, ...rest]).map(expectInt);
  if (step === 0) throw new ArgumentError('the step cannot be zero');
  const result = new Range(start, stop, step);
  if (result.size() > LIMITS.range) throw new ArgumentError(`it can have at most ${LIMITS.range} items`);
  return result;
}

/** Pairs of a compound target and a value, then the value for a device that none matches. */
function ifElse({ positional, keywords }: Arguments, session: Session): Value {
  if (positional.length % 2 === 0) throw new ArgumentError('it takes pairs of a target and a value, then a default');
  if (keywords.size > 0) throw new ArgumentError('named arguments are not supported');
  for (let index = 0; index + 1 < positional.length; index += 2) {
    const args = { positional: positional.slice(index, index + 1), keywords: NO_KEYWORDS };
    if (isTrue(callFromTemplate('match.compound', args, session))) return positional[index + 1] ?? null;
  }
  return positional.at(-1) ?? null;
}

function globalFunction(name: string, builtin: Builtin<null>): Callable {
  return new Callable(name, (args, session) => runBuiltin(name, builtin, null, args, session));
}

export const GLOBALS: Readonly<Record<string, Value>> = {
  range: globalFunction(
    'range',
    takes('start stop step', (_, first, ...rest) => range(first, ...rest)),
  ),
  dict: globalFunction('dict', (_, args) => updateDict(new Map(), args)),
  odict: globalFunction('odict', (_, args) => updateDict(new Map(), args)),
  namespace: globalFunction('namespace', (_, args) => new Namespace(updateDict(new Map(), args))),
  cycler: globalFunction('cycler', (_, { positional }) => new Cycler(positional)),
  joiner: globalFunction(
    'joiner',
    takes('sep', (_, separator = ', ') => joiner(separator)),
  ),
  ifelse: globalFunction('ifelse', (_, args, session) => ifElse(args, session)),
  raise: globalFunction(
    'raise',
    takes('msg', (_, message) => {
      throw new PinchError(toText(message));
    }),
  ),
  lipsum: globalFunction('lipsum', () => {
    throw new ArgumentError('random filler text is not supported');
  }),
};

/** Salt's `show_full_context`: the template's top-level variables. */
export function showFullContext({ frame }: Scope): Callable {
  return new Callable('show_full_context', () => {
    return new Map(
      Array.from(frame.top.snapshot(), ([name, value]) => [name, value instanceof Opaque ? value.repr() : value]),
    );
  });
}
