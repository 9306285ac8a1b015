// Works out each device's desired state. Whatever may change it marks the device stale in the same transaction,
// so a crash at any point leaves the work to be found again.
import { writeDesired } from '../../protocol/desired.ts';
import { PublicKey } from '../../protocol/keys.ts';
import type { Ask } from '../../protocol/messages.ts';
import { PinchError } from '../../states/errors.ts';
import { fetchGrains } from '../devices/approval.ts';
import { notePillarSent } from '../enrol/pillar-keys.ts';
import type { Master } from '../master.ts';
import { heldFor } from '../sources/sources.ts';
import type { Compiled } from '../sources/tasks.ts';
import type { Device } from '../store/devices.ts';
import type { Run } from '../store/jobs.ts';
import type { Desired, Publication } from '../store/publications.ts';
import { carriesPillar } from './kinds.ts';
import { offerOf } from './runs.ts';
import { prepareTarget } from './targets.ts';

type Parts = Pick<
  Master,
  'config' | 'identity' | 'store' | 'sources' | 'view' | 'runs' | 'links' | 'desired' | 'lookups' | 'names' | 'log'
>;

type Delivery = Pick<Desired, 'publication' | 'jid' | 'basis' | 'digest'>;

const BATCH = 200;
const RETRY_DELAYS_MS = [1000, 30_000, 300_000];
const AHEAD =
  'The device has applied a publication that this master has not given it, as after a restore from backup. ' +
  'It is held until the next publication.';

export class DesiredStates {
  private working = false;

  constructor(private readonly parts: Parts) {}

  invalidate({ key }: Pick<Device, 'key'>): void {
    const { store } = this.parts;
    store.desired.markStale(key);
    store.afterCommit(() => this.wake());
  }

  /** Follows a rotation of the master's key. Each start does so too, in case a crash came in between. */
  signAgain(): void {
    const { store, identity } = this.parts;
    for (const key of store.desired.notSignedBy(identity.current.fingerprint)) store.desired.markStale(key);
    store.afterCommit(() => this.wake());
  }

  /** Takes up stale devices and due retries. */
  wake(): void {
    if (this.working) return;
    this.working = true;
    this.work()
      .catch((error) => this.parts.log.error({ err: error }, 'could not work out desired states'))
      .finally(() => {
        this.working = false;
      });
  }

  /** For the run that delivers the desired state, or one of its `publication` that went on after a reboot. */
  retryLater({ key, jid }: Run, publication: number | undefined): void {
    const { desired, jobs } = this.parts.store;
    const current = desired.get(key);
    const delivering = jobs.run(current?.jid ?? '', key);
    if (delivering?.state !== 'done' || (delivering.jid !== jid && delivering.publication !== publication)) return;
    const delay = RETRY_DELAYS_MS[delivering.attempt - 1];
    if (delay !== undefined) desired.update(key, { retryAt: Date.now() + delay });
  }

  /** For a run that was closed although its publication is still meant for the device. */
  replaceRun({ key, jid, publication }: Run): void {
    if (publication === null) return;
    const { desired } = this.parts.store;
    if (desired.get(key)?.jid === jid) desired.update(key, { jid: null });
    this.invalidate({ key });
  }

  /** A run that has fetched newer inputs by itself need not be repeated for them. */
  noteDelivered({ key, jid }: Run, { basis, digest }: Compiled): void {
    const { desired } = this.parts.store;
    const current = desired.get(key);
    if (current?.jid === jid && current.digest !== digest) desired.update(key, { basis, digest });
  }

  /** Notices a device that is ahead of a restored master, or behind because it was restored itself. */
  compareWithDevice(device: Device, applied: Ask<'ready'>['applied']): void {
    const { desired, publications } = this.parts.store;
    const current = desired.get(device.key);
    const started = current && this.lastStarted(current)?.jid;
    if (started && started !== applied?.jid) this.noteUndone(device, started);
    if (!applied || !this.isAhead(device, applied.published) || current?.aheadJid === applied.published) return;
    this.invalidate(device);
    desired.update(device.key, { aheadJid: applied.published, aheadOf: publications.newestId() });
  }

  /** A backup may lack the publication, or be from before its rollout reached the device. */
  private isAhead({ key }: Device, published: string): boolean {
    const { publications } = this.parts.store;
    const known = publications.madeBy(published);
    return (
      !known || ((known.status === 'staged' || known.status === 'halted') && !publications.releaseTo(known.id, key))
    );
  }

  /** The device's card is from before the end of this run, so its success no longer counts. */
  noteUndone({ key }: Device, jid: string): void {
    const { desired, jobs } = this.parts.store;
    const current = desired.get(key);
    if (!current || this.lastStarted(current)?.jid !== jid || jobs.run(jid, key)?.outcome !== 'succeeded') return;
    this.invalidate({ key });
    desired.update(key, { jid: current.jid === jid ? null : current.jid, previous: null });
  }

  /** Set if this publication would take the device back. */
  whyTooOld({ key }: Device, { id, jid }: Publication): string | undefined {
    const { aheadJid, aheadOf } = this.parts.store.desired.get(key) ?? {};
    return aheadJid && id <= (aheadOf ?? 0) && jid < aheadJid ? AHEAD : undefined;
  }

  /** The newest publication that was released to the device's key, or that is fully released and matches it. */
  async select(device: Device, before = Number.MAX_SAFE_INTEGER): Promise<Publication | undefined> {
    const { publications } = this.parts.store;
    const released = publications.newestReleasedTo(device.key, before) ?? 0;
    let candidate = publications.releasedBetween(released, before);
    while (candidate && !(await this.matches(candidate, device))) {
      candidate = publications.releasedBetween(released, candidate.id);
    }
    return candidate ?? publications.get(released);
  }

  /** A pin counts for the publications that are released after it. */
  asReleased(device: Device, { id }: Publication): Device {
    const { pin } = this.parts.store.publications.releaseTo(id, device.key) ?? device;
    return { ...device, pin };
  }

  private async matches({ spec }: Publication, only: Device): Promise<boolean> {
    try {
      const options = { snapshot: spec.snapshot, only, approvedOnly: carriesPillar(spec) };
      return (await prepareTarget(this.parts, spec.target, options))().length > 0;
    } catch (error) {
      // Its nodegroup may have left the config since.
      if (error instanceof PinchError) return false;
      throw error;
    }
  }

  private async work(): Promise<void> {
    const { store } = this.parts;
    for (const due of store.desired.dueForRetry(Date.now(), Math.max(...RETRY_DELAYS_MS)))
      store.transaction(() => this.retry(due));
    for (let batch = store.desired.stale(BATCH); batch.length > 0; batch = store.desired.stale(BATCH)) {
      await Promise.all(batch.map((stale) => this.reconcile(stale)));
      await store.durable();
    }
  }

  private retry({ key, jid, publication: id }: Desired): void {
    const { devices, desired, jobs, publications } = this.parts.store;
    const [device, last, publication] = [devices.byKey(key), jobs.run(jid ?? '', key), publications.get(id ?? 0)];
    desired.update(key, { retryAt: null });
    if (!device || !last || !publication) return;
    this.addRun(device, publication, last.attempt + 1);
    desired.markStale(key);
  }

  private async reconcile({ key, revision }: Desired): Promise<void> {
    const { store, sources, view } = this.parts;
    const unnamed = await this.parts.names.whyWaiting(key);
    const device = store.devices.byKey(key);
    const isAccepted = device?.status === 'accepted';
    const failure = isAccepted ? (unnamed ?? (await fetchGrains(this.parts, device))) : undefined;
    const publication = isAccepted ? await this.select(device) : undefined;
    const compiled =
      device &&
      publication &&
      (failure
        ? heldFor(failure)
        : await sources.compile(publication.spec.snapshot, this.asReleased(device, publication)));
    const current = store.desired.get(key);
    if (!device || current?.revision !== revision) return;
    store.transaction(() => {
      // First, since a result that is stored on the way may halt a rollout and make it stale again.
      store.desired.update(key, { stale: 0 });
      const started = this.lastStarted(current);
      const run = this.keepOneQueued(key, publication);
      const settled =
        publication && compiled ? this.settle(device, current, publication, compiled, run, started) : NOTHING;
      store.desired.update(key, { ...settled, previous: started && JSON.stringify(started) });
      view.refresh(device.id, ['desired']);
    });
  }

  /** What the device is left with if a newer run is withdrawn. It need not run that again. */
  private lastStarted({ key, publication, jid, basis, digest, previous }: Desired): Delivery | undefined {
    if (this.parts.store.jobs.run(jid ?? '', key)?.nonce) return { publication, jid, basis, digest };
    return previous === null ? undefined : JSON.parse(previous);
  }

  /** Closes the unstarted desired runs that no longer apply, and returns the newest that does. */
  private keepOneQueued(key: string, publication: Publication | undefined): Run | undefined {
    const { store, runs } = this.parts;
    const queued = store.jobs.openRuns(key).filter((run) => run.state === 'queued' && run.publication !== null);
    const kept = queued.findLast((run) => run.publication === publication?.id);
    const reason = publication ? `A later run of publication ${publication.id} took its place.` : 'It was withdrawn.';
    for (const run of queued) if (run !== kept) runs.close(run, 'cancelled', reason);
    return kept;
  }

  private settle(
    device: Device,
    current: Desired,
    publication: Publication,
    made: Compiled,
    queued?: Run,
    started?: Delivery,
  ): Partial<Desired> {
    const { store, runs, identity } = this.parts;
    const tooOld = this.whyTooOld(device, publication);
    const compiled = tooOld ? heldFor(tooOld) : made;
    const { basis, digest } = compiled;
    // Pillar that differs at every compilation must not cause a run by itself.
    const isSame = (other?: Delivery): boolean =>
      other?.publication === publication.id && (other.basis === basis || other.digest === digest);
    // An interrupted run lost its retries to the one that overtook it.
    const kept = store.jobs.run(started?.jid ?? '', device.key)?.outcome === 'interrupted' ? undefined : started;
    const earlier = queued ? undefined : [kept, current].find(isSame)?.jid;
    const run = earlier ? undefined : (queued ?? this.addRun(device, publication));
    const jid = run?.jid ?? earlier ?? '';
    const settled = { publication: publication.id, jid, basis, digest, retryAt: run ? null : current.retryAt };
    store.publications.release(publication.id, device);
    if (publication.jid === current.aheadJid) store.desired.update(device.key, { aheadJid: null });
    if ('held' in compiled) {
      if (run) runs.close({ ...run, id: device.id }, 'held', compiled.held);
      return { ...settled, note: compiled.held, message: null };
    }
    notePillarSent(store, device.key, compiled.inputs, publication.spec);
    const message = writeDesired(identity.current, new PublicKey(device.publicKey), {
      ...offerOf(jid, publication.spec),
      // `state.reapply` may bring its own.
      lifeline: store.jobs.get(jid)?.spec.lifeline ?? publication.spec.lifeline,
      desired: { publication: publication.id, published: publication.jid, revision: current.revision },
      inputs: compiled.inputs,
    });
    return { ...settled, note: compiled.waiting ?? null, message };
  }

  /** A device's first run of a publication belongs to the job that published it; each later one is a job of its own. */
  private addRun(device: Device, publication: Publication, attempt = 1): Run {
    const { jobs, publications } = this.parts.store;
    const hasStarted = publications.releaseTo(publication.id, device.key)?.startedBy;
    const isFirst = !hasStarted && jobs.get(publication.jid) && !jobs.run(publication.jid, device.key);
    const target = { expression: [device.id], type: 'list' };
    const { jid } = isFirst ? publication : jobs.add('master', { ...publication.spec, target });
    return jobs.addRun(jid, device, publication.id, attempt);
  }
}

const NOTHING: Partial<Desired> = { publication: null, jid: null, note: null, message: null, retryAt: null };
