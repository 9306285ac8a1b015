// Reboots once a result is safe and the device may be disturbed, and remembers the run that goes on afterwards.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../states/errors.ts';
import { readUnlessDamaged, removeRecord, writeRecord } from '../../states/system/record.ts';
import { nextLook } from '../maintenance.ts';
import type { Minion } from '../minion.ts';
import type { Task } from '../worker/messages.ts';
import { type Entry, localJid } from './journal.ts';
import { bootId, systemctl } from './processes.ts';

type Parts = Pick<Minion, 'config' | 'executor' | 'maintenance' | 'outbox' | 'log'>;

/** The journal has the result in any case, so the receipt is only worth a short wait. */
const RECEIPT_WAIT_MS = 10_000;
/** How long after a reboot a schedule may not reboot for the same reason. */
const RECENT_MS = 900_000;

/** The origin of the run that goes on after a reboot. */
export const RESUMED = 'reboot';

export type Plan = Pick<Entry, 'jid' | 'boot'> & NonNullable<Entry['reboot']>;

export class Reboots {
  private pending: Plan | undefined;
  /** The plan that led to this boot. */
  private last: Plan | undefined;
  /** The run that goes on in this boot, until it starts. */
  resume: Task | undefined;
  private incurable: readonly string[] = [];

  constructor(private readonly parts: Parts) {}

  /** The reasons for which a schedule may not reboot: those of a moment ago, and those that a reboot did not cure. */
  get barred(): readonly string[] {
    const last = performance.now() > RECENT_MS ? undefined : this.last;
    return [...new Set([...this.incurable, ...(last ? (last.resume?.rebootedFor ?? [last.reason]) : [])])];
  }

  noteRefused({ origin, refusedReboots = [] }: Entry): void {
    if (origin === RESUMED) this.incurable = refusedReboots;
  }

  /** No run starts that the reboot would cut short. */
  obstacleToRuns(): string | undefined {
    const obstacle = this.parts.maintenance.obstacle();
    if (!this.pending) return obstacle;
    return obstacle ? `${obstacle}, and a reboot waits too` : 'the device is about to reboot';
  }

  isPendingFor(jid: string): boolean {
    return this.pending?.jid === jid;
  }

  /** Takes up the last minion's plan. */
  recover(): void {
    this.parts.outbox.tolerate(() => {
      const plan = readUnlessDamaged<Plan>(this.file);
      if (plan?.boot === bootId()) return void this.carryOut(plan, Promise.resolve());
      this.last = plan;
      this.resume = plan?.resume;
      if (!this.resume) this.cancel();
    });
  }

  /** `report` sends the result, which makes the journal forget the reboot. */
  request({ jid, boot }: Entry, reboot: NonNullable<Entry['reboot']>, report: () => Promise<void>): void {
    const plan = { jid, boot, resume: (this.pending ?? this).resume, ...reboot };
    this.parts.outbox.tolerate(() => writeRecord<Plan>(this.file, plan));
    void this.carryOut(plan, report());
  }

  /** The file goes as the run starts: a power cut before it loses nothing, and a crash in it cannot loop. */
  takeResume(): Task | undefined {
    const { resume, pending } = this;
    if (pending) return undefined;
    this.cancel();
    return existsSync(this.file) ? undefined : resume;
  }

  cancel(): void {
    this.pending = undefined;
    this.resume = undefined;
    if (existsSync(this.file)) this.parts.outbox.tolerate(() => removeRecord(this.file));
  }

  private get file(): string {
    return join(this.parts.config.paths.data, 'reboot.json');
  }

  private async carryOut(plan: Plan, receipt: Promise<void>): Promise<void> {
    const { executor, maintenance, outbox, log } = this.parts;
    this.pending = plan;
    await Promise.race([receipt, sleep(RECEIPT_WAIT_MS)]);
    const obstacle = maintenance.obstacle();
    if (obstacle) log.warn(`a reboot is postponed: ${obstacle}`);
    const rebootIfAllowed = async (): Promise<boolean> => {
      if (this.pending !== plan || maintenance.obstacle()) return false;
      log.warn(`rebooting: ${plan.reason}`);
      await systemctl('reboot');
      return true;
    };
    try {
      while (this.pending === plan && (maintenance.obstacle() || !(await executor.inStateTurn(rebootIfAllowed))))
        await nextLook();
    } catch (error) {
      this.cancel();
      const failure = { outcome: 'failed', retcode: 1, return: `ERROR: ${messageOf(error)}` } as const;
      log.error(`cannot reboot: ${messageOf(error)}`);
      void outbox.deliver({ jid: localJid(), fun: 'system.reboot', origin: RESUMED, ...failure });
    }
  }
}
