// Checks what states say about each other. Any SLS may be applied with any other, so only what can never work counts.
import type { Chunk } from '../compile/chunks.ts';
import type { Block, Problem } from '../compile/high.ts';
import { REQUISITES, REVERSE_REQUISITES } from '../compile/keywords.ts';
import { describeReference, type Reference, readReferences } from '../compile/references.ts';
import { Graph } from '../run/graph.ts';
import { didYouMean } from '../suggest.ts';
import { isGlob } from '../text/glob.ts';
import { HOLE, isComputed } from './sketch.ts';
import type { Outline } from './survey.ts';

const LINKS = [...REQUISITES, ...REVERSE_REQUISITES, 'listen', 'listen_in'];

function mayBe(pattern: string, text: string): boolean {
  const pieces = pattern.replace(/^(['"])(.*)\1$/, '$2').split(new RegExp(`${HOLE}\\d*`));
  return pieces.length === 1 ? pieces[0] === text.trim() : pieces.every((piece) => text.includes(piece));
}

/** Requisites and extensions that name no state in the whole tree. */
export function checkTargets(chunks: readonly Chunk[], outlines: readonly Outline[]): Problem[] {
  const graph = new Graph(chunks);
  const ids = new Set(chunks.map(({ id }) => id).filter((id) => !isComputed(id)));
  const slsNames = new Set(outlines.map(({ sls }) => sls));
  const uncertain = [
    ...outlines.flatMap(({ mentions }) =>
      mentions.map(({ state, names }) => ({ module: state.split('.')[0] ?? '', names })),
    ),
    ...chunks
      .filter(({ module, id, name }) => isComputed([module, id, name]))
      .map(({ module, id, name }) => ({ module, names: [id, name] })),
  ];
  const exists = (reference: Reference): boolean => {
    const { kind, target } = reference;
    if (isComputed([kind, target]) || isGlob(target)) return true;
    if (kind === 'sls') return slsNames.has(target);
    const fits = ({ module, names }: (typeof uncertain)[number]): boolean =>
      (kind === 'id' || mayBe(module, kind)) && names.some((name) => mayBe(name, target));
    return graph.resolve(reference).length > 0 || uncertain.some(fits);
  };
  const complaint = (key: string, reference: Reference, { location }: Chunk | Block): Problem[] => {
    if (exists(reference)) return [];
    const { kind, target } = reference;
    const hint = ids.has(target)
      ? `: that ID has no '${kind}' state`
      : didYouMean(target, kind === 'sls' ? slsNames : ids);
    return [
      { reason: `'${key}' names '${describeReference(reference)}', which is nowhere in the tree${hint}`, location },
    ];
  };
  const extensions = outlines.flatMap(({ highs }) => highs.flatMap((high) => high.extensions));
  return [
    ...chunks.flatMap((chunk) =>
      LINKS.flatMap((key) => readReferences(chunk.low.get(key)).flatMap((each) => complaint(key, each, chunk))),
    ),
    ...extensions.flatMap((block) => complaint('extend', { kind: 'id', target: block.id }, block)),
  ];
}

/** Among states that always run together. Cycles of two are the compiler's to find. */
export function checkCycles(chunks: readonly Chunk[]): Problem[] {
  const graph = new Graph(chunks);
  const done = new Set<Chunk>();
  const problems: Problem[] = [];
  const targetsOf = (chunk: Chunk): Chunk[] =>
    graph.edgesOf(chunk).flatMap(({ requisite, group }) => (requisite === 'prereq' ? [] : group));
  for (const start of chunks) {
    const path = done.has(start) ? new Map<Chunk, Chunk[]>() : new Map([[start, targetsOf(start)]]);
    const stack = [...path.keys()];
    for (let chunk = stack.at(-1); chunk; chunk = stack.at(-1)) {
      const next = path.get(chunk)?.pop();
      if (!next) {
        done.add(chunk);
        path.delete(chunk);
        stack.pop();
      } else if (path.has(next)) {
        const ids = [...stack.slice(stack.indexOf(next)), next].map(({ id }) => `'${id}'`);
        problems.push({ reason: `the requisites form a cycle: ${ids.join(' waits for ')}`, location: next.location });
      } else if (!done.has(next)) {
        path.set(next, targetsOf(next));
        stack.push(next);
      }
    }
  }
  return problems;
}
