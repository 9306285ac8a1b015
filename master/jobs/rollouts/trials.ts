// Decides whether a device in a batch has passed: its run succeeds, and afterwards it still answers and is healthy.
import { runsStates } from '../../../states/run/kinds.ts';
import type { Master } from '../../master.ts';
import type { Device } from '../../store/devices.ts';
import type { Job, Run } from '../../store/jobs.ts';
import type { Member, Rollout } from '../../store/rollouts.ts';
import { deliver, withdrawFrom } from '../delivery.ts';
import { needsSnapshot } from '../kinds.ts';
import type { Ending } from '../runs.ts';

type Parts = Pick<Master, 'config' | 'store' | 'links' | 'runs' | 'desired' | 'rollouts'>;

const PROBE_EVERY_MS = 5000;
/** How many times longer than others a device that reboots may be silent. */
const REBOOT_ALLOWANCE = 5;
/** For a health check or a reboot, on a device that keeps answering. */
const STUCK_AFTER_MS = 30 * 60_000;

/** In monotonic milliseconds. None of it is stored: time in which the master was down is no device's silence. */
interface Contact {
  readonly member: Member;
  readonly since: number;
  heard: number;
  probed: number;
}

export class Trials {
  private readonly contacts = new Map<string, Contact>();

  constructor(private readonly parts: Parts) {}

  /** Looks at the devices of the present batch. */
  follow(rollout: Rollout, job: Job): void {
    const { store, links } = this.parts;
    const { jid, plan } = rollout;
    for (const member of store.rollouts.members(jid, ['trying'])) this.followRun(member, job);
    for (const member of store.rollouts.members(jid, ['rebooting', 'checking'])) this.followRecovery(member, rollout);
    const unchecked = store.rollouts.members(jid, ['checking']).filter(({ checkJid }) => checkJid === null);
    const ready = unchecked.filter(({ key }) => links.isOnline(key));
    if (plan.healthCheck && ready.length > 0) this.sendHealthCheck(plan.healthCheck, job, ready);
  }

  /** A device that was connected gets time to return, or a restart of the master would pass for an empty fleet. */
  noteAbsences({ jid, publication }: Rollout, job: Job): void {
    const { store, links } = this.parts;
    for (const member of store.rollouts.members(jid, ['waiting', 'postponed'])) {
      if (links.isOnline(member.key)) this.contacts.delete(jid + member.key);
      else if (this.isSilent(member)) store.rollouts.move(member, 'away');
    }
    if (publication !== null || job.expires !== null) return;
    for (const member of store.rollouts.members(jid, ['away'])) {
      store.rollouts.move(member, 'skipped', 'away');
      for (const device of this.devicesOf([member])) deliver(this.parts, job, undefined, device);
    }
  }

  /** Part of the transaction that stores a result. */
  noteResult(run: Run, ending: Ending): void {
    const { store, rollouts } = this.parts;
    for (const member of store.rollouts.placesOf(run.key)) {
      const rollout = store.rollouts.get(member.jid);
      if (!rollout || member.stage === 'skipped' || (member.stage === 'passed' && !ending.undone)) continue;
      const isRerun = rollout.publication !== null && rollout.publication === (run.publication ?? ending.publication);
      const isResumed = member.stage === 'rebooting' && ending.origin === 'reboot';
      const neverRan = run.outcome === 'away' || (run.outcome === 'cancelled' && run.nonce === null);
      if (run.jid === member.checkJid) this.judgeHealth(member, run, ending);
      else if (neverRan) {
        if (run.jid === member.jid) this.putBack(member, rollout, run);
      } else if (run.jid === member.jid || isRerun || isResumed) this.judgeRun(member, run, ending);
      rollouts.wake();
    }
  }

  /** A device has opened a session. A state run that rebooted it goes on, and has a result of its own. */
  noteReturn(key: string): void {
    const { rollouts, jobs } = this.parts.store;
    for (const member of rollouts.placesOf(key)) {
      if (member.stage === 'away') rollouts.move(member, 'waiting');
      else if (member.stage === 'rebooting' && !runsStates(jobs.get(member.jid)?.spec.fun ?? ''))
        rollouts.move(member, 'applied');
    }
  }

  forgetAllBut(running: readonly string[]): void {
    for (const [name, { member }] of this.contacts) if (!running.includes(member.jid)) this.contacts.delete(name);
  }

  private followRun(member: Member, job: Job): void {
    const { store, links, runs, rollouts } = this.parts;
    const run = store.jobs.run(member.jid, member.key);
    const { probed } = this.contact(member);
    const isSilent = this.isSilent(member);
    if (run?.state === 'granted' && isSilent) rollouts.fail(member, 'it went silent during the run');
    if (run?.state !== 'queued') return;
    if (run.postponed) store.rollouts.move(member, 'postponed', run.postponed);
    else if (isSilent || !links.isOnline(member.key)) {
      runs.closeAsAway(run);
      if (isSilent) links.drop(member.key);
    }
    // A device ignores an offer while it is still busy with an earlier one of the same job.
    else if (run.publication === null && this.contact(member).probed !== probed) runs.offer(job, run);
  }

  private followRecovery(member: Member, { plan }: Rollout): void {
    const { store, links, rollouts } = this.parts;
    const isRebooting = member.stage === 'rebooting';
    const { since } = this.contact(member);
    if (this.isSilent(member, isRebooting ? REBOOT_ALLOWANCE : 1))
      rollouts.fail(member, 'it went silent after the change');
    else if (performance.now() - since > STUCK_AFTER_MS) {
      rollouts.fail(member, isRebooting ? 'its reboot did not end' : 'its health check did not end');
    } else if (!isRebooting && !plan.healthCheck) {
      if ((links.lastHeard(member.key) ?? 0) > since) store.rollouts.move(member, 'passed');
      rollouts.wake();
    }
  }

  private sendHealthCheck(call: NonNullable<Rollout['plan']['healthCheck']>, job: Job, members: Member[]): void {
    const { jobs, rollouts } = this.parts.store;
    const devices = this.devicesOf(members);
    const target = { expression: devices.map(({ id }) => id), type: 'list' };
    const check = jobs.add(job.user, {
      ...call,
      target,
      snapshot: needsSnapshot(call) ? job.spec.snapshot : undefined,
    });
    for (const member of members) rollouts.setCheck(member, check.jid);
    for (const device of devices) deliver(this.parts, check, undefined, device);
  }

  private judgeRun(member: Member, { outcome, reason }: Run, { reboots }: Ending): void {
    const { store, rollouts } = this.parts;
    const { stage } = member;
    if (outcome !== 'succeeded') {
      if (stage !== 'failed' && stage !== 'excused') rollouts.fail(member, reason ?? String(outcome));
    } else if (reboots) store.rollouts.move(member, 'rebooting');
    else if (stage !== 'applied' && stage !== 'checking') store.rollouts.move(member, 'applied');
  }

  /** Functions such as `service.status` say no by returning `False`. */
  private judgeHealth(member: Member, { jid, outcome }: Run, ending: Ending): void {
    const { store, rollouts } = this.parts;
    if (outcome === 'away') store.rollouts.setCheck(member, null);
    else if (outcome === 'succeeded' && ending.return !== false) store.rollouts.move(member, 'passed');
    else rollouts.fail(member, `its health check failed (job ${jid})`);
  }

  private putBack(member: Member, { status }: Rollout, run: Run): void {
    const { store } = this.parts;
    if (run.outcome === 'cancelled' && status === 'running') store.rollouts.move(member, 'skipped', run.reason);
    else store.rollouts.move(member, 'waiting');
    if (run.publication !== null && run.outcome === 'away') withdrawFrom(this.parts, run.publication, run.key);
  }

  /** Probes the device from time to time, since one that is at work says nothing by itself. */
  private isSilent(member: Member, allowance = 1): boolean {
    const { links, config } = this.parts;
    const limit = config.settings.rollout_silence * 1000;
    const contact = this.contact(member);
    const now = performance.now();
    contact.heard = Math.max(contact.heard, links.lastHeard(member.key) ?? 0);
    if (now - contact.probed > Math.min(PROBE_EVERY_MS, limit / 4)) {
      contact.probed = now;
      links.notify(member.key, { type: 'probe' });
    }
    // After a restart, a device may need a whole keepalive just to notice that its link is gone.
    const grace = member.since < performance.timeOrigin ? 1 : 0;
    return now - contact.heard > limit * (allowance + grace);
  }

  /** Starts afresh with each stage. */
  private contact(member: Member): Contact {
    const name = member.jid + member.key;
    const known = this.contacts.get(name);
    if (known?.member.stage === member.stage && known.member.since === member.since) return known;
    const now = performance.now();
    const contact = { member, since: now, heard: now, probed: member.stage === 'checking' ? -Infinity : now };
    this.contacts.set(name, contact);
    return contact;
  }

  private devicesOf(members: readonly Member[]): Device[] {
    return members.flatMap(({ key }) => this.parts.store.devices.byKey(key) ?? []);
  }
}
