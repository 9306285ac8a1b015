// Runs states in order, each after its requisites.
import { type Chunk, tagOf } from '../compile/chunks.ts';
import { readReferences } from '../compile/references.ts';
import type { Context } from '../context.ts';
import { describeLocation } from '../errors.ts';
import { type Dict, truthy } from '../values/value.ts';
import { declarationOf } from './arguments.ts';
import { type Edge, Graph, type Group } from './graph.ts';
import { invoke, react } from './invoke.ts';
import { findReactions } from './listen.ts';
import { announceStates, prefetchSources } from './prefetch.ts';
import { failure, type Result, showResult } from './result.ts';
import { judge, type Tally, tally, type Verdict } from './verdict.ts';

/** Work that yields the work which it waits for. `runAll` keeps these on the heap, so a chain may be of any length. */
type Task = Generator<Task, void, void>;

export interface Report {
  /** By tag, in Salt's shape. */
  readonly results: Dict;
  readonly succeeded: boolean;
}

/** Runs `wanted`, and those of `chunks` that their requisites name. */
export function runStates(context: Context, chunks: readonly Chunk[], wanted: readonly Chunk[] = chunks): Report {
  prefetchSources(context, chunks);
  announceStates(context, chunks);
  if (!context.test) context.host.observer?.beforeRun(chunks);
  const runner = new Runner(context, chunks);
  runner.runAll(wanted);
  runner.runListeners(wanted);
  return { results: runner.shown, succeeded: runner.succeeded() };
}

class Runner {
  readonly shown: Dict = new Map();
  private readonly graph: Graph;
  private readonly results = new Map<Chunk, Result>();
  /** Dry runs of the targets of a `prereq`. */
  private readonly predictions = new Map<Chunk, Result>();
  /** The states that wait for their requisites, outermost first. */
  private readonly waiting = new Set<Chunk>();
  private readonly predicting = new Set<Chunk>();
  /** What the current prediction needs, but which cannot run before the `prereq` state has. */
  private readonly postponed = new Set<Chunk>();
  /** Only of groups whose states have all ended. */
  private readonly tallies = new Map<Group, Tally>();
  private failedHard = false;

  constructor(
    private readonly context: Context,
    chunks: readonly Chunk[],
  ) {
    this.graph = new Graph(chunks);
  }

  runAll(wanted: readonly Chunk[]): void {
    for (const chunk of wanted) {
      const tasks = this.results.has(chunk) ? [] : [this.run(chunk)];
      for (let task = tasks.at(-1); task && !this.halted(); task = tasks.at(-1)) {
        const step = task.next();
        if (step.done) tasks.pop();
        else tasks.push(step.value);
      }
    }
  }

  /** As in Salt, these run after a `failhard` too: a changed file still gets its restart. */
  runListeners(wanted: readonly Chunk[]): void {
    this.failedHard = false;
    for (const reaction of findReactions(this.graph, wanted, this.results)) {
      if (this.halted()) return;
      const { chunk } = reaction;
      if ('missing' in reaction) this.record(chunk, () => failure(reaction.missing));
      else
        this.record(chunk, () =>
          react(this.context, reaction.listener, { triggers: reaction.triggers, guarded: true }),
        );
    }
  }

  /** A failure does not count if a state with `onfail_stop: False` dealt with it. */
  succeeded(): boolean {
    const handled = new Set<Chunk>();
    for (const [{ low }, { result }] of this.results) {
      if (low.get('onfail_stop') !== false || result !== true) continue;
      for (const reference of readReferences(low.get('onfail')))
        for (const each of this.graph.resolve(reference)) handled.add(each);
    }
    return [...this.results].every(([chunk, { result }]) => result !== false || handled.has(chunk));
  }

  private halted(): boolean {
    return this.failedHard || this.context.job.memo.get('stop') === true;
  }

  private *run(chunk: Chunk): Task {
    const edges = this.graph.edgesOf(chunk);
    if (this.failIfMissing(chunk, edges)) return;
    this.waiting.add(chunk);
    const blocker = yield* this.runRequisites(edges);
    const cycle = blocker && this.predicting.size === 0 ? this.describeCycle(blocker) : undefined;
    this.waiting.delete(chunk);
    if (this.results.has(chunk)) return;
    if (cycle) this.record(chunk, () => failure(cycle));
    else if (blocker) this.postponed.add(chunk);
    else this.record(chunk, () => this.conclude(chunk, this.judge(edges)));
  }

  /** Returns a state that had to be left unrun, because it waits for the current one. */
  private *runRequisites(edges: readonly Edge[]): Generator<Task, Chunk | undefined, void> {
    let blocker: Chunk | undefined;
    for (const { requisite, group } of edges) {
      if (this.tallies.has(group)) continue;
      for (const other of group) {
        if (this.results.has(other)) continue;
        if (requisite === 'prereq') {
          if (!this.predictions.has(other) && !this.predicting.has(other)) yield this.predict(other);
          continue;
        }
        if (!this.waiting.has(other) && !this.postponed.has(other)) yield this.run(other);
        if (this.results.has(other)) continue;
        if (this.predicting.size === 0) return other;
        blocker = other;
      }
    }
    return blocker;
  }

  /** Runs the state's own requisites for real, then tries the state itself. */
  private *predict(chunk: Chunk): Task {
    const edges = this.graph.edgesOf(chunk).filter(({ requisite }) => requisite !== 'prerequired');
    if (this.failIfMissing(chunk, edges)) return;
    const wasReady = edges.every((edge) => edge.group.every((other) => this.resultAlong(edge, other)));
    this.predicting.add(chunk);
    yield* this.runRequisites(edges);
    this.predicting.delete(chunk);
    if (this.predicting.size === 0) this.postponed.clear();
    const verdict = this.judge(edges);
    if (wasReady && 'ended' in verdict) {
      this.record(chunk, () => verdict.ended);
      return;
    }
    const prediction = invoke({ ...this.context, test: true }, chunk, this.graph);
    const willReact = !wasReady && prediction.changes.size === 0 && this.triggersOf(chunk, verdict).length > 0;
    this.predictions.set(chunk, willReact ? { ...prediction, result: null } : prediction);
  }

  private failIfMissing(chunk: Chunk, edges: readonly Edge[]): boolean {
    const missing = edges.filter(({ group }) => group.length === 0);
    if (missing.length === 0) return false;
    const place = chunk.location ? `${describeLocation(chunk.location)}: ` : '';
    const lines = missing.map(({ requisite, reference }) => place + this.graph.explainMissing(requisite, reference));
    this.record(chunk, () => failure(lines.join('\n')));
    return true;
  }

  private describeCycle(start: Chunk): string {
    const path = [...this.waiting];
    const steps = [...path.slice(path.indexOf(start)), start].map(({ module, id, location }) => {
      return `${module}: ${id}${location ? ` (${describeLocation(location)})` : ''}`;
    });
    return `The requisites form a cycle, in which each state waits for the next:\n${steps.join('\n')}`;
  }

  private resultAlong({ requisite }: Edge, chunk: Chunk): Result | undefined {
    return (requisite === 'prereq' ? this.predictions.get(chunk) : undefined) ?? this.results.get(chunk);
  }

  private judge(edges: readonly Edge[]): Verdict {
    return judge(edges, (edge) => {
      const { requisite, group } = edge;
      const known = requisite === 'prereq' ? undefined : this.tallies.get(group);
      if (known) return known;
      const counted = tally(group, (chunk) => this.resultAlong(edge, chunk));
      if (requisite !== 'prereq' && group.every((chunk) => this.results.has(chunk))) this.tallies.set(group, counted);
      return counted;
    });
  }

  /** For a state that has no reaction, `watch` is only a `require`. */
  private triggersOf(chunk: Chunk, verdict: Verdict): readonly Group[] {
    return 'triggers' in verdict && declarationOf(this.context, chunk)?.onWatch ? verdict.triggers : [];
  }

  private conclude(chunk: Chunk, verdict: Verdict): Result {
    if ('ended' in verdict) return this.withPrediction(chunk, verdict.ended);
    const result = invoke(this.context, chunk, this.graph);
    const triggers = this.triggersOf(chunk, verdict);
    const acted = result.changes.size > 0 && !result.stillReacts;
    const settled = triggers.length === 0 || acted || result.skippedBy === 'guard';
    return settled ? result : react(this.context, chunk, { triggers: triggers.flat(), guarded: false });
  }

  /** For the target of a `prereq` that a failure held back, Salt reports what its dry run gave. */
  private withPrediction(chunk: Chunk, ended: Result): Result {
    const predicted = ended.result === false ? this.predictions.get(chunk)?.result : undefined;
    if (predicted === true) return { ...ended, result: true };
    return predicted === null ? { ...ended, shownAsPending: true } : ended;
  }

  private record(chunk: Chunk, work: () => Result): void {
    const { log, opts, test } = this.context;
    const [start, startedAt] = [new Date(), process.hrtime.bigint()];
    const result = work();
    const milliseconds = Number(process.hrtime.bigint() - startedAt) / 1e6;
    const tag = tagOf(chunk);
    this.results.set(chunk, result);
    this.shown.set(tag, showResult(chunk, result, this.shown.size, { start, milliseconds }));
    log.debug(`state '${chunk.id}' (${chunk.module}.${chunk.fun}) ended with the result ${result.result}`);
    if (result.result === false && !test && truthy(chunk.low.get('failhard') ?? opts.get('failhard')))
      this.failedHard = true;
  }
}
