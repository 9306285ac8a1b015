// Python's itertools, which Salt offers as filters.
import { tuple, type Value } from '../../values/value.ts';
import { checkItemCount, LIMITS } from '../limits.ts';
import { ArgumentError, type Builtin, type Builtins, takes, variadic } from '../python/builtin.ts';
import { expectInt, isTrue, toList } from '../python/convert.ts';
import { Stream } from '../python/objects.ts';

function zip(values: Value[], pick: (...lengths: number[]) => number, filler: Value): Stream {
  const lists = values.map(toList);
  const length = pick(...lists.map((list) => list.length));
  return new Stream(
    Array.from({ length }, (_, index) =>
      tuple(lists.map((list) => (index < list.length ? (list[index] ?? null) : filler))),
    ),
  );
}

function sameLength(...lengths: number[]): number {
  if (new Set(lengths).size > 1) throw new ArgumentError('the lists differ in length');
  return lengths[0] ?? 0;
}

/** Each way to take one item from every pool, where `allows` accepts an index after those already taken. */
function arrangements(pools: Value[][], allows: (index: number, taken: number[]) => boolean): Stream {
  let rows: number[][] = [[]];
  let work = 0;
  for (const pool of pools) {
    work += rows.length * pool.length;
    checkItemCount(work);
    rows = rows.flatMap((taken) =>
      Array.from(pool.keys())
        .filter((index) => allows(index, taken))
        .map((index) => [...taken, index]),
    );
  }
  return new Stream(rows.map((row) => tuple(row.map((index, place) => pools[place]?.[index] ?? null))));
}

function repeated(pools: Value[][], times: number): Value[][] {
  if (times < 0 || times > LIMITS.depth) throw new ArgumentError(`the count must be from 0 to ${LIMITS.depth}`);
  return Array.from({ length: times }, () => pools).flat();
}

function combinations(leastGap: number): Builtin {
  return takes('r', (value, size) =>
    arrangements(
      repeated([toList(value)], expectInt(size)),
      (index, taken) => index >= (taken.at(-1) ?? -1) + leastGap,
    ),
  );
}

export const COMBINING_FILTERS: Builtins = {
  zip: variadic('strict', (values, strict = false) => zip(values, isTrue(strict) ? sameLength : Math.min, null)),
  zip_longest: variadic('fillvalue', (values, filler = null) => zip(values, Math.max, filler)),
  product: variadic('repeat', (values, times = 1) =>
    arrangements(repeated(values.map(toList), expectInt(times)), () => true),
  ),
  combinations: combinations(1),
  combinations_with_replacement: combinations(0),
  permutations: takes('r', (value, size = null) => {
    const pool = toList(value);
    return arrangements(repeated([pool], expectInt(size ?? pool.length)), (index, taken) => !taken.includes(index));
  }),
  compress: takes('selectors', (value, selectors) => {
    const flags = toList(selectors);
    return new Stream(toList(value).filter((_, index) => isTrue(flags[index] ?? null)));
  }),
};
