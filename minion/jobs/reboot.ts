// Reboots once a result is safe, and remembers the run that goes on afterwards.
import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { readRecord, writeRecord } from '../../states/system/record.ts';
import type { Task } from '../worker/messages.ts';
import type { Entry } from './journal.ts';
import { bootId } from './processes.ts';

/** The journal has the result in any case, so the receipt is only worth a short wait. */
const RECEIPT_WAIT_MS = 10_000;

interface Plan {
  readonly boot: string;
  readonly resume: Task;
}

export class Reboots {
  private readonly file: string;

  constructor(dataDir: string) {
    this.file = join(dataDir, 'reboot.json');
  }

  async reboot({ boot, reboot }: Entry, receipt: Promise<void>): Promise<void> {
    if (reboot?.resume) writeRecord<Plan>(this.file, { boot, resume: reboot.resume });
    await Promise.race([receipt, sleep(RECEIPT_WAIT_MS)]);
    await promisify(execFile)('systemctl', ['reboot']);
  }

  /** The run that waited for this boot. It is handed out once, so that a crash in it cannot loop. */
  takeResume(): Task | undefined {
    const plan = readRecord<Plan>(this.file);
    if (!plan || plan.boot === bootId()) return undefined;
    rmSync(this.file);
    return plan.resume;
  }
}
