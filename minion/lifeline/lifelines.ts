// Undoes a run after which the master cannot be reached.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Result } from '../../protocol/messages.ts';
import { messageOf } from '../../states/errors.ts';
import { runsStates } from '../../states/run/kinds.ts';
import { pack, unpack } from '../../states/values/pack.ts';
import { type Dict, dict, isDict } from '../../states/values/value.ts';
import type { Entry } from '../jobs/journal.ts';
import { bootId, killJob, systemctl } from '../jobs/processes.ts';
import type { Minion } from '../minion.ts';
import type { Finished } from '../worker/messages.ts';
import { type Lifeline, type Restored, UndoLog } from './undo-log.ts';

type Parts = Pick<Minion, 'config' | 'link' | 'outbox' | 'publication' | 'reboots' | 'maintenance' | 'log'>;

const POLL_MS = 500;
const RETRY_MS = 3000;
/** A service that was restarted may take a moment to break the network. */
const LONGEST_SETTLING_SECONDS = 5;
const OWN_SERVICE = /^pinch-minion(?:\.service)?$/;
const STATE_FAILED = 2;

export class Lifelines {
  constructor(private readonly parts: Parts) {}

  /** The runs that an earlier minion left unproven. Those that wait for a reboot are proven after it. */
  unproven(): Entry[] {
    const { config, reboots } = this.parts;
    return UndoLog.allIn(config.paths.data).flatMap((undoLog) => {
      const entry = this.read(undoLog)?.entry;
      if (!entry) this.discard(undoLog);
      return entry && !reboots.isPendingFor(entry.jid) ? [entry] : [];
    });
  }

  /** Follows a job to its end. If a lifeline covers it, its result stands only once the master was reached anew. */
  async guard(entry: Entry, working: Promise<Finished>): Promise<Finished> {
    const undoLog = new UndoLog(this.parts.config.paths.data, entry.jid);
    let hasEnded = false;
    const ended = working.then(() => {
      hasEnded = true;
    });
    const untilEnd = (ms: number): Promise<unknown> => Promise.race([ended, sleep(ms, undefined, { ref: false })]);
    while (!hasEnded) {
      const seconds = this.read(undoLog)?.seconds;
      await untilEnd(seconds === undefined ? POLL_MS : seconds * 1000);
      if (seconds === undefined || hasEnded || (await this.reachesAnew(seconds)) || hasEnded) continue;
      killJob(entry);
      return this.undo(undoLog, await working, `the master was out of reach for ${seconds} s during the run`);
    }
    return this.prove(undoLog, await working);
  }

  private async prove(undoLog: UndoLog, finished: Finished): Promise<Finished> {
    const lifeline = this.read(undoLog);
    if (lifeline?.cause) return this.undo(undoLog, finished, lifeline.cause);
    if (lifeline?.seconds !== undefined) {
      const { seconds } = lifeline;
      await sleep(Math.min(seconds / 4, LONGEST_SETTLING_SECONDS) * 1000);
      if (!(await this.reachesAnew(seconds)))
        return this.undo(undoLog, finished, `the master was out of reach for ${seconds} s after the run`);
      if (finished.reboot && finished.boot === bootId()) {
        this.parts.outbox.tolerate(() => undoLog.write({ ...lifeline, entry: { ...finished, reboot: undefined } }));
        return finished;
      }
    }
    this.discard(undoLog);
    return finished;
  }

  /** A connection from before the change proves nothing: a firewall lets it live, and it needs no DNS. */
  private async reachesAnew(seconds: number): Promise<boolean> {
    const { link } = this.parts;
    link.reconnect('the lifeline needs a fresh connection');
    // The usual backoff could sleep through a network's return.
    const hurrying = setInterval(() => link.isUp || link.retryNow(), RETRY_MS);
    return link.isUpWithin(seconds).finally(() => clearInterval(hurrying));
  }

  private async undo(undoLog: UndoLog, finished: Finished, cause: string): Promise<Finished> {
    const { outbox, publication, reboots, log } = this.parts;
    const lifeline = this.read(undoLog) ?? { entry: finished, services: [] };
    log.error({ jid: finished.jid }, `undoing a run: ${cause}`);
    outbox.tolerate(() => undoLog.write({ ...lifeline, cause }));
    if (lifeline.publication !== undefined) outbox.tolerate(() => publication.ban());
    const restored = undoLog.restore();
    reboots.cancel();
    const own = lifeline.services.find((service) => OWN_SERVICE.test(service));
    const others = lifeline.services.filter((service) => service !== own);
    restored.problems.push(...(await restart(others)));
    const isBack = this.reachesAnew(lifeline.seconds ?? 0);
    // What was read at boot may take another boot to be undone.
    const mustReboot = finished.boot !== bootId() && !own && !(await isBack);
    // A device that is cut off may never learn the time, and must not wait for a window.
    if (mustReboot) this.parts.maintenance.openFor(Infinity);
    const undone: Finished = {
      ...finished,
      boot: bootId(),
      reboot: mustReboot ? { reason: 'the lifeline has restored files that were in use since the boot' } : undefined,
      result: markUndone(finished.result, lifeline, cause, restored),
    };
    outbox.begin(undone);
    this.discard(undoLog);
    if (own) await systemctl('restart', '--no-block', own).catch((error) => log.error(messageOf(error)));
    return undone;
  }

  private read(undoLog: UndoLog): Lifeline | undefined {
    return this.parts.outbox.tolerate(() => undoLog.read());
  }

  private discard(undoLog: UndoLog): void {
    this.parts.outbox.tolerate(() => undoLog.discard());
  }
}

/** For a minion that cannot start, and so can neither prove a run nor undo it in the usual way. */
export function restoreUnproven(dataDir: string, fault: string): void {
  for (const undoLog of UndoLog.allIn(dataDir)) {
    const lifeline = undoLog.read();
    if (lifeline?.seconds === undefined) continue;
    killJob(lifeline.entry);
    undoLog.write({ ...lifeline, cause: `the minion could not start (${fault})` });
    undoLog.restore();
  }
}

/** Returns what went wrong. */
async function restart(services: readonly string[]): Promise<string[]> {
  const problems: string[] = [];
  const note = (error: unknown): void => void problems.push(messageOf(error));
  if (services.length > 0) await systemctl('daemon-reload').catch(note);
  for (const service of services) {
    await systemctl('restart', '--', service).catch((error) => {
      note(error);
      // Its unit may be among the files that are gone again.
      return systemctl('stop', '--', service).catch(() => {});
    });
  }
  return problems;
}

/** The undoing shows as one more state, which failed. */
function markUndone(result: Result, { publication, services }: Lifeline, cause: string, restored: Restored): Result {
  const returned = unpack(result.return);
  const states: Dict = runsStates(result.fun) && isDict(returned) ? returned : new Map();
  const comment = [
    `The lifeline undid this run's file changes, because ${cause}.`,
    ...(publication === undefined ? [] : [`Publication ${publication} is not tried again on this device.`]),
    ...restored.problems,
  ].join('\n');
  const changes = dict({ restored: restored.paths, restarted: [...services] });
  const state = dict({ __id__: 'lifeline', name: 'lifeline', result: false, comment, changes });
  states.set('lifeline_|-lifeline_|-lifeline_|-undo', state.set('__run_num__', states.size));
  const { succeeded = 0, changed = 0, failed = 0, total = 0 } = result.states ?? {};
  return {
    ...result,
    outcome: 'failed',
    retcode: STATE_FAILED,
    return: pack(states),
    states: { succeeded, changed: changed + 1, failed: failed + 1, total: total + 1 },
    publication,
    undone: true,
  };
}
