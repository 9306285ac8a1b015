import { didYouMean } from '../../suggest.ts';
import type { Value } from '../../values/value.ts';
import { ArgumentError, type Builtin, type Builtins, entryOf, plain, runBuiltin } from '../python/builtin.ts';
import { expectText, toText } from '../python/convert.ts';
import type { Arguments } from '../python/objects.ts';
import type { Session } from '../session.ts';
import { COMBINING_FILTERS } from './combining.ts';
import { DATA_FILTERS } from './data.ts';
import { DATE_FILTERS } from './dates.ts';
import { HASH_FILTERS } from './hashes.ts';
import { HTML_FILTERS } from './html.ts';
import { LAYOUT_FILTERS } from './layout.ts';
import { NETWORK_FILTERS } from './network.ts';
import { NUMBER_FILTERS } from './numbers.ts';
import { PATTERN_FILTERS } from './patterns.ts';
import { QUERY_FILTERS } from './query.ts';
import { selectingFilters } from './selecting.ts';
import { SEQUENCE_FILTERS } from './sequences.ts';
import { SERIALIZING_FILTERS } from './serializing.ts';
import { SET_FILTERS } from './sets.ts';
import { SYSTEM_FILTERS } from './system.ts';
import { TESTS } from './tests.ts';
import { TEXT_FILTERS } from './text.ts';

const FILTERS: Builtins = {
  ...TEXT_FILTERS,
  ...NUMBER_FILTERS,
  ...SEQUENCE_FILTERS,
  ...selectingFilters(applyByName),
  ...SERIALIZING_FILTERS,
  ...SET_FILTERS,
  ...COMBINING_FILTERS,
  ...DATA_FILTERS,
  ...PATTERN_FILTERS,
  ...HASH_FILTERS,
  ...NETWORK_FILTERS,
  ...SYSTEM_FILTERS,
  ...DATE_FILTERS,
  ...LAYOUT_FILTERS,
  ...HTML_FILTERS,
  ...QUERY_FILTERS,
};

export const BUILTINS: Readonly<Record<'filter' | 'test', Builtins>> = {
  filter: FILTERS,
  test: {
    ...TESTS,
    filter: plain((name) => findFilter(toText(name)) !== undefined),
    test: plain((name) => findTest(toText(name)) !== undefined),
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
