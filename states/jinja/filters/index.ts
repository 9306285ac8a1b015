import { didYouMean } from '../../suggest.ts';
import type { Value } from '../../values/value.ts';
import { ArgumentError, type Builtin, type Builtins, entryOf, runBuiltin } from '../python/builtin.ts';
import { expectText } from '../python/convert.ts';
import type { Arguments } from '../python/objects.ts';
import type { Session } from '../session.ts';
import { NUMBER_FILTERS } from './numbers.ts';
import { selectingFilters } from './selecting.ts';
import { SEQUENCE_FILTERS } from './sequences.ts';
import { SERIALIZING_FILTERS } from './serializing.ts';
import { TESTS } from './tests.ts';
import { TEXT_FILTERS } from './text.ts';

const FILTERS: Builtins = {
  ...TEXT_FILTERS,
  ...NUMBER_FILTERS,
  ...SEQUENCE_FILTERS,
  ...selectingFilters(applyByName),
  ...SERIALIZING_FILTERS,
};

export const BUILTINS: Readonly<Record<'filter' | 'test', Builtins>> = {
  filter: FILTERS,
  test: {
    ...TESTS,
    filter: (name) => typeof name === 'string' && findFilter(name) !== undefined,
    test: (name) => typeof name === 'string' && findTest(name) !== undefined,
  },
};

export function findFilter(name: string): Builtin | undefined {
  return entryOf(BUILTINS.filter, name);
}

export function findTest(name: string): Builtin | undefined {
  return entryOf(BUILTINS.test, name);
}

export function unknownBuiltin(kind: 'filter' | 'test', name: string): string {
  return `there is no ${kind} '${name}'${didYouMean(name, Object.keys(BUILTINS[kind]))}`;
}

function applyByName(kind: 'filter' | 'test', subject: Value, args: Arguments, session: Session): Value {
  const [first, ...positional] = args.positional;
  if (first === undefined) throw new ArgumentError(`the name of a ${kind} is missing`);
  const name = expectText(first);
  const builtin = entryOf(BUILTINS[kind], name);
  if (!builtin) throw new ArgumentError(unknownBuiltin(kind, name));
  return runBuiltin(name, builtin, subject, { positional, keywords: args.keywords }, session);
}
