// Templates made of other templates: include, extends and blocks.
import { type Location, PinchError } from '../errors.ts';
import { repr } from '../values/print.ts';
import type { Value } from '../values/value.ts';
import { capture } from './macro.ts';
import type { Output } from './output.ts';
import { expectText, toList } from './python/convert.ts';
import { Callable, TemplateObject, Undefined } from './python/objects.ts';
import { type Evaluate, type Execute, Frame, type Scope, type Template } from './scope.ts';
import type { Session } from './session.ts';
import type { Block, Include } from './syntax/tree.ts';

export function compileInclude({ ignoreMissing, withContext }: Include, names: Evaluate, location: Location): Execute {
  return (scope, output) => {
    const { session } = scope;
    const template = selectTemplate(names(scope), ignoreMissing, session);
    if (!template) return;
    if (!withContext) {
      output.write(session.loader.sharedModule(template, session).text(), location, false);
      return;
    }
    // An include prints even after `extends`.
    const { muted } = output;
    output.muted = false;
    session.descend(() => new Frame(session, scope.snapshot()).run(template, output));
    output.muted = muted;
  };
}

/** The one that is named, or the first of a list that exists. */
function selectTemplate(names: Value, mayBeMissing: boolean, { loader }: Session): Template | undefined {
  if (typeof names === 'string') return mayBeMissing ? loader.find(names) : loader.require(names);
  const candidates = names === null ? [] : toList(names);
  for (const name of candidates) {
    const template = name instanceof Undefined ? undefined : loader.find(expectText(name));
    if (template) return template;
  }
  if (mayBeMissing) return undefined;
  throw new PinchError(`none of the templates ${repr(candidates)} exists`);
}

export function compileExtends(name: Evaluate): Execute {
  return (scope, output) => {
    const { frame, session } = scope;
    if (scope !== frame.top) throw new PinchError("'extends' belongs at the top level of a template");
    if (frame.layout) throw new PinchError('a template can extend only one other');
    frame.layout = session.loader.require(expectText(name(scope)));
    frame.addBlocks(frame.layout);
    output.muted = true;
  };
}

export function compileBlock({ name, scoped }: Block): Execute {
  return (scope, output) => {
    if (output.muted) return;
    if (scope.frame.blocks.get(name)?.[0]?.required)
      throw new PinchError(`the required block '${name}' is not filled in`);
    runBlock(name, 0, scoped ? scope : scope.frame.top, output);
  };
}

/** `level` counts the steps from the block that overrides the others towards the one it replaces. */
function runBlock(name: string, level: number, outer: Scope, output: Output): undefined {
  const scope = outer.child();
  const { frame, session } = scope;
  const parent = blockFunction(name, level + 1, outer);
  scope.variables.set('super', parent ?? session.missing(() => `the block '${name}' replaces no other`));
  session.descend(() => frame.blocks.get(name)?.[level]?.execute(scope, output));
}

function blockFunction(name: string, level: number, scope: Scope): BlockFunction | undefined {
  return scope.frame.blocks.get(name)?.[level] && new BlockFunction(name, level, scope);
}

class BlockFunction extends Callable {
  readonly replaced: () => Value | undefined;

  constructor(name: string, level: number, scope: Scope) {
    super(name, () => capture((_, output) => runBlock(name, level, scope, output), scope));
    this.replaced = () => blockFunction(name, level + 1, scope);
  }

  override attribute(name: string): Value | undefined {
    return name === 'super' ? this.replaced() : undefined;
  }
}

/** The variable `self`, through which a template prints a block again. */
export class OwnBlocks extends TemplateObject {
  readonly typeName = 'template';

  constructor(private readonly frame: Frame) {
    super();
  }

  override attribute(name: string): Value | undefined {
    return blockFunction(name, 0, this.frame.top);
  }
}
