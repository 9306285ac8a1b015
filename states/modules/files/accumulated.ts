// Text that states collect for a file which a later state writes.
import { type Context, memoize } from '../../context.ts';
import { defineState } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { anything, listOf, required, text } from '../../params.ts';
import { equals } from '../../values/compare.ts';
import { isDict, type Value } from '../../values/value.ts';
import { pathParam } from './arguments.ts';

export interface Accumulator {
  readonly items: Value[];
  /** The states that it is meant for. */
  readonly readers: Set<Value>;
}

function accumulatorsByFile(context: Context): Map<string, Map<string, Accumulator>> {
  return memoize(context, 'file.accumulated', () => new Map());
}

/** By name. */
export function accumulatorsFor(context: Context, filename: string): ReadonlyMap<string, Accumulator> | undefined {
  return accumulatorsByFile(context).get(filename);
}

export const accumulated = defineState({
  name: 'file.accumulated',
  doc: "Collects text for a file.blockreplace, or for a file.managed template's `accumulator`, named by `require_in`.",
  params: {
    name: required(text, "The accumulator's name."),
    filename: pathParam('The file that the text is for.'),
    text: required(listOf(anything), 'What to add.'),
  },
  check({ name, filename, text }, context) {
    const readers = ['require_in', 'watch_in']
      .flatMap((key) => context.low.get(key) ?? [])
      .flatMap((requisite) => (isDict(requisite) ? (requisite.get('file') ?? []) : []));
    if (readers.length === 0) throw new PinchError(`no file state reads '${name}': name one in require_in or watch_in`);
    const files = accumulatorsByFile(context);
    const accumulators = files.get(filename) ?? new Map<string, Accumulator>();
    const accumulator = accumulators.get(name) ?? { items: [], readers: new Set() };
    files.set(filename, accumulators.set(name, accumulator));
    for (const reader of readers) accumulator.readers.add(reader);
    for (const item of text) if (!accumulator.items.some((each) => equals(each, item))) accumulator.items.push(item);
    return { comment: `The accumulator ${name} of ${filename} holds the text` };
  },
});
