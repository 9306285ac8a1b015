// The JSON that the master gives the dashboard. The browser's code is checked against it too, so it imports nothing.

/** A device's status, with the ways of being pending taken together. Those that need attention come first. */
export const GROUPS = ['failed', 'held', 'pending', 'unassigned', 'converged'] as const;
export type Group = (typeof GROUPS)[number];

/** The only functions that a session can call, whatever else its login may do. */
export const FUNCTIONS = [
  'device.result',
  'device.show',
  'fleet.overview',
  'key.accept',
  'key.grains',
  'key.list',
  'key.rename',
  'publication.list',
  'publication.show',
] as const;
export type FunctionName = (typeof FUNCTIONS)[number];

export interface Session {
  readonly name: string;
  readonly role: string;
  readonly may: readonly FunctionName[];
  /** Changes with the master's store, so that an open page asks for nothing more while the fleet is quiet. */
  readonly revision: number;
}

export interface DeviceRow {
  readonly id: string;
  readonly model: string | null;
  readonly group: Group;
  readonly status: string;
  readonly why: string | null;
  readonly online: boolean;
  /** Times are ISO 8601 text. This one is set while the device is away. */
  readonly away_since: string | null;
  readonly publication: number | null;
  readonly commit: string | null;
}

export interface Overview {
  /** Of the devices that match the target and the search. Those that are away count in their group too. */
  readonly counts: Readonly<Record<Group | 'all' | 'away', number>>;
  readonly waiting_keys: number;
  readonly devices: readonly DeviceRow[];
}

export interface RunRow {
  readonly jid: string;
  readonly fun: string;
  readonly user: string;
  readonly dry_run: boolean;
  readonly publication: number | null;
  readonly outcome: string;
  readonly time: string;
}

export interface DeviceDetail extends DeviceRow {
  readonly fingerprint: string;
  readonly serial: string | null;
  readonly address: string | null;
  readonly version: string | null;
  /** The job whose result explains the status. */
  readonly jid: string | null;
  readonly former_names: readonly { readonly name: string; readonly until: string }[];
  readonly runs: readonly RunRow[];
  readonly grains: unknown;
}

export interface RunDetail extends RunRow {
  readonly return: unknown;
}
