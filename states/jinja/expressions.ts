// Turns expressions into closures.
import { PinchError } from '../errors.ts';
import { didYouMean } from '../suggest.ts';
import { type Dict, tuple, type Value } from '../values/value.ts';
import { OwnBlocks } from './composition.ts';
import { escapeHtml } from './filters/html.ts';
import { findFilter, findTest, unknownBuiltin } from './filters/index.ts';
import { GLOBALS, showFullContext } from './globals.ts';
import { Module } from './loader.ts';
import { type CompiledMacro, capture, Macro } from './macro.ts';
import { isMarkedSafe } from './markup.ts';
import { getAttribute, getItem, getSlice } from './python/access.ts';
import { entryOf, NO_ARGUMENTS, NO_KEYWORDS, runBuiltin } from './python/builtin.ts';
import { expectDict, expectKey, expectNumber, expectText, isTrue, toList, toText } from './python/convert.ts';
import { type Arguments, Undefined } from './python/objects.ts';
import { COMPARISONS, operate } from './python/operators.ts';
import { join } from './python/strings.ts';
import type { Evaluate, Execute, Scope } from './scope.ts';
import type { Application, ArgumentList, Body, Comparison, Expression, MacroDefinition } from './syntax/tree.ts';

/** The surroundings of what is being compiled. */
export interface Site {
  readonly file: string;
  /** Under an `if`, an unknown filter or test is an error only once it is reached. */
  readonly isConditional: boolean;
  compileBody(body: Body): Execute;
}

export function compileExpression(node: Expression, site: Site): Evaluate {
  const compile = (child: Expression): Evaluate => compileExpression(child, site);
  switch (node.kind) {
    case 'literal':
      return () => node.value;
    case 'name':
      if (node.name === 'self') return (scope) => scope.find('self') ?? new OwnBlocks(scope.frame);
      if (node.name === 'show_full_context') return showFullContext;
      return (scope) => lookUp(node.name, scope);
    case 'list':
      return compileList(node.items, site);
    case 'tuple': {
      const items = compileList(node.items, site);
      return (scope) => tuple(items(scope));
    }
    case 'concat': {
      const items = compileList(node.items, site);
      return (scope) => join(items(scope).map(toText), '');
    }
    case 'dict': {
      const entries = node.entries.map(([key, value]) => [compile(key), compile(value)] as const);
      return (scope) => {
        const dict: Dict = new Map();
        for (const [key, value] of entries) dict.set(expectKey(dict, key(scope)), value(scope));
        return dict;
      };
    }
    case 'attribute': {
      const owner = compile(node.owner);
      return (scope) => getAttribute(owner(scope), node.name, scope.session);
    }
    case 'item': {
      const [owner, key] = [compile(node.owner), compile(node.key)];
      return (scope) => getItem(owner(scope), key(scope), scope.session);
    }
    case 'slice': {
      const [owner, bounds] = [compile(node.owner), compileList(node.bounds, site)];
      return (scope) => getSlice(owner(scope), bounds(scope));
    }
    case 'call': {
      const [callee, args] = [compile(node.callee), compileArguments(node.args, site)];
      return (scope) => {
        const target = callee(scope);
        const { positional, keywords } = args(scope);
        return scope.session.call(target, positional, keywords);
      };
    }
    case 'not': {
      const operand = compile(node.operand);
      return (scope) => !isTrue(operand(scope));
    }
    case 'minus':
    case 'plus': {
      const [operand, factor] = [compile(node.operand), node.kind === 'minus' ? -1 : 1];
      return (scope) => {
        const value = operand(scope);
        expectNumber(value);
        return operate('*', value, factor);
      };
    }
    case 'and':
    case 'or': {
      const [left, right, settles] = [compile(node.left), compile(node.right), node.kind === 'or'];
      return (scope) => {
        const value = left(scope);
        return isTrue(value) === settles ? value : right(scope);
      };
    }
    case 'arithmetic': {
      const operand = isMarkedSafe(node) ? (side: Expression): Evaluate => compileEscaped(side, site) : compile;
      const [left, right] = [operand(node.left), operand(node.right)];
      return (scope) => operate(node.operator, left(scope), right(scope));
    }
    case 'compare':
      return compileComparisons(node.first, node.rest, site);
    case 'choice': {
      const inner = { ...site, isConditional: true };
      const [test, yes] = [compileExpression(node.test, inner), compileExpression(node.yes, inner)];
      const no = node.no ? compileExpression(node.no, inner) : withoutElse;
      return (scope) => (isTrue(test(scope)) ? yes(scope) : no(scope));
    }
    case 'filter':
    case 'test':
      return compileApplication(node, site);
    case 'macro': {
      const definition = compileMacro(node, site);
      return (scope) => new Macro(definition, scope);
    }
    case 'capture': {
      const body = site.compileBody(node.body);
      return (scope) => {
        const { location } = scope.session;
        const text = capture(body, scope.child());
        scope.session.location = location;
        return text;
      };
    }
    case 'module': {
      const name = compile(node.template);
      return (scope) => {
        const { session } = scope;
        const template = session.loader.require(expectText(name(scope)));
        return node.withContext
          ? new Module(template, scope.snapshot(), session)
          : session.loader.sharedModule(template, session);
      };
    }
  }
}

export function lookUp(name: string, scope: Scope): Value {
  const value = scope.find(name);
  if (value !== undefined) return value;
  return (
    entryOf(GLOBALS, name) ??
    scope.session.missing(() => `'${name}' is undefined${didYouMean(name, scope.snapshot().keys())}`)
  );
}

/** Even where undefined values are strict, this one prints as nothing. */
function withoutElse(): Value {
  return new Undefined(() => "an inline 'if' was false and has no 'else'", false);
}

function compileEscaped(node: Expression, site: Site): Evaluate {
  const value = compileExpression(node, site);
  return isMarkedSafe(node) ? value : (scope) => escapeHtml(expectText(value(scope)));
}

function compileList(nodes: readonly Expression[], site: Site): (scope: Scope) => Value[] {
  const items = nodes.map((node) => compileExpression(node, site));
  return (scope) => items.map((item) => item(scope));
}

function compileComparisons(first: Expression, rest: readonly [Comparison, Expression][], site: Site): Evaluate {
  const start = compileExpression(first, site);
  const links = rest.map(([operator, node]) => ({
    holds: COMPARISONS[operator],
    operand: compileExpression(node, site),
  }));
  return (scope) => {
    let left = start(scope);
    for (const { holds, operand } of links) {
      const right = operand(scope);
      if (!holds(left, right)) return false;
      left = right;
    }
    return true;
  };
}

function compileArguments(list: ArgumentList, site: Site): (scope: Scope) => Arguments {
  const positional = compileList(list.positional, site);
  const named = list.keywords.map(([name, node]) => [name, compileExpression(node, site)] as const);
  const spread = list.spread && compileExpression(list.spread, site);
  const keywordSpread = list.keywordSpread && compileExpression(list.keywordSpread, site);
  if (named.length === 0 && !spread && !keywordSpread) {
    return list.positional.length === 0
      ? () => NO_ARGUMENTS
      : (scope) => ({ positional: positional(scope), keywords: NO_KEYWORDS });
  }
  return (scope) => {
    const values = spread ? positional(scope).concat(toList(spread(scope))) : positional(scope);
    const keywords = new Map(named.map(([name, value]) => [name, value(scope)]));
    for (const [key, value] of keywordSpread ? expectDict(keywordSpread(scope)) : []) {
      const name = expectText(key);
      if (keywords.has(name)) throw new PinchError(`the argument '${name}' is given twice`);
      keywords.set(name, value);
    }
    return { positional: values, keywords };
  };
}

function compileApplication({ kind, name, subject, args, line }: Application, site: Site): Evaluate {
  const [value, given] = [compileExpression(subject, site), compileArguments(args, site)];
  if (isMarkedSafe(subject) && (name === 'e' || name === 'escape')) return value;
  if (isMarkedSafe(subject) && name === 'escaped') return () => true;
  const builtin = kind === 'filter' ? findFilter(name) : findTest(name);
  if (builtin) return (scope) => runBuiltin(name, builtin, value(scope), given(scope), scope.session);
  const fail = (): never => {
    throw new PinchError(unknownBuiltin(kind, name), { file: site.file, line });
  };
  return site.isConditional ? fail : fail();
}

function compileMacro({ name, parameters, body, reads }: MacroDefinition, site: Site): CompiledMacro {
  const names = parameters.map((parameter) => parameter.name);
  const uses = (special: string): boolean => reads.has(special) && !names.includes(special);
  return {
    name,
    parameters: names,
    fallbacks: parameters.map(({ fallback }) => fallback && compileExpression(fallback, site)),
    uses: { varargs: uses('varargs'), kwargs: uses('kwargs'), caller: uses('caller') },
    body: site.compileBody(body),
  };
}
