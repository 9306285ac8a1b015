// Follows a job's changes as they are about to be made, and saves what a lifeline may have to restore.
import type { Chunk } from '../../states/compile/chunks.ts';
import type { RunObserver } from '../../states/context.ts';
import { lifelineOf, servicesWatching } from '../../states/run/lifeline.ts';
import { truthy } from '../../states/values/value.ts';
import { type Lifeline, UndoLog } from '../lifeline/undo-log.ts';
import { askMaster } from './channel.ts';
import type { Assignment } from './messages.ts';

export class Changes implements RunObserver {
  private readonly undoLog: UndoLog;
  private readonly watchers = new Map<Chunk, string[]>();
  private lifeline: Lifeline | undefined;
  /** A state's lifeline covers the changes before it too, so they are saved if any state has one. */
  private isWanted: boolean;
  private wasReachable: boolean | undefined;

  /** `onChange` is called before anything that a minion which starts meanwhile must know of. */
  constructor(
    private readonly assignment: Assignment,
    dataDir: string,
    private readonly onChange: () => void,
  ) {
    this.undoLog = new UndoLog(dataDir, assignment.entry.jid);
    this.isWanted = assignment.task.lifeline !== undefined;
  }

  beforeRun(chunks: readonly Chunk[]): void {
    this.isWanted ||= chunks.some(({ low }) => low.has('lifeline'));
    if (this.isWanted) for (const [chunk, services] of servicesWatching(chunks)) this.watchers.set(chunk, services);
  }

  beforeApply(chunk: Chunk): void {
    // A stateful command runs to find out whether there is anything to do.
    if (!truthy(chunk.low.get('stateful'))) this.onChange();
    const [seconds, watchers] = [lifelineOf(chunk), this.watchers.get(chunk)];
    const matters = (seconds ?? this.assignment.task.lifeline ?? watchers) !== undefined;
    if (matters && this.isCovered()) this.extend(seconds, watchers ?? []);
  }

  /** Throws if the path cannot be saved, which keeps it from being changed. */
  beforeChange(path: string): void {
    this.onChange();
    if (!this.isCovered()) return;
    this.extend(undefined, []);
    this.undoLog.save(path);
  }

  private isCovered(): boolean {
    if (!this.isWanted) return false;
    // The master has just granted a job of its own.
    this.wasReachable ??= this.assignment.entry.origin === undefined || masterAnswers();
    return this.wasReachable;
  }

  private extend(given: number | undefined, watchers: readonly string[]): void {
    const { entry, task } = this.assignment;
    const old = this.lifeline;
    const times = [old?.seconds, task.lifeline, given].flatMap((time) => time ?? []);
    const seconds = times.length > 0 ? Math.max(...times) : undefined;
    const services = [...new Set([...(old?.services ?? []), ...watchers])];
    if (old && seconds === old.seconds && services.length === old.services.length) return;
    this.onChange();
    const lifeline = { entry, publication: task.publication, seconds, services };
    this.undoLog.write(lifeline);
    this.lifeline = lifeline;
  }
}

function masterAnswers(): boolean {
  try {
    askMaster('ping', {});
    return true;
  } catch {
    return false;
  }
}
