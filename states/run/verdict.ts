// Decides from the results of a state's requisites whether it runs.
import type { Chunk } from '../compile/chunks.ts';
import type { Edge, Group } from './graph.ts';
import { failure, type Result, skipped } from './result.ts';

/** For each reference, so that a failed SLS does not fill the comment of every state that requires it. */
const MAX_FAILED_NAMED = 10;

/** What became of a group of states. */
export interface Tally {
  readonly failed: readonly Chunk[];
  /** Those that changed and did not fail. */
  readonly changed: readonly Chunk[];
  /** Whether any has the result true; false or null; null; or ran without failing. */
  readonly someTrue: boolean;
  readonly someNotTrue: boolean;
  readonly somePending: boolean;
  readonly someRan: boolean;
}

/** The state ends without running, or it runs and then reacts to the changes of `triggers`, if there are any. */
export type Verdict = { readonly ended: Result } | { readonly triggers: readonly Group[] };

export function tally(group: Group, resultOf: (chunk: Chunk) => Result | undefined): Tally {
  const some = (test: (result: Result) => boolean): Chunk[] =>
    group.filter((chunk) => {
      const result = resultOf(chunk);
      return result !== undefined && test(result);
    });
  return {
    failed: some(({ result }) => result === false),
    changed: some(({ result, changes }) => result !== false && changes.size > 0),
    someTrue: some(({ result }) => result === true).length > 0,
    someNotTrue: some(({ result }) => result !== true).length > 0,
    somePending: some(({ result }) => result === null).length > 0,
    someRan: some(({ result, skippedBy }) => result !== false && skippedBy !== 'requisite').length > 0,
  };
}

export function judge(edges: readonly Edge[], tallyOf: (edge: Edge) => Tally): Verdict {
  if (edges.length === 0) return { triggers: [] };
  const of = (...requisites: Edge['requisite'][]): Tally[] =>
    edges.filter(({ requisite }) => requisites.includes(requisite)).map(tallyOf);
  const hasChanged = ({ changed }: Tally): boolean => changed.length > 0;
  const hasRun = ({ someRan }: Tally): boolean => someRan;
  const unlessAny = (tallies: Tally[], enough: (each: Tally) => boolean): Tally[] =>
    tallies.some(enough) ? [] : tallies;

  const failed = [
    ...of('require', 'watch', 'onchanges', 'prereq', 'prerequired'),
    ...unlessAny(of('require_any'), hasRun),
    ...unlessAny(of('watch_any'), hasRun),
    ...unlessAny(of('onchanges_any'), hasChanged),
  ].flatMap((each) => each.failed.slice(0, MAX_FAILED_NAMED));
  if (failed.length > 0) {
    const names = new Set(failed.map(({ sls, id }) => `${sls}.${id}`));
    return { ended: failure(`Not run, because a requisite failed: ${[...names].join(', ')}`) };
  }

  const predictions = of('prereq');
  if (predictions.some(({ someTrue }) => someTrue)) {
    if (predictions.some(({ somePending }) => somePending)) return { triggers: [] };
    return {
      ended: { result: true, comment: 'Not run, because no prereq state is about to change', changes: new Map() },
    };
  }

  const noneFailed = (tallies: Tally[]): boolean =>
    tallies.length > 0 && !tallies.some(({ someNotTrue }) => someNotTrue);
  const nothingToRescue =
    noneFailed(of('onfail')) || noneFailed(of('onfail_any')) || of('onfail_all').some(({ someTrue }) => someTrue);
  const followed = of('onchanges', 'onchanges_any');
  const followsChange = followed.some(hasChanged);
  const triggers = of('watch', 'watch_any')
    .filter(hasChanged)
    .map(({ changed }) => changed);
  if (nothingToRescue && !(followsChange && triggers.length > 0)) {
    return { ended: skipped('requisite', 'Not run, because its onfail states did not fail') };
  }
  if (followed.length > 0 && !followsChange) {
    return { ended: skipped('requisite', 'Not run, because none of its onchanges states changed') };
  }
  return { triggers };
}
