// Tries a new build as a child of the old one, which is then there to fall back, with or without systemd.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../states/errors.ts';
import { systemctl } from '../jobs/processes.ts';
import type { Builds, Trial } from './builds.ts';

const MARK = 'PINCH_SUPERVISED';
/** The exit code by which a supervised minion asks for the next trial. */
const RESTART = 75;
const POLL_MS = 1000;

export class Supervisor {
  /** Whether this process is another's child, and runs the build that it was told to. */
  private isSupervised = process.env[MARK] !== undefined;
  /** Set by systemd, and of no concern to jobs. */
  private readonly notifySocket = process.env.NOTIFY_SOCKET;
  private child: ChildProcess | undefined;
  private isStopping = false;

  constructor(
    private readonly builds: Builds,
    private readonly warn: (message: string) => void,
  ) {
    delete process.env[MARK];
    delete process.env.NOTIFY_SOCKET;
    if (!this.isSupervised) return;
    process.once('message', () => {
      this.isSupervised = false;
    });
    // Should the parent be killed, its successor must not find this minion in its way.
    process.once('disconnect', () => this.isSupervised && process.kill(process.pid, 'SIGTERM'));
  }

  /** Runs the pushed build in this process, if there is one that loads. */
  handOver(): boolean {
    try {
      const script = this.isSupervised ? undefined : this.builds.successor();
      if (script) {
        Object.assign(process.env, this.notifying);
        require(script);
      }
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
      env: { ...process.env, ...this.notifying, [MARK]: '1' },
    });
    this.child = child;
    const giveUp = (): void => {
      if (!trial || !this.isOnTrial(trial)) return;
      this.fail(`it did not connect within ${trial.seconds} s`);
      child.kill('SIGKILL');
    };
    const timer = trial && setTimeout(giveUp, trial.seconds * 1000);
    this.leaveTo(child).catch((error) => this.warn(messageOf(error)));
    const [code, signal] = await once(child, 'exit');
    clearTimeout(timer);
    return { code, how: signal ? `was ended by ${signal}` : `exited with code ${code}` };
  }

  /** Once no trial is open, systemd takes the child as its service, and this process gives its memory back. */
  private async leaveTo(child: ChildProcess): Promise<void> {
    if (this.notifySocket === undefined) return;
    do await sleep(POLL_MS);
    while (child.connected && this.builds.trial);
    if (!child.connected) return;
    execFileSync('systemd-notify', [`MAINPID=${child.pid}`], { env: { ...process.env, ...this.notifying } });
    const main = await systemctl('show', '--value', '--property=MainPID', 'pinch-minion');
    if (Number(main) === child.pid) child.send('released', () => process.exit(0));
  }

  private get notifying(): NodeJS.ProcessEnv {
    return this.notifySocket === undefined ? {} : { NOTIFY_SOCKET: this.notifySocket };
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
