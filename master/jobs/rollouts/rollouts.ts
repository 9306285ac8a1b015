// Sends a job out batch by batch. All that it knows is in the store, so it goes on after a restart.
import { messageOf, PinchError } from '../../../states/errors.ts';
import type { Master } from '../../master.ts';
import type { Device } from '../../store/devices.ts';
import type { Job, Run } from '../../store/jobs.ts';
import {
  IN_BATCH,
  isUnreached,
  type Member,
  NOT_REACHED,
  type Plan,
  type Rollout,
  type Stage,
} from '../../store/rollouts.ts';
import { deliver, withdraw } from '../delivery.ts';
import { carriesPillar } from '../kinds.ts';
import { prepareTarget } from '../targets.ts';
import { amountOf } from './plan.ts';

type Parts = Pick<Master, 'config' | 'log' | 'store' | 'events' | 'links' | 'sources' | 'runs' | 'desired' | 'trials'>;

const SHORTEST_REST_MS = 50;
/** Shares are of these, so that a batch does not grow with the number of devices that are away. */
const TAKING_PART: readonly Stage[] = ['waiting', 'postponed', ...IN_BATCH, 'passed', 'failed', 'excused'];

/** Either may cease to be so while the rollout lasts. */
const PASSED_OVER = { unaccepted: 'its key is no longer accepted', overtaken: 'it has a later publication' };

export class Rollouts {
  private timer: NodeJS.Timeout | undefined;
  private rest = SHORTEST_REST_MS;
  private readonly releasing = new Set<string>();

  constructor(private readonly parts: Parts) {}

  begin(job: Job, publication: number | undefined, plan: Plan, devices: readonly Device[]): void {
    const { store, links } = this.parts;
    store.rollouts.add(job.jid, publication, plan);
    for (const { key } of devices) store.rollouts.addMember(job.jid, key, links.isOnline(key) ? 'waiting' : 'away');
    this.wake();
  }

  /** Takes the next step of every running rollout, soon. */
  wake(): void {
    const { store, trials, log } = this.parts;
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      const start = performance.now();
      try {
        const running = store.rollouts.running();
        trials.forgetAllBut(running);
        for (const jid of running) store.transaction(() => this.step(jid));
      } catch (error) {
        log.error({ err: error }, `a rollout cannot go on: ${messageOf(error)}`);
      }
      this.rest = Math.max(SHORTEST_REST_MS, 4 * (performance.now() - start));
    }, this.rest);
  }

  stop(): void {
    clearTimeout(this.timer);
  }

  /** A device that put its run off lost its place in the batch, and needs a new one when it is ready. */
  mayStart({ jid, key, publication }: Run): boolean {
    const { rollouts, publications } = this.parts.store;
    const origin = publications.get(publication ?? 0)?.jid ?? jid;
    return rollouts.get(origin)?.status !== 'running' || !isUnreached(rollouts.member(origin, key));
  }

  /** Halts in the same transaction, so that no grant can slip in after one failure too many. */
  fail(member: Member, reason: string): void {
    const { rollouts } = this.parts.store;
    const { jid, key } = member;
    rollouts.move(member, 'failed', reason);
    this.say(jid, `${this.nameOf(member)} failed: ${reason}`, { key, reason });
    const rollout = rollouts.get(jid);
    if (rollout?.status !== 'running') return;
    const [failed, allowed] = [rollouts.count(jid, ['failed']), this.amount(jid, rollout.plan.maxFail)];
    if (failed > allowed) this.halt(rollout, `${failed} failed, and max-fail is ${allowed}`);
  }

  /** Goes on after a halt. The failures so far no longer count. */
  resume(jid: string): { job: Job; rollout: Rollout } {
    const { jobs, rollouts, publications } = this.parts.store;
    const [job, rollout] = [jobs.get(jid), rollouts.get(jid)];
    if (!job || rollout?.status !== 'halted') throw new PinchError(`job ${jid} is not a halted rollout`);
    for (const member of rollouts.members(jid, ['failed'])) rollouts.move(member, 'excused', member.reason);
    rollouts.update(jid, { status: 'running', reason: null });
    if (rollout.publication !== null) publications.setStatus(rollout.publication, 'staged');
    this.wake();
    return { job, rollout };
  }

  cancel(jid: string, reason: string): void {
    const rollout = this.parts.store.rollouts.get(jid);
    if (rollout?.status !== 'running' && rollout?.status !== 'halted') return;
    this.interrupt(rollout, 'cancelled', reason);
    this.say(jid, `The rollout is cancelled: ${reason}.`);
  }

  private step(jid: string): void {
    const { store, trials } = this.parts;
    const [job, before] = [store.jobs.get(jid), store.rollouts.get(jid)];
    if (!job || !before) return;
    if ((job.expires ?? Infinity) <= Date.now()) this.cancel(jid, 'the job has expired');
    else trials.follow(before, job);
    const rollout = store.rollouts.get(jid);
    const anyAt = (...stages: Stage[]): boolean => store.rollouts.anyAt(jid, stages);
    if (rollout?.status !== 'running' || anyAt('trying', 'rebooting', 'checking')) return;
    if (anyAt('applied')) this.pauseThenCheck(rollout);
    else this.nextBatch(rollout, job);
  }

  /** The pause comes first, so that a change has time to show what it broke. */
  private pauseThenCheck({ jid, plan, pausedUntil }: Rollout): void {
    const { rollouts } = this.parts.store;
    const end = Date.now() + plan.wait * 1000;
    // A pause begins anew if the clock has stepped back.
    if (pausedUntil === null ? plan.wait > 0 && rollouts.anyAt(jid, NOT_REACHED) : pausedUntil > end) {
      rollouts.update(jid, { pausedUntil: end });
      this.say(jid, `Pausing for ${plan.wait} s.`);
    } else if ((pausedUntil ?? 0) <= Date.now()) {
      for (const member of rollouts.members(jid, ['applied'])) rollouts.move(member, 'checking');
      this.wake();
    }
  }

  private nextBatch(rollout: Rollout, job: Job): void {
    const { store, links, trials, config } = this.parts;
    const { jid, plan } = rollout;
    trials.noteAbsences(rollout, job);
    const waiting = store.rollouts.members(jid, ['waiting']);
    const size = Math.max(1, this.amount(jid, plan.batch));
    const batch = waiting.filter(({ key }) => links.isOnline(key)).slice(0, size);
    const patientSince = Date.now() - config.settings.rollout_patience * 1000;
    if (batch.length > 0) {
      const batches = rollout.batches + 1;
      const progress = `${store.rollouts.count(jid, ['passed'])} passed, ${waiting.length - batch.length} to follow`;
      store.rollouts.update(jid, { batches, pausedUntil: null });
      this.say(jid, `Batch ${batches} (${progress}): ${batch.map((each) => this.nameOf(each)).join(', ')}`);
      for (const member of batch) this.admit(member, rollout, job, 'trying');
    } else if (
      waiting.length === 0 &&
      store.rollouts.members(jid, ['postponed']).every(({ since }) => since < patientSince)
    ) {
      this.conclude(rollout, job);
    }
  }

  private admit(member: Member, { publication }: Rollout, job: Job, stage: Stage): void {
    const { devices, publications, rollouts } = this.parts.store;
    const device = devices.byKey(member.key);
    const newest = publications.newestReleasedTo(member.key) ?? 0;
    if (device?.status !== 'accepted') rollouts.move(member, 'skipped', PASSED_OVER.unaccepted);
    else if (newest > (publication ?? Infinity)) rollouts.move(member, 'skipped', PASSED_OVER.overtaken);
    else {
      rollouts.move(member, stage);
      deliver(this.parts, job, publication ?? undefined, device);
    }
  }

  /** No connected device is left to try. What none has passed is never released to the rest. */
  private conclude(rollout: Rollout, job: Job): void {
    const { store, log } = this.parts;
    const { jid, publication } = rollout;
    const anyAt = (...stages: Stage[]): boolean => store.rollouts.anyAt(jid, stages);
    if (anyAt('passed')) {
      if (this.releasing.has(jid)) return;
      this.releasing.add(jid);
      this.release(rollout, job)
        .catch((error) => log.error({ err: error }, `a rollout cannot be released: ${messageOf(error)}`))
        .finally(() => this.releasing.delete(jid));
    } else if (publication === null && !anyAt(...NOT_REACHED)) store.rollouts.update(jid, { status: 'done' });
    else if (anyAt('failed')) this.halt(rollout, 'no device has passed');
    else if (!anyAt('excused', ...NOT_REACHED)) this.cancel(jid, 'no device is left for it');
  }

  private async release(rollout: Rollout, job: Job): Promise<void> {
    const { store, desired } = this.parts;
    const { jid, publication } = rollout;
    const matching = await this.prepareLatecomers(rollout, job);
    store.transaction(() => {
      if (store.rollouts.get(jid)?.status !== 'running' || store.rollouts.anyAt(jid, ['waiting', ...IN_BATCH])) return;
      store.rollouts.update(jid, { status: 'done' });
      if (publication !== null) store.publications.setStatus(publication, 'released');
      for (const member of store.rollouts.members(jid, NOT_REACHED)) this.admit(member, rollout, job, member.stage);
      for (const device of matching()) {
        const member = store.rollouts.member(jid, device.key);
        if (!member || Object.values(PASSED_OVER).includes(member.reason ?? '')) desired.invalidate(device);
      }
      this.say(
        jid,
        publication === null ? 'The rollout is complete.' : `Publication ${publication} is fully released.`,
      );
    });
  }

  /** Devices may have come to match a publication while it was staged. */
  private async prepareLatecomers({ publication }: Rollout, { spec }: Job): Promise<() => Device[]> {
    if (publication === null) return () => [];
    const options = { snapshot: spec.snapshot, approvedOnly: carriesPillar(spec) };
    // Its nodegroup may have left the config since.
    return prepareTarget(this.parts, spec.target, options).catch(() => () => []);
  }

  private halt(rollout: Rollout, reason: string): void {
    const { store, events } = this.parts;
    const { jid, publication } = rollout;
    const failed = store.rollouts.members(jid, ['failed']).map((each) => this.nameOf(each));
    const resume = publication === null ? `jobs.resume ${jid}` : `publication.resume ${publication}`;
    this.interrupt(rollout, 'halted', reason);
    this.say(jid, `The rollout is halted, and reaches no other device: ${reason}. To go on: pinch-run ${resume}`);
    store.afterCommit(() => events.emit('halted', { jid, publication, reason, failed }));
  }

  private interrupt({ jid, publication }: Rollout, status: 'halted' | 'cancelled', reason: string): void {
    const { store, runs } = this.parts;
    const text = `The rollout was ${status} before the device started.`;
    store.rollouts.update(jid, { status, reason });
    for (const run of store.jobs.runsOf(jid)) if (run.state === 'queued') runs.close(run, 'cancelled', text);
    if (publication !== null) withdraw(this.parts, publication, status);
  }

  private amount(jid: string, amount: string): number {
    return amountOf(amount, this.parts.store.rollouts.count(jid, TAKING_PART));
  }

  private nameOf({ key }: Member): string {
    return this.parts.store.devices.byKey(key)?.id ?? key;
  }

  private say(jid: string, text: string, failure?: { key: string; reason: string }): void {
    const { store, events, log } = this.parts;
    store.afterCommit(() => {
      log.info({ jid }, text);
      events.emit('progress', { jid, text, failure });
    });
  }
}
