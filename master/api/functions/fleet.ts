import { listOf, oneOf, optional } from '../../../states/params.ts';
import { type Dict, dict } from '../../../states/values/value.ts';
import { CONDITIONS, type DeviceStatus, fleetStatus } from '../../jobs/fleet-status.ts';
import { defineMasterFunction, type MasterFunction } from '../declare.ts';
import { targeted, targetParams } from './targeting.ts';

export function timeText(milliseconds: number): string {
  return new Date(milliseconds).toISOString().replace(/\.\d+/, '');
}

function row({ id, online, lastContact, publication, commit, condition, reason, jid }: DeviceStatus): Dict {
  return dict({
    id,
    presence: online ? 'online' : 'away',
    last_contact: lastContact === null ? null : timeText(lastContact),
    publication,
    commit: commit?.slice(0, 12) ?? null,
    status: condition,
    jid,
    why: reason,
  });
}

export const fleetFunctions: readonly MasterFunction[] = [
  defineMasterFunction({
    name: 'fleet.status',
    doc: "Shows each device's presence and publication, whether it has converged, and if not, why.",
    params: { ...targetParams, status: optional(listOf(oneOf(...CONDITIONS)), 'Only devices with this status.') },
    readOnly: true,
    view: 'table',
    async run({ status, ...target }, { master, caller }) {
      const all = fleetStatus(master, await targeted(master, target));
      return all
        .filter(({ condition }) => status?.includes(condition) ?? true)
        .map((each) => row({ ...each, reason: master.masking.reason(caller, each.reason, each) }));
    },
  }),
];
