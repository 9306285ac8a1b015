// A request with a target: starts the job, and relays its results.
import type { ApiRequest } from '../../protocol/api.ts';
import { optional, readParam, seconds } from '../../states/params.ts';
import { pack, unpack, unpackDict } from '../../states/values/pack.ts';
import { checkFunctionName } from '../jobs/kinds.ts';
import { readPlan } from '../jobs/rollouts/plan.ts';
import { watchRollout } from '../jobs/rollouts/watch.ts';
import { type StartedJob, type StartOptions, startJob } from '../jobs/start.ts';
import { watchJob } from '../jobs/watch.ts';
import type { JobSpec } from '../store/jobs.ts';
import type { Call } from './declare.ts';
import { killOnDevices } from './kill-job.ts';

const KILLS = /^saltutil\.(?:kill|term)_job$/;

export async function requestJob(request: ApiRequest & { tgt: string | string[] }, call: Call): Promise<void> {
  const { master } = call;
  const { fun, tgt, tgt_type = Array.isArray(tgt) ? 'list' : 'glob', arg = [], kwarg = {} } = request;
  checkFunctionName(fun);
  const duration = (name: 'timeout' | 'ttl' | 'lifeline'): number | undefined =>
    readParam(name, optional(seconds, ''), request[name]);
  const [timeout, ttl] = [duration('timeout'), duration('ttl')];
  const spec: JobSpec = {
    fun,
    arg: arg.map((each) => pack(unpack(each))),
    kwarg: pack(unpackDict(kwarg)),
    target: { expression: tgt, type: tgt_type },
    lifeline: duration('lifeline'),
  };

  master.pillarValues.learn(pack(unpackDict(kwarg).get('pillar') ?? null));

  if (KILLS.test(fun)) return killOnDevices(spec, call);
  await relayJob(spec, call, { ttl, timeout, async: request.async, plan: readPlan(request) });
}

interface RelayOptions extends Pick<StartOptions, 'ttl' | 'plan'> {
  readonly timeout?: number;
  readonly async?: boolean;
}

export async function relayJob(spec: JobSpec, call: Call, options: RelayOptions): Promise<void> {
  let watching: Promise<void> | undefined;
  const onStored = (started: StartedJob): void => {
    watching = relayResults(started, call, options);
  };
  await startJob(call.master, spec, { ...options, user: call.caller.name, onStored });
  await watching;
}

/** It must be called before any run of the job can finish. */
export async function relayResults(started: StartedJob, call: Call, options: RelayOptions = {}): Promise<void> {
  const { master, send, signal } = call;
  const { job, connected, away, publication } = started;
  const queued = publication !== undefined || job.expires !== null;
  const names = (devices: StartedJob['away']): string[] => devices.map(({ id }) => id);
  const { async } = options;
  send({ type: 'job', jid: job.jid, expected: names(connected), away: names(away), queued, publication, async });
  if (connected.length + away.length === 0) {
    const text =
      `No device matches '${job.spec.target.expression}' yet. Publication ${publication} waits for those that will. ` +
      `To withdraw it: pinch-run publication.cancel ${publication}`;
    send({ type: 'notice', text });
  }
  const watch = options.plan ? watchRollout : watchJob;
  if (!async) await watch(master, started, { timeout: options.timeout, signal, send });
}
