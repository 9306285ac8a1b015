// What the minion and its worker say to each other, as lines of JSON on one descriptor.
import type { Answer, Ask, Inputs, Offer, RequestType, Result } from '../../protocol/messages.ts';
import type { Log } from '../../states/context.ts';
import type { ObjectRef } from '../../states/files/tree.ts';
import type { Json } from '../../states/values/pack.ts';
import type { Entry } from '../jobs/journal.ts';

export const CHANNEL_FD = 3;

/** A function to call, and what it runs on. */
export interface Task extends Pick<Offer, 'fun' | 'arg' | 'kwarg' | 'lifeline'> {
  readonly id: string;
  /** Without them, the device has no publication that it can use, for the reason in `lacking`. */
  readonly inputs?: Inputs;
  readonly lacking?: string;
  readonly publication?: number;
  /** The reasons for which this run has already rebooted the device. */
  readonly rebootedFor?: readonly string[];
}

export interface Assignment {
  readonly task: Task;
  readonly entry: Entry;
  /** Whether the worker writes the result to the journal itself, so that it is safe should the minion be gone. */
  readonly journaled: boolean;
  /** It writes and logs nothing unless it changes something. */
  readonly quiet?: boolean;
  /** Whether the minion wants debug messages. There is one for every state, and each wakes it. */
  readonly debug: boolean;
  /** The digest of the grains that the inputs were compiled for, if they are to be compiled again for others. */
  readonly grainsDigest?: string;
  readonly config: { readonly dir: string; readonly opts: Json };
}

export type Finished = Entry & { readonly result: Result };

/** The worker blocks on each of these until the minion answers. */
export interface Services {
  fetch(refs: ObjectRef[]): void;
  inputs(ask: Omit<Ask<'inputs'>, 'jid'>): Answer<'inputs'>;
  master(request: { type: RequestType; ask: unknown }): unknown;
  upgrade(seconds: number): unknown;
  openWindow(seconds: number): void;
  status(ask: null): unknown;
}

export type FromWorker =
  | { readonly service: keyof Services; readonly ask: unknown }
  | { readonly level: keyof Log; readonly message: string }
  | { readonly finished: Finished };

export type ServiceReply = { readonly value: unknown } | { readonly error: string; readonly refused: boolean };
