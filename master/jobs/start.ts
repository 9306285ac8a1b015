// Turns a request into a stored job, with a run for each device that it means.
import { LIMITS } from '../../protocol/limits.ts';
import { excessOf } from '../../protocol/parse.ts';
import { PinchError } from '../../states/errors.ts';
import type { Master } from '../master.ts';
import type { Device } from '../store/devices.ts';
import type { Job, JobSpec } from '../store/jobs.ts';
import type { Plan } from '../store/rollouts.ts';
import { deliver } from './delivery.ts';
import { carriesPillar, needsSnapshot, publishes } from './kinds.ts';
import { mayMatchLater, noMatch, prepareTarget } from './targets.ts';

type Parts = Pick<Master, 'config' | 'store' | 'sources' | 'links' | 'runs' | 'desired' | 'rollouts'>;

export interface StartedJob {
  readonly job: Job;
  readonly connected: readonly Device[];
  readonly away: readonly Device[];
  readonly publication?: number;
}

export interface StartOptions {
  readonly user: string;
  /** Seconds for which it is kept for devices that are away. */
  readonly ttl?: number;
  /** Sends it out in batches. */
  readonly plan?: Plan;
  /** Called before any run can finish. */
  onStored?(started: StartedJob): void;
}

export async function startJob(master: Parts, asked: JobSpec, options: StartOptions): Promise<StartedJob> {
  const { store, links, sources, rollouts } = master;
  const { plan } = options;
  const excess = excessOf([asked.arg, asked.kwarg], publishes(asked) ? LIMITS.publishedArguments : LIMITS.arguments);
  if (excess) throw new PinchError(`the job's arguments are ${excess}`);
  // A mistyped `test=True` must not take the place of the fleet's desired state.
  if (publishes(asked)) await sources.call('checkArguments', asked.fun, asked.arg, asked.kwarg);
  const snapshot = asked.snapshot ?? (needsSnapshot(asked) ? await sources.snapshot() : undefined);
  const spec = { ...asked, snapshot };
  const select = await prepareTarget(master, spec.target, { snapshot, approvedOnly: carriesPillar(spec) });
  const devices = select();
  if (devices.length === 0 && (plan || !publishes(spec) || !mayMatchLater(spec.target))) {
    throw noMatch(master, spec.target, carriesPillar(spec));
  }

  const started = store.transaction(() => {
    const expires = options.ttl === undefined || publishes(spec) ? null : Date.now() + options.ttl * 1000;
    const job = store.jobs.add(options.user, spec, expires);
    const stored: StartedJob = {
      job,
      connected: devices.filter(({ key }) => links.isOnline(key)),
      away: devices.filter(({ key }) => !links.isOnline(key)),
      publication: publishes(spec) ? store.publications.add(job, plan ? 'staged' : 'released') : undefined,
    };
    store.afterCommit(() => options.onStored?.(stored));
    if (plan) rollouts.begin(job, stored.publication, plan, devices);
    else for (const device of devices) deliver(master, job, stored.publication, device);
    return stored;
  });
  await store.durable();
  return started;
}
