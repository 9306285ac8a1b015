// The reactions that `listen` and `listen_in` add at the end of a run.
import { type Chunk, tagOf } from '../compile/chunks.ts';
import { type Reference, readReferences } from '../compile/references.ts';
import type { Graph, Group } from './graph.ts';
import type { Result } from './result.ts';

/** `chunk` is what the result is reported as. */
export type Reaction =
  | { readonly chunk: Chunk; readonly listener: Chunk; readonly triggers: Chunk[] }
  | { readonly chunk: Chunk; readonly missing: string };

/** Each listener reacts once, however many of its states changed. References that name nothing come last. */
export function findReactions(graph: Graph, chunks: readonly Chunk[], results: ReadonlyMap<Chunk, Result>): Reaction[] {
  const triggersOf = new Map<Chunk, Chunk[]>();
  const faults = new Map<string, Reaction>();
  const hasChanged = (chunk: Chunk): boolean => Boolean(results.get(chunk)?.changes.size);
  const trigger = (listener: Chunk, changed: Group): void => {
    if (changed.length > 0) triggersOf.set(listener, (triggersOf.get(listener) ?? []).concat(changed));
  };
  const resolve = (owner: Chunk, requisite: string, reference: Reference): Group => {
    const group = graph.resolve(reference);
    if (group.length === 0) {
      const names = { id: `listen_${reference.target}`, name: `listen_${reference.kind}` };
      const chunk = { ...owner, ...names, module: 'Listen_Error', fun: 'Listen_Error' };
      faults.set(tagOf(chunk), { chunk, missing: `ID '${owner.id}': ${graph.explainMissing(requisite, reference)}` });
    }
    return group;
  };

  for (const chunk of chunks) {
    for (const reference of readReferences(chunk.low.get('listen'))) {
      trigger(chunk, resolve(chunk, 'listen', reference).filter(hasChanged));
    }
    for (const reference of hasChanged(chunk) ? readReferences(chunk.low.get('listen_in')) : []) {
      for (const listener of resolve(chunk, 'listen_in', reference)) trigger(listener, [chunk]);
    }
  }
  const reactions = Array.from(triggersOf, ([listener, triggers]) => {
    return { chunk: { ...listener, id: `listener_${listener.id}`, fun: 'mod_watch' }, listener, triggers };
  });
  return [...reactions, ...faults.values()];
}
