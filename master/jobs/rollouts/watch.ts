// Follows a rollout for a client, until it has ended or has only devices left that cannot run it now.
import type { JobOutcome } from '../../../protocol/api.ts';
import type { FinishedRun, RolloutProgress } from '../../events.ts';
import type { Master } from '../../master.ts';
import type { Device } from '../../store/devices.ts';
import { IN_BATCH, type Member, type Stage } from '../../store/rollouts.ts';
import type { StartedJob } from '../start.ts';
import { type WatchOptions, watchJob } from '../watch.ts';

type Parts = Pick<Master, 'store' | 'events' | 'links' | 'runs'>;

const LOOK_EVERY_MS = 100;

export async function watchRollout(master: Parts, started: StartedJob, options: WatchOptions): Promise<void> {
  const { store, events } = master;
  const { jid } = started.job;
  const { send, signal } = options;
  const deadline = performance.now() + (options.timeout ?? Infinity) * 1000;
  const names = new Map([...started.connected, ...started.away].map(({ key, id }) => [key, id]));
  const outcomes = new Map<string, JobOutcome>();

  const report = (key: string, outcome: JobOutcome, returned: unknown, retcode = 1): void => {
    outcomes.set(key, outcome);
    const id = names.get(key) ?? store.devices.byKey(key)?.id ?? key;
    send({ type: 'result', id, jid, outcome, retcode, return: returned });
  };
  const onFinished = ({ run, returned }: FinishedRun): void => {
    if (run.jid !== jid || run.outcome === 'away') return;
    report(run.key, run.outcome ?? 'failed', returned, run.retcode ?? 1);
  };
  // A device whose run succeeded and that fails afterwards gets a second result, which replaces the first.
  const onProgress = ({ jid: about, text, failure }: RolloutProgress): void => {
    if (about !== jid) return;
    send({ type: 'notice', text, quote: failure?.reason });
    if (failure && (outcomes.get(failure.key) ?? 'succeeded') === 'succeeded')
      report(failure.key, 'failed', `The device counts as failed: ${failure.reason}.`);
  };

  events.on('finished', onFinished).on('progress', onProgress);
  try {
    do {
      await new Promise((resolve) => setTimeout(resolve, LOOK_EVERY_MS));
      await store.durable();
    } while (!signal.aborted && performance.now() < deadline && isMoving(master, jid));
  } finally {
    events.off('finished', onFinished).off('progress', onProgress);
  }
  if (signal.aborted) return;

  const timedOut = isMoving(master, jid);
  const status = store.rollouts.get(jid)?.status;
  const atWork: Device[] = [];
  for (const device of started.connected.filter(({ key }) => !outcomes.has(key))) {
    const member = store.rollouts.member(jid, device.key);
    if (timedOut) report(device.key, 'running', `No result within the timeout. Job ID: ${jid}`);
    else if (store.jobs.run(jid, device.key)?.state === 'granted') atWork.push(device);
    else if (member) report(device.key, ...whyNoResult(member, status));
  }
  if (timedOut) send({ type: 'notice', text: 'The rollout goes on without this command.' });
  else if (status === 'running') send({ type: 'notice', text: 'The rollout waits for a device that can run it.' });
  const timeout = options.timeout && (deadline - performance.now()) / 1000;
  await watchJob(master, { ...started, connected: atWork }, { ...options, timeout });
}

function isMoving({ store }: Parts, jid: string): boolean {
  const anyAt = (...stages: Stage[]): boolean => store.rollouts.anyAt(jid, stages);
  if (store.rollouts.get(jid)?.status !== 'running') return false;
  return anyAt('waiting', ...IN_BATCH) || (anyAt('passed', 'failed') && !anyAt('postponed'));
}

function whyNoResult({ stage, reason }: Member, status: string | undefined): [JobOutcome, string] {
  if (stage === 'away' || reason === 'away') return ['away', 'The device is away.'];
  if (stage === 'postponed') return ['postponed', `${reason} The rollout waits.`];
  if (stage === 'skipped') return ['cancelled', `The rollout left the device out: ${reason}`];
  return ['cancelled', `The rollout was ${status} before the device started.`];
}
