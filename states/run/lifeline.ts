// What the minion needs to know of a run's states to undo one that cuts the device off.
import type { Chunk } from '../compile/chunks.ts';
import { addTo, readReferences } from '../compile/references.ts';
import { seconds } from '../params.ts';
import { Graph } from './graph.ts';

export function lifelineOf({ low }: Chunk): number | undefined {
  return seconds.read(low.get('lifeline') ?? null);
}

/** For each state, the names of the running services that watch it or listen to it. */
export function servicesWatching(chunks: readonly Chunk[]): Map<Chunk, string[]> {
  const graph = new Graph(chunks);
  const watchers = new Map<Chunk, string[]>();
  const named = ({ low }: Chunk, ...requisites: string[]): Chunk[] =>
    requisites.flatMap((requisite) => readReferences(low.get(requisite))).flatMap((each) => graph.resolve(each));
  const note = (watched: Chunk, { module, fun, name }: Chunk): void => {
    if (module === 'service' && fun === 'running') addTo(watchers, watched, name);
  };
  for (const chunk of chunks) {
    for (const watched of named(chunk, 'watch', 'watch_any', 'listen')) note(watched, chunk);
    for (const listener of named(chunk, 'listen_in')) note(chunk, listener);
  }
  return watchers;
}
