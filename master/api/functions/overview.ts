// The fleet, one device and one run, in the detail that the dashboard shows.
import { PinchError } from '../../../states/errors.ts';
import { defaulted, integer, oneOf, optional, required, text } from '../../../states/params.ts';
import { isDryRun } from '../../../states/run/kinds.ts';
import { pack, unpack, unpackDict } from '../../../states/values/pack.ts';
import { type Caller, isOperator } from '../../access/caller.ts';
import {
  type DeviceDetail,
  type DeviceRow,
  GROUPS,
  type Group,
  type Overview,
  type RunDetail,
  type RunRow,
} from '../../dashboard/shapes.ts';
import { reportedGrains, shownGrains } from '../../devices/grains.ts';
import { type DeviceStatus, fleetStatus } from '../../jobs/fleet-status.ts';
import type { Master } from '../../master.ts';
import type { Device } from '../../store/devices.ts';
import type { Run } from '../../store/jobs.ts';
import { defineMasterFunction, type MasterFunction } from '../declare.ts';
import { timeText } from './fleet.ts';
import { acceptedDevice, deviceId, targeted, targetParams } from './targeting.ts';

function groupOf({ condition }: DeviceStatus): Group {
  return condition === 'postponed' || condition === 'waiting' ? 'pending' : condition;
}

function deviceRow(master: Master, caller: Caller, status: DeviceStatus): DeviceRow {
  const { id, key, jid, condition, reason, online, lastContact, publication, commit } = status;
  return {
    id,
    model: master.store.devices.byKey(key)?.model ?? null,
    group: groupOf(status),
    status: condition,
    why: master.masking.reason(caller, reason, { key, jid }),
    online,
    away_since: online || lastContact === null ? null : timeText(lastContact),
    publication,
    commit: commit?.slice(0, 12) ?? null,
  };
}

function runRow({ store }: Master, { jid, state, outcome, publication, finished }: Run): RunRow {
  const job = store.jobs.get(jid);
  if (!job) throw new PinchError(`there is no job ${jid}`);
  const { fun, arg, kwarg } = job.spec;
  return {
    jid,
    fun,
    user: job.user,
    dry_run: isDryRun(fun, arg.map(unpack), unpackDict(kwarg)),
    publication,
    outcome: outcome ?? (state === 'granted' ? 'running' : 'queued'),
    time: timeText(finished ?? job.created),
  };
}

/** A name that was given up leads to its last holder, so that links outlive a rename. */
function deviceOnceNamed(master: Master, id: string): Device {
  const { devices } = master.store;
  const [holder] = devices.byId(id) ? [] : devices.formerHolders(id);
  return acceptedDevice(master, (holder && devices.acceptedId(holder.key)) ?? id);
}

export const overviewFunctions: readonly MasterFunction[] = [
  defineMasterFunction({
    name: 'fleet.overview',
    doc: 'Counts devices by status, and lists one page of them, those that need attention first.',
    params: {
      ...targetParams,
      search: defaulted(text, '', 'A part of the ID, serial, model or address.'),
      only: optional(oneOf(...GROUPS, 'away'), 'List only these.'),
      skip: defaulted(integer, 0, 'How many to leave out first.'),
      count: defaulted(integer, 50, 'How many to list.'),
    },
    readOnly: true,
    async run({ search, only, skip, count, ...target }, { master, caller }) {
      const sought = search.trim().toLowerCase();
      const found = (await targeted(master, target)).filter(({ id, serial, model, address }) =>
        [id, serial, model, address].some((field) => field?.toLowerCase().includes(sought)),
      );
      const all = fleetStatus(master, found);
      const grouped = GROUPS.map((group) => [group, all.filter((each) => groupOf(each) === group)] as const);
      const ordered = grouped.flatMap(([, members]) => members);
      const lists = new Map([['all', ordered], ...grouped, ['away', ordered.filter(({ online }) => !online)]]);
      const page = lists.get(only ?? 'all')?.slice(skip, skip + count) ?? [];
      return unpack({
        counts: Object.fromEntries([...lists].map(([name, { length }]) => [name, length])) as Overview['counts'],
        waiting_keys: caller.targets ? 0 : master.store.devices.countPending(),
        devices: page.map((status) => deviceRow(master, caller, status)),
      } satisfies Overview);
    },
  }),
  defineMasterFunction({
    name: 'device.show',
    doc: "Gives a device's status, the names it had, its latest runs and its grains.",
    params: { id: deviceId, runs: defaulted(integer, 20, 'How many runs.') },
    readOnly: true,
    run({ id, runs }, { master, caller }) {
      const { devices, jobs } = master.store;
      const device = deviceOnceNamed(master, id);
      const { key, serial, address, version } = device;
      const grains = (isOperator(caller) ? reportedGrains : shownGrains)(device.id, devices.grains(key));
      const [status] = fleetStatus(master, [device]) as [DeviceStatus];
      return unpack({
        ...deviceRow(master, caller, status),
        ...{ fingerprint: key, serial, address, version, jid: status.jid },
        former_names: devices.formerNames(key).map(({ name, until }) => ({ name, until: timeText(until) })),
        runs: jobs.latestRunsOn(key, runs).map((run) => runRow(master, run)),
        grains: pack(grains),
      } satisfies DeviceDetail);
    },
  }),
  defineMasterFunction({
    name: 'device.result',
    doc: 'Gives how one job ended on one device, and what it returned.',
    params: { id: deviceId, jid: required(text, 'The job.') },
    readOnly: true,
    run({ id, jid }, { master, caller }) {
      const { jobs } = master.store;
      const run = jobs.run(jid, deviceOnceNamed(master, id).key);
      if (!run) throw new PinchError(`the history of ${id} has no job ${jid}`);
      const returned = run.state === 'done' ? master.masking.result(caller, run, unpack(jobs.returned(run))) : null;
      return unpack({ ...runRow(master, run), return: pack(returned) } satisfies RunDetail);
    },
  }),
];
