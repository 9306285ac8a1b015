// Resolves requisites to the states that they name.
import type { Chunk } from '../compile/chunks.ts';
import { REQUISITES, type Requisite } from '../compile/keywords.ts';
import { addTo, describeReference, type Reference, readReferences } from '../compile/references.ts';
import { didYouMean } from '../suggest.ts';
import { globMatch, isGlob } from '../text/glob.ts';
import type { Dict } from '../values/value.ts';

/** The states that one reference names. Equal references share one array, so work on it can be shared too. */
export type Group = readonly Chunk[];

export interface Edge {
  /** `prerequired` leads from the target of a `prereq` back to the state that must run ahead of it. */
  readonly requisite: Requisite | 'prerequired';
  readonly reference: Reference;
  readonly group: Group;
}

/** Each reads all names, so a run full of missing targets would otherwise take quadratic time. */
const MAX_SUGGESTIONS = 20;

export class Graph {
  private readonly byIdOrName = new Map<string, Chunk[]>();
  private readonly bySls = new Map<string, Chunk[]>();
  private readonly groups = new Map<string, Group>();
  private readonly prerequired = new Map<Chunk, Edge[]>();
  private suggestions = 0;

  constructor(private readonly chunks: readonly Chunk[]) {
    for (const chunk of chunks) {
      addTo(this.byIdOrName, chunk.id, chunk);
      if (chunk.name !== chunk.id) addTo(this.byIdOrName, chunk.name, chunk);
      addTo(this.bySls, chunk.sls ?? '', chunk);
    }
    for (const chunk of chunks) {
      for (const { group } of this.edges(chunk, 'prereq')) {
        const edge: Edge = {
          requisite: 'prerequired',
          reference: { kind: chunk.module, target: chunk.id },
          group: [chunk],
        };
        for (const target of group) addTo(this.prerequired, target, edge);
      }
    }
  }

  /** In the order in which their states are run. */
  edgesOf(chunk: Chunk): Edge[] {
    return [...REQUISITES.flatMap((requisite) => this.edges(chunk, requisite)), ...(this.prerequired.get(chunk) ?? [])];
  }

  /** The low data of the states that `require` names one by one, not by their SLS. */
  namedByRequire(chunk: Chunk): Dict[] {
    const edges = this.edges(chunk, 'require').filter(({ reference }) => reference.kind !== 'sls');
    return edges.flatMap(({ group }) => group.map(({ low }) => low));
  }

  private edges({ low }: Chunk, requisite: Requisite): Edge[] {
    if (!low.has(requisite)) return [];
    return readReferences(low.get(requisite)).map((reference) => ({
      requisite,
      reference,
      group: this.resolve(reference),
    }));
  }

  resolve(reference: Reference): Group {
    const key = `${reference.kind} ${reference.target}`;
    const group = this.groups.get(key) ?? this.search(reference);
    this.groups.set(key, group);
    return group;
  }

  private search({ kind, target }: Reference): Group {
    const matches = (text: string): boolean => text === target || globMatch(target, text);
    if (kind === 'sls')
      return isGlob(target) ? this.chunks.filter(({ sls = '' }) => matches(sls)) : (this.bySls.get(target) ?? []);
    const named = isGlob(target)
      ? this.chunks.filter(({ id, name }) => matches(id) || matches(name))
      : this.byIdOrName.get(target);
    return (named ?? []).filter(({ module }) => kind === 'id' || module === kind);
  }

  /** Says that a reference names nothing, and what may have been meant. */
  explainMissing(requisite: string, reference: Reference): string {
    const { kind, target } = reference;
    const start = `'${requisite}' names '${describeReference(reference)}', but`;
    if (kind === 'sls')
      return `${start} this run has no states from that SLS${this.suggest(target, this.bySls) || '; include it'}`;
    const [other] = this.byIdOrName.get(target) ?? [];
    if (other) return `${start} that is a '${other.module}' state`;
    return `${start} no state of this run has that ID or name${this.suggest(target, this.byIdOrName)}`;
  }

  private suggest(target: string, index: ReadonlyMap<string, unknown>): string {
    this.suggestions += 1;
    return this.suggestions > MAX_SUGGESTIONS ? '' : didYouMean(target, index.keys());
  }
}
