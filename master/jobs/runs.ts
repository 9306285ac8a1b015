// A run's life on the master: queued, offered, granted once, and closed with a result.
import type { JobOutcome } from '../../protocol/api.ts';
import type { Answer, Ask, Offer, Result } from '../../protocol/messages.ts';
import { PinchError } from '../../states/errors.ts';
import { approveEdit, editsGrains, fetchGrains } from '../devices/approval.ts';
import { grainsText } from '../devices/grains.ts';
import { notePillarSent } from '../enrol/pillar-keys.ts';
import type { Master } from '../master.ts';
import type { Device, RunSummary } from '../store/devices.ts';
import type { Job, JobSpec, Run } from '../store/jobs.ts';
import { withdrawFrom } from './delivery.ts';
import { isReadOnly } from './kinds.ts';
import { setPostponed } from './postponed.ts';

type Parts = Pick<
  Master,
  | 'config'
  | 'lookups'
  | 'log'
  | 'store'
  | 'events'
  | 'links'
  | 'view'
  | 'sources'
  | 'runs'
  | 'desired'
  | 'rollouts'
  | 'trials'
>;

export type Ending = Omit<Partial<Result>, 'outcome'> & { readonly outcome: JobOutcome; readonly retcode: number };

const LONGEST_REASON = 500;
const INTERRUPTED = 'The device was restarted or lost power before the job ended.';

export function offerOf(jid: string, spec: JobSpec): Offer {
  const { fun, arg, kwarg, lifeline } = spec;
  return { jid, fun, arg, kwarg, lifeline, snapshot: spec.snapshot !== undefined, readOnly: isReadOnly(spec) };
}

function reasonFor({ outcome, retcode, states, reboots, return: returned }: Ending): string | null {
  if (outcome === 'succeeded') return reboots && states ? 'the run goes on after a reboot' : null;
  if (states?.failed) return `${states.failed} of ${states.total} states failed`;
  if (outcome !== 'failed') return String(returned).slice(0, LONGEST_REASON);
  return states?.total === 0 ? 'its states did not compile' : `it failed with code ${retcode}`;
}

/** Whether the master closed a run that went on: one that needs no grant, or whose key was rejected for a while. */
function wasWrittenOff({ outcome, nonce }: Run, result: Result): boolean {
  const hasRun = result.outcome === 'succeeded' || (result.outcome === 'failed' && nonce !== null);
  return outcome === 'away' || (outcome === 'cancelled' && hasRun);
}

export class Runs {
  constructor(private readonly parts: Parts) {}

  offer(job: Job, { key }: Run): void {
    this.parts.links.notify(key, { type: 'offer', offer: offerOf(job.jid, job.spec) });
  }

  /** A device has opened a session and named the jobs that it still knows of. */
  resume({ key }: Device, known: readonly string[]): void {
    const { jobs } = this.parts.store;
    for (const run of jobs.openRuns(key)) {
      const job = jobs.get(run.jid);
      if (run.state === 'granted' && !known.includes(run.jid)) this.close(run, 'interrupted', INTERRUPTED);
      else if (run.killed) this.parts.links.notify(key, { type: 'kill', jid: run.jid });
      else if (run.state === 'queued' && run.publication === null && job) this.offer(job, run);
    }
    this.parts.trials.noteReturn(key);
  }

  /** Closes the runs that were only for a connected device: those of one that has left, or of all. */
  closeUndeliverable(key?: string): void {
    const { jobs } = this.parts.store;
    for (const run of jobs.openRuns(key)) {
      if (run.state === 'queued' && !this.waitsForReturn(run)) this.closeAsAway(run);
    }
  }

  waitsForReturn({ jid, publication }: Run): boolean {
    return publication !== null || this.parts.store.jobs.get(jid)?.expires !== null;
  }

  closeExpired(): void {
    for (const run of this.parts.store.jobs.expiredRuns(Date.now())) this.closeAsExpired(run);
  }

  claim(device: Device, { jid, nonce, id, revision, ran }: Ask<'claim'>): Answer<'claim'>['verdict'] {
    const { jobs, desired, publications } = this.parts.store;
    const run = jobs.run(jid, device.key);
    if (run?.state === 'granted') return run.nonce === nonce ? this.grantAgain(run) : 'closed';
    if (run?.state !== 'queued') return 'closed';
    setPostponed(this.parts, run, undefined);
    const job = jobs.get(jid);
    if (ran) this.close(run, 'interrupted', 'The device has run this job before, and its result is lost.');
    else if ((job?.expires ?? Infinity) <= Date.now()) this.closeAsExpired(run);
    else if (id !== device.id) return 'stale';
    else if (run.publication !== null && desired.get(device.key)?.revision !== revision) return 'stale';
    else if (!this.parts.rollouts.mayStart(run)) this.closeAsAway(run);
    else {
      jobs.updateRun(run, { state: 'granted', nonce, id });
      if (run.publication !== null && publications.releaseTo(run.publication, run.key)?.startedBy === null)
        publications.updateRelease(run.publication, run.key, { startedBy: jid });
      if (job && editsGrains(job.spec)) approveEdit(this.parts, device, job.spec);
      return 'granted';
    }
    return 'closed';
  }

  /** Compiles what a run needs, for the device's present name and grains. */
  async inputs(device: Device, { jid, pillarenv, grains }: Ask<'inputs'>): Promise<Answer<'inputs'>> {
    const { store, sources, desired } = this.parts;
    const run = jid === undefined ? undefined : store.jobs.run(jid, device.key);
    if (jid !== undefined && (!run || run.state === 'done')) throw new PinchError(`job ${jid} is no longer open`);
    const publication = store.publications.get(
      (run ? run.publication : store.publications.newestReleasedTo(device.key)) ?? 0,
    );
    const spec = (publication ?? store.jobs.get(jid ?? ''))?.spec;
    const snapshot = spec?.snapshot;
    if (!snapshot) return { held: 'no publication has been released to this device' };
    const failure = publication ? desired.whyTooOld(device, publication) : await fetchGrains(this.parts, device);
    if (failure) return { held: failure };
    const subject = publication ? desired.asReleased(device, publication) : device;
    const reported = grains === undefined ? undefined : grainsText(grains);
    const compiled = await sources.compile(snapshot, pillarenv ? { ...subject, pillarenv } : subject, reported);
    if (run && !pillarenv) desired.noteDelivered(run, compiled);
    if ('held' in compiled) return { held: compiled.held };
    notePillarSent(store, device.key, compiled.inputs, spec);
    return { inputs: compiled.inputs };
  }

  /** Stores a result, once however often it comes. */
  record(device: Device, result: Result): void {
    const { store } = this.parts;
    store.transaction(() => {
      const ordered = result.origin === undefined ? store.jobs.run(result.jid, device.key) : undefined;
      const run = ordered ?? store.jobs.runByNonce(device.key, result.jid) ?? this.addDevicesOwn(device, result);
      if (run.state !== 'done' || wasWrittenOff(run, result) || result.undone)
        this.finish({ ...run, id: device.id }, result);
      else if (result.outcome === 'interrupted') this.parts.desired.noteUndone(device, run.jid);
      // The edit may have approved a value that the device already had, and so does not report.
      if (ordered && editsGrains(result)) this.parts.desired.invalidate(device);
    });
  }

  close(run: Run, outcome: JobOutcome, reason: string): void {
    this.finish(run, { outcome, retcode: 1, return: reason });
  }

  closeAsAway(run: Run): void {
    this.close(run, 'away', 'The device is away, so the job did not run.');
  }

  /** The same nonce again means that the grant was lost on its way, so the run has not started. */
  private grantAgain(run: Run): 'granted' | 'closed' {
    const { jobs, rollouts, publications } = this.parts.store;
    const { jid, key, publication } = run;
    const release = publications.releaseTo(publication ?? 0, key);
    const isFirst = publication !== null && (release?.startedBy ?? jid) === jid;
    const statuses = [rollouts.get(jid)?.status, isFirst ? publications.get(publication)?.status : undefined];
    const isWithdrawn = statuses.some((each) => each === 'halted' || each === 'cancelled' || each === 'rolled back');
    if (!isWithdrawn && !run.killed && (jobs.get(jid)?.expires ?? Infinity) > Date.now()) return 'granted';
    jobs.updateRun(run, { nonce: null });
    this.close({ ...run, nonce: null }, 'cancelled', 'The job was withdrawn before its grant reached the device.');
    if (isFirst) publications.updateRelease(publication, key, { startedBy: null });
    if (isFirst && isWithdrawn) withdrawFrom(this.parts, publication, key);
    return 'closed';
  }

  private closeAsExpired(run: Run): void {
    this.close(run, 'cancelled', 'The job expired before the device took it.');
    this.parts.desired.replaceRun(run);
  }

  /** For a run that the device started itself, or one that a restored master does not remember. */
  private addDevicesOwn(device: Device, { jid, fun, origin = 'unknown' }: Result): Run {
    const { jobs } = this.parts.store;
    const job = jobs.add(`device:${origin}`, {
      fun,
      arg: [],
      kwarg: {},
      target: { expression: [device.id], type: 'list' },
    });
    const run = jobs.addRun(job.jid, device);
    jobs.updateRun(run, { nonce: jid });
    return run;
  }

  private finish(open: Run, result: Ending): void {
    const { store, events, desired } = this.parts;
    const { outcome, retcode, commit = null } = result;
    const ending = { outcome, retcode, reason: reasonFor(result), gitCommit: commit, finished: Date.now() };
    const changes = { id: open.id, state: 'done', ...ending } as const;
    const run = { ...open, ...changes };
    setPostponed(this.parts, open, undefined);
    store.jobs.closeRun(run, changes, result.return);
    if (outcome === 'interrupted' && !run.killed) desired.retryLater(run, result.publication);
    if (run.publication !== null && run.nonce !== null) store.desired.update(run.key, { laterJid: null });
    else if (result.publication !== undefined) store.desired.update(run.key, { laterJid: run.jid });
    const applied = run.nonce === null ? result.publication : (run.publication ?? result.publication);
    if (applied !== undefined) store.publications.updateRelease(applied, run.key, { outcome });
    const summary = this.summarise(run, result);
    store.afterCommit(() => events.emit('finished', { run, returned: result.return, summary }));
    this.parts.trials.noteResult(run, result);
  }

  private summarise(run: Run, result: Omit<Partial<Result>, 'outcome'>): RunSummary | undefined {
    const { store, view } = this.parts;
    const { jid, key, outcome } = run;
    if (
      outcome === null ||
      outcome === 'away' ||
      outcome === 'running' ||
      outcome === 'postponed' ||
      outcome === 'cancelled'
    )
      return undefined;
    if (!result.states && run.publication === null) return undefined;
    const { fun = 'state.highstate', states, commit, publication = run.publication ?? undefined } = result;
    const summary: RunSummary = { jid, fun, outcome, states, publication, commit, time: new Date().toISOString() };
    store.devices.update(key, { lastRun: JSON.stringify(summary) });
    view.refresh(store.devices.byKey(key)?.id ?? run.id, ['result']);
    return summary;
  }
}
