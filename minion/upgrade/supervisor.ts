// Tries a new build as a child of the old one, which is then there to fall back, with or without systemd.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { messageOf } from '../../states/errors.ts';
import type { Builds, Trial } from './builds.ts';

const MARK = 'PINCH_SUPERVISED';
/** The exit code by which a supervised minion asks for the next trial. */
const RESTART = 75;

export class Supervisor {
  /** Whether this process is another's child, and runs the build that it was told to. */
  readonly isSupervised = process.env[MARK] !== undefined;
  private child: ChildProcess | undefined;
  private isStopping = false;

  constructor(
    private readonly builds: Builds,
    private readonly warn: (message: string) => void,
  ) {
    delete process.env[MARK];
    // Should the parent be killed, its successor must not find this minion in its way.
    if (this.isSupervised) process.once('disconnect', () => process.kill(process.pid, 'SIGTERM'));
  }

  /** Runs the pushed build in this process, if there is one that loads. */
  handOver(): boolean {
    try {
      const script = this.isSupervised ? undefined : this.builds.successor();
      if (script) require(script);
      return script !== undefined;
    } catch (error) {
      this.warn(`the installed build runs, since the pushed one cannot: ${messageOf(error)}`);
      return false;
    }
  }

  /** Takes over from a minion that has stopped for an upgrade. The process ends when its child does. */
  async takeOver(): Promise<void> {
    if (this.isSupervised) process.exit(RESTART);
    for (let tried: string | undefined; ; ) {
      const waiting = this.builds.trial;
      const trial = waiting?.jid === tried ? undefined : waiting;
      tried = waiting?.jid;
      const ending = await this.runChild(trial);
      if (this.isStopping) return;
      if (trial && this.isOnTrial(trial)) this.fail(`it ${ending.how} before it connected`);
      else if (ending.code !== RESTART) process.exit(ending.code ?? 1);
    }
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    if (this.child?.kill()) await once(this.child, 'exit');
  }

  private async runChild(trial: Trial | undefined): Promise<Ending> {
    const child = spawn(process.execPath, [this.builds.script(trial?.id), ...process.argv.slice(2)], {
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
      env: { ...process.env, [MARK]: '1' },
    });
    this.child = child;
    const giveUp = (): void => {
      if (!trial || !this.isOnTrial(trial)) return;
      this.fail(`it did not connect within ${trial.seconds} s`);
      child.kill('SIGKILL');
    };
    const timer = trial && setTimeout(giveUp, trial.seconds * 1000);
    const [code, signal] = await once(child, 'exit');
    clearTimeout(timer);
    return { code, how: signal ? `was ended by ${signal}` : `exited with code ${code}` };
  }

  private isOnTrial({ jid }: Trial): boolean {
    return this.builds.trial?.jid === jid;
  }

  /** The old build must come back even if the reason cannot be written down. */
  private fail(reason: string): void {
    try {
      this.builds.failTrial(reason);
    } catch (error) {
      this.warn(messageOf(error));
    }
  }
}

interface Ending {
  readonly code: number | null;
  readonly how: string;
}
