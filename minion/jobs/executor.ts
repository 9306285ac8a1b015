// Runs a job that may start: journals it, hands it to a worker, and sees its result to the master.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Offer, Result } from '../../protocol/messages.ts';
import { messageOf, PinchError } from '../../states/errors.ts';
import { isHighstate, runsStates } from '../../states/run/kinds.ts';
import { pack, unpack, unpackDict } from '../../states/values/pack.ts';
import { truthy } from '../../states/values/value.ts';
import type { Minion } from '../minion.ts';
import type { Finished, Task } from '../worker/messages.ts';
import { appliesStates, type Call, runsAlone } from './calls.ts';
import { type Entry, localJid } from './journal.ts';
import { bootId, isStillRunning, killJob, startOf } from './processes.ts';
import type { OwnPublication } from './publication.ts';
import { RESUMED } from './reboot.ts';
import { type ServiceParts, servicesFor } from './services.ts';
import type { Worker } from './workers.ts';

type Parts = ServiceParts &
  Pick<Minion, 'identity' | 'grains' | 'journal' | 'outbox' | 'lifelines' | 'scheduler' | 'workers' | 'log'>;

const ORPHAN_POLL_MS = 200;
const RESUME_WAIT_SECONDS = 30;

export interface Start extends Pick<Entry, 'jid' | 'origin'> {
  readonly task: Task;
  /** Whether the result is kept until the master has it. */
  readonly journaled: boolean;
  /** Unless it changes something, it leaves no trace. */
  readonly quiet?: boolean;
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
  withWorker<T>(call: Pick<Call, 'fun' | 'lifeline'>, use: (worker: Worker) => Promise<T>): Promise<T> {
    const work = (): Promise<T> => this.parts.workers.lend(use);
    return runsAlone(call) ? this.inStateTurn(work) : work();
  }

  /** A call on the device's own publication. */
  ownTask(call: Call): Task {
    const { identity, publication } = this.parts;
    const { id } = identity;
    const { fun, arg, kwarg, lifeline } = call;
    const task = { fun, arg, kwarg, lifeline, id };
    let own: OwnPublication | undefined;
    try {
      own = publication.read();
    } catch (error) {
      return { ...task, lacking: `${messageOf(error)}; a highstate from the master replaces it` };
    }
    if (!own) return { ...task, lacking: "no publication has reached this device yet: run 'pinch TARGET state.apply'" };
    const refusal = own.held ?? publication.refusalOf(own);
    if (refusal) return { ...task, lacking: refusal };
    if (own.inputs.id !== id)
      return { ...task, lacking: `the states for this device's new name, ${id}, have not arrived` };
    if (!isHighstate(fun, arg.map(unpack), unpackDict(kwarg))) return { ...task, inputs: own.inputs };
    const merged = pack(new Map([...unpackDict(own.kwarg), ...unpackDict(kwarg)]));
    return { ...task, kwarg: merged, inputs: own.inputs, publication: own.publication };
  }

  /** Runs what the device itself asks for. The master hears of state runs, and of nothing else. */
  runLocal(call: Call, origin: string): Promise<Result> {
    const start = { jid: localJid(), origin, journaled: appliesStates(call) };
    return this.withWorker(call, (worker) => this.run(worker, { ...start, task: this.ownTask(call) }));
  }

  /** Returns nothing if `mayStart` says no by the time that its turn comes. */
  runScheduled(call: Call, origin: string, journaled: boolean, mayStart: () => boolean): Promise<Result | undefined> {
    const start = { jid: localJid(), origin, journaled, quiet: appliesStates(call) };
    const task = (): Task => ({ ...this.ownTask(call), rebootedFor: this.parts.reboots.barred });
    return this.withWorker(call, async (worker) =>
      mayStart() ? this.run(worker, { ...start, task: task() }) : undefined,
    );
  }

  refuseIfBusy({ fun, kwarg }: Pick<Offer, 'fun' | 'kwarg'>): void {
    if (!runsStates(fun) || this.stateRunsWaiting === 0 || truthy(unpackDict(kwarg).get('queue'))) return;
    throw new PinchError('another state run is in progress on this device; queue=True waits for it');
  }

  async run(worker: Worker, start: Start): Promise<Result> {
    const { config, outbox, journal } = this.parts;
    const { jid, origin, task, journaled, quiet } = start;
    const process = worker.pid === undefined ? undefined : { pid: worker.pid, started: startOf(worker.pid) };
    const publication = origin === RESUMED ? task.publication : undefined;
    const entry: Entry = { jid, fun: task.fun, origin, publication, boot: bootId(), worker: process };
    if (journaled && !quiet) outbox.begin(entry);
    this.running.set(jid, entry);
    const assignment = {
      task,
      entry,
      journaled,
      quiet,
      debug: this.parts.log.isLevelEnabled('debug'),
      grainsDigest: start.compiledFor,
      config: { dir: config.dir, opts: pack(config.opts) },
    };
    const working = worker
      .run(assignment, servicesFor(this.parts, start))
      .catch((error) => this.finishedOr(journaled ? journal.read(jid) : undefined, entry, messageOf(error)));
    const finished = await this.prove(entry, working);
    const { result } = finished;
    const isNews = !quiet || Boolean(result.states?.changed) || journal.read(jid) !== undefined;
    this.conclude(finished, (journaled && isNews) || origin === undefined || result.undone === true);
    return result;
  }

  kill(jid: string): void {
    const entry = this.running.get(jid);
    if (!entry?.worker) return;
    this.killed.add(jid);
    killJob(entry);
  }

  /** Takes up what the last minion left: results, workers that outlived it, and a run that waited for a reboot. */
  recover(): void {
    const { journal, outbox, lifelines, reboots, log } = this.parts;
    const inBackground = (work: Promise<unknown>): void => void work.catch((error) => log.error(messageOf(error)));
    reboots.recover();
    const unproven = lifelines.unproven();
    const unreported = journal.unconfirmed().flatMap((jid) => outbox.tolerate(() => journal.read(jid)) ?? []);
    const hasLifeline = ({ jid }: Entry): boolean => unproven.some((each) => each.jid === jid);
    const reported = unproven.filter(({ jid }) => !unreported.some((each) => each.jid === jid));
    for (const entry of [...unreported, ...reported]) {
      const adopt = (): Promise<void> => this.adopt(entry, !reported.includes(entry));
      inBackground(runsAlone(entry) || hasLifeline(entry) ? this.inStateTurn(adopt) : adopt());
    }
    // A lifeline may yet call it off.
    inBackground(this.stateRuns.then(() => this.resume()));
  }

  private async resume(): Promise<void> {
    const { reboots, link } = this.parts;
    const task = reboots.resume;
    if (!task) return;
    // The rest of the run has a lifeline only if the master is in reach.
    await link.isUpWithin(RESUME_WAIT_SECONDS);
    await this.withWorker(task, async (worker) => {
      if (!reboots.takeResume()) return;
      // A newer publication may have come meanwhile.
      const now = task.publication === undefined ? task : { ...this.ownTask(task), rebootedFor: task.rebootedFor };
      await this.run(worker, { jid: localJid(), origin: RESUMED, journaled: true, task: now });
    });
  }

  private async adopt(entry: Entry, report: boolean): Promise<void> {
    const { journal, reboots } = this.parts;
    this.running.set(entry.jid, entry);
    const outlive = async (): Promise<Finished> => {
      while (!entry.result && isStillRunning(entry)) await sleep(ORPHAN_POLL_MS);
      const cause = entry.boot === bootId() ? 'its process ended' : 'the device was restarted or lost power';
      return this.finishedOr(journal.read(entry.jid) ?? entry, entry, cause);
    };
    const finished = await (reboots.isPendingFor(entry.jid) ? outlive() : this.prove(entry, outlive()));
    this.conclude(finished, report || finished.result.undone === true);
  }

  /** A result may not stand until the master was reached again, by the same build or by a new one. */
  private async prove(entry: Entry, working: Promise<Finished>): Promise<Finished> {
    const { lifelines, upgrades } = this.parts;
    return upgrades.settle(await lifelines.guard(entry, working));
  }

  private finishedOr(journaled: Entry | undefined, entry: Entry, cause: string): Finished {
    if (journaled?.result) return { ...journaled, result: journaled.result };
    const { jid, fun, origin, publication } = entry;
    const [outcome, text] = this.killed.has(jid)
      ? (['cancelled', 'The job was killed.'] as const)
      : (['interrupted', `The job was interrupted: ${cause}.`] as const);
    return { ...entry, result: { jid, fun, origin, publication, outcome, retcode: 1, return: text } };
  }

  private conclude(finished: Finished, report: boolean): void {
    const { grains, link, outbox, reboots, scheduler, log } = this.parts;
    const { result, reboot } = finished;
    const { jid, fun, outcome } = result;
    this.running.delete(jid);
    this.killed.delete(jid);
    log[report ? 'info' : 'debug']({ jid, fun, outcome }, 'finished a job');
    // First, so that whoever reads the result can approve or target the grains that it speaks of.
    grains.reportChanges(link);
    const deliver = async (): Promise<void> => (report ? outbox.deliver(result) : undefined);
    reboots.noteRefused(finished);
    if (reboot && finished.boot === bootId()) reboots.request(finished, reboot, deliver);
    else void deliver();
    if (runsStates(fun) || fun.startsWith('schedule.')) scheduler.refresh();
  }

  /** Waits until no states run, and keeps others from starting. */
  inStateTurn<T>(work: () => Promise<T>): Promise<T> {
    this.stateRunsWaiting += 1;
    const done = this.stateRuns.then(work).finally(() => {
      this.stateRunsWaiting -= 1;
    });
    this.stateRuns = done.catch(() => {});
    return done;
  }
}
