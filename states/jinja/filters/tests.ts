import { regexMatch } from '../../text/regex.ts';
import { equals, numberOf } from '../../values/compare.ts';
import { isDict, isFloat, isInt, Opaque, Tuple, type Value, WholeFloat } from '../../values/value.ts';
import { type Builtin, type Builtins, plain, takes } from '../python/builtin.ts';
import { expectText, isIterable, isTrue, iterate, toText } from '../python/convert.ts';
import { Range, TemplateObject, Undefined } from '../python/objects.ts';
import { COMPARISONS, operate } from '../python/operators.ts';
import { isLower, isUpper } from '../python/strings.ts';
import type { Comparison } from '../syntax/tree.ts';

export function isList(value: Value): value is Value[] {
  return Array.isArray(value) && !(value instanceof Tuple);
}

export function regexFlags(ignoreCase: Value, multiline: Value): string {
  return (isTrue(ignoreCase) ? 'i' : '') + (isTrue(multiline) ? 'm' : '');
}

/** Asking a strict undefined value is an error, as in Jinja. */
export function canIterate(value: Value): boolean {
  if (value instanceof Undefined) iterate(value);
  return isIterable(value);
}

function comparison(operator: Comparison): Builtin {
  return takes(operator === 'in' ? 'seq' : 'other', (value, other) => COMPARISONS[operator](value, other));
}

function isSequence(value: Value): boolean {
  if (value instanceof Undefined) return !value.strict;
  return value instanceof Opaque ? value instanceof Range : isIterable(value);
}

function isSame(value: Value, other: Value): boolean {
  return value instanceof WholeFloat && other instanceof WholeFloat ? value.value === other.value : value === other;
}

export const TESTS: Builtins = {
  defined: plain((value) => !(value instanceof Undefined)),
  undefined: plain((value) => value instanceof Undefined),
  none: plain((value) => value === null),
  true: plain((value) => value === true),
  false: plain((value) => value === false),
  boolean: plain((value) => typeof value === 'boolean'),
  integer: plain(isInt),
  float: plain(isFloat),
  number: plain((value) => numberOf(value) !== undefined),
  string: plain((value) => typeof value === 'string'),
  mapping: plain(isDict),
  list: plain(isList),
  iterable: plain(canIterate),
  sequence: plain(isSequence),
  callable: plain((value) => value instanceof TemplateObject && value.call !== undefined),
  escaped: plain(() => false),
  lower: plain((value) => isLower(toText(value))),
  upper: plain((value) => isUpper(toText(value))),
  odd: plain((value) => equals(operate('%', value, 2), 1)),
  even: plain((value) => equals(operate('%', value, 2), 0)),
  divisibleby: takes('num', (value, divisor) => equals(operate('%', value, divisor), 0)),
  sameas: takes('other', isSame),
  in: comparison('in'),
  '==': comparison('=='),
  eq: comparison('=='),
  equalto: comparison('=='),
  '!=': comparison('!='),
  ne: comparison('!='),
  '<': comparison('<'),
  lt: comparison('<'),
  lessthan: comparison('<'),
  '<=': comparison('<='),
  le: comparison('<='),
  '>': comparison('>'),
  gt: comparison('>'),
  greaterthan: comparison('>'),
  '>=': comparison('>='),
  ge: comparison('>='),
  match: takes('rgx ignorecase multiline', (text, pattern, ignoreCase = false, multiline = false) =>
    Boolean(regexMatch(expectText(pattern), expectText(text), regexFlags(ignoreCase, multiline))),
  ),
};
