// A request with a target: starts the job, and relays its results.
import type { ApiRequest } from '../../protocol/api.ts';
import { PinchError } from '../../states/errors.ts';
import { optional, readParam, seconds } from '../../states/params.ts';
import { pack, unpack, unpackDict } from '../../states/values/pack.ts';
import { type StartedJob, startJob } from '../jobs/start.ts';
import { watchJob } from '../jobs/watch.ts';
import type { JobSpec } from '../store/jobs.ts';
import type { Call } from './declare.ts';

export async function requestJob(request: ApiRequest & { tgt: string | string[] }, call: Call): Promise<void> {
  const { master, caller, send, signal } = call;
  const { fun, tgt, tgt_type = Array.isArray(tgt) ? 'list' : 'glob', arg = [], kwarg = {} } = request;
  if (!/^[\w-]{1,100}\.[\w.-]{1,100}$/.test(fun)) throw new PinchError(`'${fun}' is not a function such as test.ping`);
  if (request.batch ?? request.max_fail ?? request.batch_wait ?? request.health_check)
    throw new PinchError('this master does not run jobs in batches');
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

  let watching: Promise<void> | undefined;
  const onStored = (started: StartedJob): void => {
    const { job, connected, away, publication } = started;
    const queued = publication !== undefined || job.expires !== null;
    const names = (devices: StartedJob['away']): string[] => devices.map(({ id }) => id);
    send({ type: 'job', jid: job.jid, expected: names(connected), away: names(away), queued, publication });
    if (connected.length + away.length === 0) {
      send({ type: 'notice', text: `No device matches yet. Publication ${publication} waits for those that will.` });
    }
    if (!request.async) watching = watchJob(master, started, { timeout, signal, send });
  };
  await startJob(master, spec, { user: caller.name, ttl, onStored });
  await watching;
}
