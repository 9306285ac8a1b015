import { PinchError } from '../errors.ts';
import { didYouMean } from '../suggest.ts';
import { tuple, type Value } from '../values/value.ts';
import { Output } from './output.ts';
import { type Arguments, TemplateObject } from './python/objects.ts';
import type { Evaluate, Execute, Scope } from './scope.ts';
import type { Session } from './session.ts';

export interface CompiledMacro {
  readonly name: string;
  readonly parameters: readonly string[];
  readonly fallbacks: readonly (Evaluate | undefined)[];
  /** Whether the body reads this special name, and no parameter has it. */
  readonly uses: Readonly<Record<'varargs' | 'kwargs' | 'caller', boolean>>;
  readonly body: Execute;
}

export function capture(body: Execute, scope: Scope): string {
  const output = new Output();
  body(scope, output);
  return output.text;
}

export class Macro extends TemplateObject {
  readonly typeName = 'macro';

  constructor(
    private readonly definition: CompiledMacro,
    private readonly home: Scope,
  ) {
    super();
  }

  override call(args: Arguments, session: Session): string {
    const scope = this.bind(args, session);
    return session.descend(() => capture(this.definition.body, scope));
  }

  override attribute(name: string): Value | undefined {
    const { parameters, uses } = this.definition;
    if (name === 'name') return this.definition.name;
    if (name === 'arguments') return tuple(parameters);
    if (name === 'catch_varargs') return uses.varargs;
    if (name === 'catch_kwargs') return uses.kwargs;
    return name === 'caller' ? uses.caller : undefined;
  }

  override repr(): string {
    return `<Macro '${this.definition.name}'>`;
  }

  private bind({ positional, keywords }: Arguments, session: Session): Scope {
    const { name: macro, parameters, fallbacks, uses } = this.definition;
    const scope = this.home.child();
    const { variables } = scope;
    const unused = new Map(keywords);
    const take = (name: string): Value | undefined => {
      unused.delete(name);
      return keywords.get(name);
    };
    const absent = (name: string): Value => session.missing(() => `the macro '${macro}' was called without '${name}'`);

    const given = parameters.map((name, index) => (index < positional.length ? positional[index] : take(name)));
    if (uses.caller) variables.set('caller', take('caller') ?? absent('caller'));
    if (uses.varargs) variables.set('varargs', tuple(positional.slice(parameters.length)));
    else if (positional.length > parameters.length) {
      throw new PinchError(`the macro '${macro}' takes at most ${parameters.length} arguments`);
    }
    if (uses.kwargs) variables.set('kwargs', unused);
    else for (const name of unused.keys()) this.refuse(name);

    // Defaults come last, as they may read the other arguments.
    for (const [index, name] of parameters.entries())
      variables.set(name, given[index] === undefined ? absent(name) : given[index]);
    for (const [index, name] of parameters.entries()) {
      const fallback = fallbacks[index];
      if (fallback && given[index] === undefined) variables.set(name, fallback(scope));
    }
    return scope;
  }

  private refuse(keyword: string): never {
    const { name, parameters } = this.definition;
    if (parameters.includes(keyword)) throw new PinchError(`the macro '${name}' is given '${keyword}' twice`);
    throw new PinchError(`the macro '${name}' has no argument '${keyword}'${didYouMean(keyword, parameters)}`);
  }
}
