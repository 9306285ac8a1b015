// Salt's filters that treat lists as sets. On tuples, strings and generators they give a real set, as there.
import { float, type Value } from '../../values/value.ts';
import { ArgumentError, type Builtin, type Builtins, plain, takes } from '../python/builtin.ts';
import { expectNumber, lengthOf, toList, wrongType } from '../python/convert.ts';
import { parseReal } from '../python/numbers.ts';
import { contains, operate, order } from '../python/operators.ts';
import { distinct, isHashable, toSet, without } from '../python/sets.ts';

function setOperation(onLists: (a: Value, b: Value) => Value[], onSets: (a: Value[], b: Value[]) => Value[]): Builtin {
  return takes('lst2', (a, b) =>
    isHashable(a) && isHashable(b) ? toSet(onSets(toList(a), toList(b))) : distinct(onLists(a, b)),
  );
}

function both(a: Value, b: Value): Value[] {
  return toList(operate('+', a, b));
}

function onlyFirst(a: Value, b: Value): Value[] {
  return Array.isArray(b) ? without(toList(a), b) : toList(a).filter((item) => !contains(b, item));
}

function common(a: Value, b: Value): Value[] {
  const items = toList(a);
  return without(items, onlyFirst(items, b));
}

function extreme(sign: number): Builtin {
  return plain((value) => {
    const items = toList(value);
    if (items.length === 0) throw new ArgumentError('the list is empty');
    return items.reduce((best, item) => (sign * order(item, best) > 0 ? item : best));
  });
}

export const SET_FILTERS: Builtins = {
  unique: plain((value) => (isHashable(value) ? toSet(toList(value)) : distinct(toList(value)))),
  union: setOperation(both, (a, b) => [...a, ...b]),
  intersect: setOperation(common, common),
  difference: setOperation(onlyFirst, without),
  symmetric_difference: setOperation(
    (a, b) => without(both(a, b), common(a, b)),
    (a, b) => [...without(a, b), ...without(b, a)],
  ),
  min: extreme(-1),
  max: extreme(1),
  avg: plain((value) => {
    if (isHashable(value)) return float(parseReal(value) ?? wrongType('a list or a number', value));
    const total = toList(value).reduce((sum, item) => operate('+', sum, item), 0);
    return float(expectNumber(operate('/', total, lengthOf(value))));
  }),
};
