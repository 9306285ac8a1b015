// Runs a job that may start: journals it, hands it to a worker, and sees its result to the master.
import { setTimeout as sleep } from 'node:timers/promises';
import { randomToken } from '../../protocol/keys.ts';
import type { Answer, Ask, Offer, Result } from '../../protocol/messages.ts';
import { messageOf, PinchError } from '../../states/errors.ts';
import { isDryRun, isHighstate, runsStates } from '../../states/run/kinds.ts';
import { pack, unpack, unpackDict } from '../../states/values/pack.ts';
import { truthy } from '../../states/values/value.ts';
import { LinkDown } from '../link/conversation.ts';
import type { Minion } from '../minion.ts';
import type { Finished, Task } from '../worker/messages.ts';
import type { Entry } from './journal.ts';
import { bootId, isStillRunning, killWorker, startOf } from './processes.ts';
import type { AsyncServices, Worker } from './workers.ts';

type Parts = Pick<
  Minion,
  | 'config'
  | 'identity'
  | 'link'
  | 'grains'
  | 'files'
  | 'journal'
  | 'outbox'
  | 'publication'
  | 'reboots'
  | 'workers'
  | 'log'
>;

const ORPHAN_POLL_MS = 200;
const RECONNECT_WAIT_MS = 600_000;

export interface Start extends Pick<Entry, 'jid' | 'origin'> {
  readonly task: Task;
  /** Whether the result is kept until the master has it. */
  readonly journaled: boolean;
  /** The digest of the grains that the master had when it compiled the task's inputs for this job. */
  readonly compiledFor?: string;
}

export class Executor {
  private readonly running = new Map<string, Entry>();
  private readonly killed = new Set<string>();
  private stateRuns: Promise<unknown> = Promise.resolve();
  private stateRunsWaiting = 0;

  constructor(private readonly parts: Parts) {}

  get isIdle(): boolean {
    return this.running.size === 0 && this.stateRunsWaiting === 0;
  }

  /** Waits until the function may run, which for states is when no others do, and lends a worker for it. */
  withWorker<T>(fun: string, use: (worker: Worker) => Promise<T>): Promise<T> {
    const work = (): Promise<T> => this.parts.workers.lend(use);
    return runsStates(fun) ? this.inStateTurn(work) : work();
  }

  /** A call on the device's own publication. */
  ownTask(call: Pick<Offer, 'fun' | 'arg' | 'kwarg' | 'lifeline'>): Task {
    const { id } = this.parts.identity;
    const { fun, arg, kwarg, lifeline } = call;
    const task = { fun, arg, kwarg, lifeline, id };
    const own = this.parts.publication.read();
    if (!own) return { ...task, lacking: "no publication has reached this device yet: run 'pinch TARGET state.apply'" };
    if (own.held) return { ...task, lacking: own.held };
    if (own.inputs.id !== id)
      return { ...task, lacking: `the states for this device's new name, ${id}, have not arrived` };
    if (!isHighstate(fun, arg.map(unpack), unpackDict(kwarg))) return { ...task, inputs: own.inputs };
    const merged = pack(new Map([...unpackDict(own.kwarg), ...unpackDict(kwarg)]));
    return { ...task, kwarg: merged, inputs: own.inputs, publication: own.publication };
  }

  /** Runs what the device itself asks for. The master hears of state runs, and of nothing else. */
  async runLocal(call: Pick<Offer, 'fun' | 'arg' | 'kwarg'>, origin: string, given?: Task): Promise<Result> {
    const journaled = runsStates(call.fun) && !isDryRun(call.fun, call.arg.map(unpack), unpackDict(call.kwarg));
    const jid = `local-${Date.now()}-${randomToken()}`;
    return this.withWorker(call.fun, (worker) =>
      this.run(worker, { jid, origin, journaled, task: given ?? this.ownTask(call) }),
    );
  }

  refuseIfBusy({ fun, kwarg }: Pick<Offer, 'fun' | 'kwarg'>): void {
    if (!runsStates(fun) || this.stateRunsWaiting === 0 || truthy(unpackDict(kwarg).get('queue'))) return;
    throw new PinchError('another state run is in progress on this device; queue=True waits for it');
  }

  async run(worker: Worker, start: Start): Promise<Result> {
    const { config, outbox, journal } = this.parts;
    const { jid, origin, task, journaled } = start;
    const process = worker.pid === undefined ? undefined : { pid: worker.pid, started: startOf(worker.pid) };
    const entry: Entry = { jid, fun: task.fun, origin, boot: bootId(), worker: process };
    if (journaled) outbox.begin(entry);
    this.running.set(jid, entry);
    const assignment = {
      task,
      entry,
      journaled,
      grainsDigest: start.compiledFor,
      config: { dir: config.dir, opts: pack(config.opts) },
    };
    const finished = await worker
      .run(assignment, this.services(start))
      .catch((error) => this.finishedOr(journaled ? journal.read(jid) : undefined, entry, messageOf(error)));
    await this.conclude(finished, journaled || origin === undefined);
    return finished.result;
  }

  kill(jid: string): void {
    const pid = this.running.get(jid)?.worker?.pid;
    if (pid === undefined) return;
    this.killed.add(jid);
    killWorker(pid);
  }

  /** Takes up what the last minion left: results, workers that outlived it, and a run that waited for a reboot. */
  recover(): void {
    const { journal, reboots, log } = this.parts;
    const report = (error: unknown): void => log.error(messageOf(error));
    for (const jid of journal.unconfirmed()) {
      const entry = journal.read(jid);
      if (!entry) continue;
      const adopt = (): Promise<void> => this.adopt(entry);
      (runsStates(entry.fun) ? this.inStateTurn(adopt) : adopt()).catch(report);
    }
    const resume = reboots.takeResume();
    if (resume) this.runLocal(resume, 'reboot', resume).catch(report);
  }

  private async adopt(entry: Entry): Promise<void> {
    this.running.set(entry.jid, entry);
    while (!entry.result && isStillRunning(entry)) await sleep(ORPHAN_POLL_MS);
    const cause = entry.boot === bootId() ? 'its process ended' : 'the device was restarted or lost power';
    await this.conclude(this.finishedOr(this.parts.journal.read(entry.jid), entry, cause), true);
  }

  private finishedOr(journaled: Entry | undefined, entry: Entry, cause: string): Finished {
    if (journaled?.result) return { ...journaled, result: journaled.result };
    const { jid, fun, origin } = entry;
    const [outcome, text] = this.killed.has(jid)
      ? (['cancelled', 'The job was killed.'] as const)
      : (['interrupted', `The job was interrupted: ${cause}.`] as const);
    return { ...entry, result: { jid, fun, origin, outcome, retcode: 1, return: text } };
  }

  private async conclude(finished: Finished, report: boolean): Promise<void> {
    const { grains, link, outbox, reboots, log } = this.parts;
    const { jid, fun, outcome } = finished.result;
    this.running.delete(jid);
    this.killed.delete(jid);
    log[report ? 'info' : 'debug']({ jid, fun, outcome }, 'finished a job');
    // First, so that whoever reads the result can approve or target the grains that it speaks of.
    grains.reportChanges(link);
    const receipt = report ? outbox.deliver(finished.result) : Promise.resolve();
    if (!finished.reboot || finished.boot !== bootId()) return;
    log.warn(`rebooting: ${finished.reboot.reason}`);
    await reboots.reboot(finished, receipt).catch((error) => log.error(`cannot reboot: ${messageOf(error)}`));
  }

  private services({ jid, task, compiledFor }: Start): AsyncServices {
    const { link, files, publication } = this.parts;
    const isOrdered = compiledFor !== undefined;
    // A job from the master waits out a cut in the link; one that the device started works with what it has.
    const patiently = async <T>(work: () => Promise<T>): Promise<T> => {
      for (;;) {
        try {
          return await work();
        } catch (error) {
          const waited = sleep(RECONNECT_WAIT_MS, false, { ref: false });
          if (
            !(error instanceof LinkDown && isOrdered && (await Promise.race([link.whenUp().then(() => true), waited])))
          )
            throw error;
        }
      }
    };
    const inputs = async (ask: Omit<Ask<'inputs'>, 'jid'>): Promise<Answer<'inputs'>> => {
      const answer = await link.request('inputs', { ...ask, jid: isOrdered ? jid : undefined });
      const own = ask.pillarenv === undefined && task.publication !== undefined ? publication.read() : undefined;
      if (own?.jid === jid)
        publication.write('held' in answer ? { ...own, held: answer.held } : { ...own, inputs: answer.inputs });
      return answer;
    };
    return {
      fetch: (refs) => patiently(() => files.fetchObjects(refs)),
      inputs: (ask) => patiently(() => inputs(ask)),
      master: ({ type, ask }) => link.request(type, ask as never),
    };
  }

  private inStateTurn<T>(work: () => Promise<T>): Promise<T> {
    this.stateRunsWaiting += 1;
    const done = this.stateRuns.then(work).finally(() => {
      this.stateRunsWaiting -= 1;
    });
    this.stateRuns = done.catch(() => {});
    return done;
  }
}
