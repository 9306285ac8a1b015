// Takes a job that the master offers: gets its inputs, claims it, and only then lets it start.
import { randomToken } from '../../protocol/keys.ts';
import type { Answer, Inputs, Offer, Result } from '../../protocol/messages.ts';
import { messageOf } from '../../states/errors.ts';
import { Refused } from '../link/conversation.ts';
import { nextLook } from '../maintenance.ts';
import type { Minion } from '../minion.ts';
import type { Task } from '../worker/messages.ts';
import { disturbs } from './calls.ts';
import type { Worker } from './workers.ts';

type Parts = Pick<
  Minion,
  'identity' | 'link' | 'grains' | 'files' | 'journal' | 'outbox' | 'publication' | 'executor' | 'reboots' | 'log'
>;
type Verdict = Answer<'claim'>['verdict'] | 'postponed';

/** A grant that was held up on its way may have been withdrawn since, so it is asked for again. */
const GRANT_LIFE_MS = 30_000;
const LONGEST_REASON = 300;

export class Offers {
  /** By jid and revision, since a desired run can be offered again with other inputs. */
  private readonly taken = new Set<string>();

  /** The jobs for which a grant may be on its way. */
  readonly claiming = new Set<string>();

  /** What the master has heard in this session of why each offer waits. */
  readonly told = new Map<Offer, string>();

  constructor(private readonly parts: Parts) {}

  get isIdle(): boolean {
    return this.taken.size === 0;
  }

  async take(offer: Offer): Promise<void> {
    const name = `${offer.jid} ${offer.desired?.revision}`;
    if (this.taken.has(name)) return;
    this.taken.add(name);
    if (offer.desired) this.told.clear();
    // Asked once, since the journal's markers move on while a job is postponed.
    const mayHaveRun = !offer.desired && !offer.readOnly && this.parts.journal.mayHaveRun(offer.jid);
    try {
      await this.parts.link.whenUp();
      // A desired run whose claim is stale comes again by itself.
      const isStillOn = (verdict: Verdict | undefined): Promise<boolean> | boolean =>
        verdict === 'postponed' ? this.postpone(offer) : verdict === 'stale' && !offer.desired;
      while (await isStillOn(await this.attempt(offer, mayHaveRun)));
    } catch (error) {
      this.parts.log.warn({ jid: offer.jid }, `a job could not start: ${messageOf(error)}`);
      const outcome = offer.desired ? 'interrupted' : 'failed';
      if (!this.parts.outbox.hasStarted(offer.jid)) await this.answer(offer, outcome, `ERROR: ${messageOf(error)}`);
    } finally {
      this.taken.delete(name);
      this.told.delete(offer);
    }
  }

  private async attempt(offer: Offer, mayHaveRun: boolean): Promise<Verdict | undefined> {
    const { link, outbox, executor, files, grains, identity, publication } = this.parts;
    const { jid, fun } = offer;
    if (outbox.hasStarted(jid) || mayHaveRun) {
      if (!outbox.jids.includes(jid) && !offer.readOnly)
        await link.insist('claim', { jid, nonce: '', id: identity.id, ran: true });
      return 'closed';
    }
    if (fun === 'test.ping' && offer.arg.length === 0) return void (await this.answer(offer, 'succeeded', true));
    const refusal = offer.desired && publication.refusalOf(offer.desired);
    if (refusal) return void (await this.answer(offer, 'failed', `ERROR: ${refusal}`));
    if (this.obstacleTo(offer)) return 'postponed';
    const compiledFor = offer.snapshot || offer.desired ? grains.digest : undefined;
    return executor.withWorker(offer, async (worker) => {
      const compiled = compiledFor === undefined ? undefined : await this.inputsOf(offer);
      if (compiled && 'held' in compiled) return void this.answer(offer, 'held', compiled.held);
      if (compiled) await files.fetchSnapshot(compiled.inputs.states);
      const task = compiled ? taskOf(offer, compiled.inputs) : executor.ownTask(offer);
      // The wait for its turn and for its files may have been long.
      if (this.obstacleTo(offer)) return 'postponed';
      const verdict = offer.readOnly ? 'granted' : await this.claim(offer, task.id);
      if (verdict === 'granted') await this.start(worker, offer, task, compiledFor);
      return verdict;
    });
  }

  private obstacleTo(offer: Offer): string | undefined {
    return disturbs(offer) ? this.parts.reboots.obstacleToRuns()?.slice(0, LONGEST_REASON) : undefined;
  }

  /** Waits until the offer may be claimed. Returns false if the master has withdrawn or replaced it. */
  private async postpone(offer: Offer): Promise<boolean> {
    const { jid, desired } = offer;
    for (let reason = this.obstacleTo(offer); reason; reason = this.obstacleTo(offer)) {
      if (this.told.get(offer) !== reason) {
        const { open } = await this.parts.link.insist('postponed', { jid, revision: desired?.revision, reason });
        if (!open) return false;
        this.told.set(offer, reason);
      }
      await nextLook();
    }
    return true;
  }

  private async inputsOf({ jid, inputs }: Offer): Promise<Answer<'inputs'>> {
    return inputs ? { inputs } : this.parts.link.insist('inputs', { jid });
  }

  private async claim({ jid, desired }: Offer, id: string): Promise<Verdict> {
    const nonce = randomToken();
    this.claiming.add(jid);
    try {
      for (;;) {
        const asked = performance.now();
        const { verdict } = await this.parts.link.insist('claim', { jid, nonce, id, revision: desired?.revision });
        if (performance.now() - asked < GRANT_LIFE_MS) return verdict;
      }
    } finally {
      this.claiming.delete(jid);
    }
  }

  private async start(worker: Worker, offer: Offer, task: Task, compiledFor: string | undefined): Promise<void> {
    const { publication, executor } = this.parts;
    const { jid, kwarg, desired, readOnly } = offer;
    if (desired && task.inputs) {
      publication.write({
        jid,
        kwarg,
        publication: desired.publication,
        published: desired.published,
        inputs: task.inputs,
      });
    }
    await executor.run(worker, { jid, task, journaled: !readOnly, compiledFor });
  }

  /** For a job that ended without starting. It needs no journal: the master would offer it again. */
  private async answer({ jid, fun }: Offer, outcome: Result['outcome'], value: unknown): Promise<void> {
    try {
      await this.parts.link.insist('result', {
        jid,
        fun,
        outcome,
        retcode: Number(outcome !== 'succeeded'),
        return: value,
      });
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
    }
  }
}

function taskOf({ fun, arg, kwarg, lifeline, desired }: Offer, inputs: Inputs): Task {
  return { fun, arg, kwarg, lifeline, id: inputs.id, inputs, publication: desired?.publication };
}
