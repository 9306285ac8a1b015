// The request API, as its local clients see it: one JSON request per connection, then one reply per line.
// Arguments and returned data are packed values (see docs/protocol.md).

export interface ApiRequest {
  /** A device function if there is a target, and otherwise one of the master's, such as `key.list`. */
  readonly fun: string;
  readonly tgt?: string | string[];
  /** Salt's names: glob, pcre, list, grain, grain_pcre, pillar, pillar_pcre, ipcidr, nodegroup, compound. */
  readonly tgt_type?: string;
  readonly arg?: unknown[];
  readonly kwarg?: unknown;
  /** End the reply once the job is stored. */
  readonly async?: boolean;
  /** How long to wait for results. Without it, the wait lasts while a device is connected and at work. */
  readonly timeout?: number | string;
  /** How long the job is kept for devices that are away. */
  readonly ttl?: number | string;
  /** A count, or a share such as `10%`. */
  readonly batch?: number | string;
  readonly max_fail?: number | string;
  readonly batch_wait?: number | string;
  /** A function and its arguments, which must succeed on each device of a batch. */
  readonly health_check?: string[];
  /** Undo the run's file changes if the master is out of reach for this long after it. */
  readonly lifeline?: number | string;
}

/** How a job ended on one device. The last three mean that it has not ended yet. */
export type JobOutcome =
  'succeeded' | 'failed' | 'held' | 'interrupted' | 'cancelled' | 'away' | 'running' | 'postponed';

export type ApiReply =
  | {
      readonly type: 'job';
      readonly jid: string;
      /** Connected devices, for each of which a result follows. */
      readonly expected: string[];
      readonly away: string[];
      /** Whether the devices that are away will run it on their return. */
      readonly queued: boolean;
      /** Set if no results follow after all. */
      readonly async?: boolean;
      readonly publication?: number;
    }
  | {
      readonly type: 'result';
      readonly id: string;
      readonly jid: string;
      readonly outcome: JobOutcome;
      readonly retcode: number;
      /** What the function returned, or why it did not. */
      readonly return: unknown;
    }
  /** A remark for the operator, such as a rollout's progress. `quote` is a part of it that may hold secrets. */
  | { readonly type: 'notice'; readonly text: string; readonly quote?: string }
  /** One item of a stream that lasts until the client leaves. `text` is its form for people. */
  | { readonly type: 'item'; readonly data: unknown; readonly text: string }
  /** `view` says how a terminal shows the data best; `failed` asks for a non-zero exit. */
  | { readonly type: 'done'; readonly data: unknown; readonly view?: 'table' | 'text'; readonly failed?: boolean }
  | { readonly type: 'error'; readonly message: string };
