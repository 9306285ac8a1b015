// What the functions on jobs and on publications share about rollouts.
import { defaulted, flag } from '../../../states/params.ts';
import { type Dict, dict } from '../../../states/values/value.ts';
import { NOT_REACHED } from '../../store/rollouts.ts';
import type { Call } from '../declare.ts';
import { relayResults } from '../device-job.ts';
import { timeText } from './fleet.ts';

export const wait = defaulted(flag, true, 'Follow the devices until they are done.');

/** Gives the devices at each stage, and for those that failed or were left out, why. */
export function describeRollout({ master: { store, masking }, caller }: Call, jid: string): Dict | undefined {
  const rollout = store.rollouts.get(jid);
  if (!rollout) return undefined;
  const { status, reason, plan, batches, pausedUntil } = rollout;
  const stages = new Map<string, string[]>();
  for (const member of store.rollouts.members(jid)) {
    const run = { ...member, id: store.devices.byKey(member.key)?.id ?? member.key };
    if (!masking.maySeeRun(caller, run)) continue;
    const why = masking.reason(caller, member.reason, run);
    const lines = stages.get(member.stage) ?? [];
    lines.push(why ? `${run.id}: ${why}` : run.id);
    stages.set(member.stage, lines);
  }
  return dict({
    status,
    why: reason ?? undefined,
    batch: plan.batch,
    max_fail: plan.maxFail,
    batch_wait: plan.wait,
    health_check: plan.healthCheck?.fun,
    batches,
    paused_until: status === 'running' && pausedUntil && pausedUntil > Date.now() ? timeText(pausedUntil) : undefined,
    devices: stages,
  });
}

export async function resumeRollout(call: Call, jid: string, follow: boolean): Promise<string> {
  const { store, links } = call.master;
  const { job, rollout } = call.master.rollouts.resume(jid);
  const left = store.rollouts.members(jid, NOT_REACHED).flatMap(({ key }) => store.devices.byKey(key) ?? []);
  const started = {
    job,
    connected: left.filter(({ key }) => links.isOnline(key)),
    away: left.filter(({ key }) => !links.isOnline(key)),
    publication: rollout.publication ?? undefined,
  };
  await store.durable();
  if (left.length > 0) await relayResults(started, call, { plan: rollout.plan, async: !follow });
  return 'The rollout goes on.';
}
