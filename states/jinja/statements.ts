// Turns statements into closures.
import { type Location, PinchError } from '../errors.ts';
import { didYouMean } from '../suggest.ts';
import { typeName, type Value } from '../values/value.ts';
import { compileBlock, compileExtends, compileInclude } from './composition.ts';
import { compileExpression, lookUp, type Site } from './expressions.ts';
import type { Module } from './loader.ts';
import { Loop } from './loop.ts';
import { capture } from './macro.ts';
import type { Output } from './output.ts';
import { defined, isTrue, iterate, toText, unpackItems } from './python/convert.ts';
import { Namespace } from './python/objects.ts';
import type { CompiledBlock, Execute, Scope, Template } from './scope.ts';
import type { Body, ForLoop, Statement, Target } from './syntax/tree.ts';

interface TemplateSite extends Site {
  readonly blocks: Map<string, CompiledBlock>;
}

export function compileTemplate(body: Body, file: string): Template {
  const site: TemplateSite = {
    file,
    isConditional: false,
    blocks: new Map(),
    compileBody: (inner) => compileBody(inner, site),
  };
  return { file, execute: site.compileBody(body), blocks: site.blocks };
}

function compileBody(body: Body, site: TemplateSite): Execute {
  const steps = body.map((statement) => {
    const location = { file: site.file, line: statement.line };
    return { location, execute: compileStatement(statement, location, site) };
  });
  return (scope, output) => {
    for (const { location, execute } of steps) {
      scope.session.location = location;
      const signal = execute(scope, output);
      if (signal) return signal;
    }
    return undefined;
  };
}

function compileStatement(node: Statement, location: Location, site: TemplateSite): Execute {
  switch (node.kind) {
    case 'text':
      return (_, output) => {
        if (!output.muted) output.write(node.text, location, true);
      };
    case 'print': {
      const value = compileExpression(node.value, site);
      return (scope, output) => {
        if (!output.muted) output.write(toText(value(scope)), location, false);
      };
    }
    case 'do': {
      const value = compileExpression(node.value, site);
      return (scope) => {
        value(scope);
      };
    }
    case 'assign': {
      const [value, isImport] = [compileExpression(node.value, site), node.value.kind === 'module'];
      return (scope) => {
        assign(node.target, value(scope), scope, isImport);
      };
    }
    case 'from': {
      const load = compileExpression(node.module, site);
      return (scope) => {
        const module = load(scope) as Module;
        for (const [name, alias] of node.names) scope.assign(alias, exportOf(module, name, scope), true);
      };
    }
    case 'if': {
      const inner = { ...site, isConditional: true };
      const test = compileExpression(node.test, inner);
      const [body, otherwise] = [compileBody(node.body, inner), compileBody(node.otherwise, inner)];
      return (scope, output) => (isTrue(test(scope)) ? body : otherwise)(scope, output);
    }
    case 'with': {
      const bindings = node.bindings.map(([target, value]) => [target, compileExpression(value, site)] as const);
      const body = site.compileBody(node.body);
      return (scope, output) => {
        const inner = scope.child();
        for (const [target, value] of bindings) assign(target, value(scope), inner);
        return body(inner, output);
      };
    }
    case 'group':
      return compileBody(node.body, site);
    case 'break':
    case 'continue':
      return () => node.kind;
    case 'for':
      return compileLoop(node, location, site);
    case 'block':
      site.blocks.set(node.name, { execute: site.compileBody(node.body), required: node.required });
      return compileBlock(node);
    case 'extends':
      return compileExtends(compileExpression(node.value, site));
    case 'include':
      return compileInclude(node, compileExpression(node.template, site), location);
  }
}

function assign(target: Target, value: Value, scope: Scope, isImport = false): void {
  if (target.kind === 'name') scope.assign(target.name, value, isImport);
  else if (target.kind === 'unpack') {
    const values = unpackItems(value, target.items.length);
    for (const [index, item] of target.items.entries()) assign(item, values[index] ?? null, scope);
  } else {
    const owner = defined(lookUp(target.namespace, scope));
    if (!(owner instanceof Namespace)) {
      throw new PinchError(
        `'set' can change an attribute only of a namespace(), and '${target.namespace}' is ${typeName(owner)}`,
      );
    }
    owner.fields.set(target.name, value);
  }
}

function exportOf(module: Module, name: string, { session }: Scope): Value {
  const value = module.attribute(name);
  if (value !== undefined) return value;
  return session.missing(() => `${module.file} does not define '${name}'${didYouMean(name, module.exported)}`);
}

function compileLoop(node: ForLoop, location: Location, site: Site): Execute {
  const items = compileExpression(node.items, site);
  const test = node.test && compileExpression(node.test, site);
  const [body, otherwise] = [site.compileBody(node.body), site.compileBody(node.otherwise)];

  function scopeWith(item: Value, outer: Scope): Scope {
    const scope = outer.child();
    scope.session.location = location;
    scope.session.step();
    assign(node.target, item, scope);
    return scope;
  }

  function* passing(all: Iterable<Value>, outer: Scope): Iterable<Value> {
    for (const item of all) if (!test || isTrue(test(scopeWith(item, outer)))) yield item;
  }

  function run(source: Value, depth: number, outer: Scope, output: Output): ReturnType<Execute> {
    const recurse = (inner: Value): string =>
      outer.session.descend(() => capture((_, captured) => run(inner, depth + 1, outer, captured), outer));
    const chosen = test ? passing(iterate(source), outer) : iterate(source);
    const loop = new Loop(chosen[Symbol.iterator](), depth, node.recursive ? recurse : undefined);
    // As in Jinja, `else` runs unless some turn reached the end of the body.
    let hasFinishedTurn = false;
    for (let item = loop.advance(); item !== undefined; item = loop.advance()) {
      const scope = scopeWith(item, outer);
      scope.variables.set('loop', loop);
      const signal = body(scope, output);
      if (signal === 'break') break;
      hasFinishedTurn ||= signal === undefined;
    }
    return hasFinishedTurn ? undefined : otherwise(outer.child(), output);
  }

  return (scope, output) => run(items(scope), 0, scope, output);
}
