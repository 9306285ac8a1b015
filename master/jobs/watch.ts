// Follows a job for the client that started it, until each connected device has a result or has fallen silent.
import type { ApiReply, JobOutcome } from '../../protocol/api.ts';
import type { FinishedRun } from '../events.ts';
import type { Master } from '../master.ts';
import type { Run } from '../store/jobs.ts';
import type { StartedJob } from './start.ts';

type Parts = Pick<Master, 'store' | 'events' | 'links' | 'runs'>;

const PROBE_AFTER_MS = 5000;
/** Long enough for a minion that a state restarts to come back with its result. */
const GIVE_UP_AFTER_MS = 20_000;

interface Awaited {
  readonly id: string;
  heard: number;
  probed: number;
}

export interface WatchOptions {
  /** In seconds. */
  readonly timeout?: number;
  readonly signal: AbortSignal;
  send(reply: ApiReply): void;
}

export function watchJob(master: Parts, { job, connected }: StartedJob, options: WatchOptions): Promise<void> {
  const { store, events, links, runs } = master;
  const { jid } = job;
  const start = performance.now();
  const awaited = new Map<string, Awaited>(connected.map(({ key, id }) => [key, { id, heard: start, probed: start }]));

  return new Promise((resolve) => {
    const report = (key: string, outcome: JobOutcome, retcode: number, returned: unknown): void => {
      const device = awaited.get(key);
      if (!device) return;
      awaited.delete(key);
      options.send({ type: 'result', id: device.id, jid, outcome, retcode, return: returned });
      if (awaited.size === 0) stop();
    };
    const onFinished = ({ run, returned }: FinishedRun): void => {
      if (run.jid === jid) report(run.key, run.outcome ?? 'failed', run.retcode ?? 1, returned);
    };
    const onPostponed = (run: Run): void => {
      if (run.jid === jid) report(run.key, 'postponed', 1, `${run.postponed} The job waits. Job ID: ${jid}`);
    };
    const giveUp = (key: string): void => {
      const run = store.jobs.run(jid, key);
      if (run?.state === 'granted') report(key, 'running', 1, `It has started, with no result yet. Job ID: ${jid}`);
      else if (run?.state !== 'queued') return;
      else if (runs.waitsForReturn(run))
        report(key, 'away', 1, 'The device does not answer. It will take the job later.');
      else runs.closeAsAway(run);
    };
    const onOffline = (key: string): void => {
      if (awaited.has(key) && store.jobs.run(jid, key)?.state === 'queued') giveUp(key);
    };
    const check = (): void => {
      const now = performance.now();
      for (const [key, device] of awaited) {
        device.heard = Math.max(device.heard, links.lastHeard(key) ?? 0);
        if (now - device.heard > GIVE_UP_AFTER_MS) giveUp(key);
        else if (now - Math.max(device.heard, device.probed) > PROBE_AFTER_MS) {
          device.probed = now;
          links.notify(key, { type: 'probe' });
        }
      }
    };
    const timeOut = (): void => {
      for (const key of awaited.keys()) report(key, 'running', 1, `No result within the timeout. Job ID: ${jid}`);
    };

    const ticker = setInterval(check, 1000);
    const timer = options.timeout ? setTimeout(timeOut, Math.min(options.timeout * 1000, 2 ** 31 - 1)) : undefined;
    const stop = (): void => {
      clearInterval(ticker);
      clearTimeout(timer);
      events.off('finished', onFinished).off('offline', onOffline).off('postponed', onPostponed);
      resolve();
    };
    events.on('finished', onFinished).on('offline', onOffline).on('postponed', onPostponed);
    options.signal.addEventListener('abort', stop);
    if (awaited.size === 0 || options.signal.aborted) stop();
  });
}
