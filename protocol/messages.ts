// What a device and its master say to each other inside a session.
import * as v from 'valibot';

/** A value of the state language in its lossless JSON form. */
const Packed = v.unknown();
const Text = v.pipe(v.string(), v.maxLength(300));
const Count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
export const Hash = v.pipe(v.string(), v.regex(/^[0-9a-f]{64}$/));
/** Also a file name in the device's journal. */
const Jid = v.pipe(v.string(), v.regex(/^[\w-]{1,64}$/));
const Nothing = v.object({});

export const Binding = v.object({
  status: v.picklist(['accepted', 'pending', 'rejected', 'deleted']),
  id: Text,
  /** The grains that the master gives the device. */
  grains: v.optional(Packed),
  /** Grains of the device that it replaced, for as long as it has none of these names itself. */
  inherited: v.optional(Packed),
  /** The master's time in milliseconds since 1970, for a device whose clock is unset. */
  time: v.optional(Count),
});
export type Binding = v.InferOutput<typeof Binding>;

/** All that a run takes from the master, compiled for one name. */
export const Inputs = v.object({
  id: Text,
  /** The root of the snapshot of state files. */
  states: Hash,
  pillar: Packed,
  assignedStates: Packed,
  saltenv: v.optional(v.string()),
  /** The master's settings for the state language. */
  options: Packed,
});
export type Inputs = v.InferOutput<typeof Inputs>;

export const Offer = v.object({
  jid: Jid,
  fun: v.string(),
  arg: v.array(Packed),
  kwarg: Packed,
  /** Whether it runs on a snapshot of its own, rather than on the device's publication. */
  snapshot: v.boolean(),
  /** A job that cannot change anything runs without a claim. */
  readOnly: v.optional(v.boolean()),
  lifeline: v.optional(v.number()),
  /** Set in a desired message. `published` is the jid of the job that made the publication. */
  desired: v.optional(v.object({ publication: Count, published: Jid, revision: Text })),
  inputs: v.optional(Inputs),
});
export type Offer = v.InferOutput<typeof Offer>;

export const StateCounts = v.object({ succeeded: Count, changed: Count, failed: Count, total: Count });
export type StateCounts = v.InferOutput<typeof StateCounts>;

export const Result = v.object({
  jid: Jid,
  fun: Text,
  /** Who asked, if the master did not: `pinch-call`, a schedule, a reboot. Such a jid is the device's own. */
  origin: v.optional(Text),
  outcome: v.picklist(['succeeded', 'failed', 'held', 'interrupted', 'cancelled']),
  retcode: v.pipe(v.number(), v.safeInteger()),
  return: Packed,
  /** Set if it ran states for real: no dry run, no listing. */
  states: v.optional(StateCounts),
  /** The publication that it applied. */
  publication: v.optional(Count),
  commit: v.optional(Text),
  /** The device reboots after this result. */
  reboots: v.optional(v.boolean()),
  /** The lifeline has undone the run. This result replaces one that was sent before a reboot. */
  undone: v.optional(v.boolean()),
});
export type Result = v.InferOutput<typeof Result>;

/** A device asks; the master answers. */
export const REQUESTS = {
  /** Opens every session, and is all that a key may say until it is accepted. */
  ready: {
    ask: v.object({
      version: Text,
      wish: v.optional(Text),
      /** Who the device was before its card was cloned or moved. */
      hint: v.optional(Text),
      token: v.optional(Text),
      /** It keeps its hostname equal to its ID. */
      managesHostname: v.optional(v.boolean()),
      grains: Packed,
      saltenv: v.optional(Text),
      pillarenv: v.optional(Text),
      /** The jobs that it has claimed and not yet had confirmed. */
      jobs: v.array(Jid),
      /** The last desired run that it started, and the job that published it. */
      applied: v.optional(v.object({ jid: Jid, published: Jid })),
    }),
    answer: Binding,
  },
  /** Follows a probe, and names the desired message that it last saw. */
  alive: { ask: v.object({ revision: v.optional(Text) }), answer: Nothing },
  grains: { ask: v.object({ grains: Packed }), answer: Nothing },
  /** Without a jid, from the device's own publication. `grains` stand in for the reported ones, this once. */
  inputs: {
    ask: v.object({ jid: v.optional(Jid), pillarenv: v.optional(Text), grains: v.optional(Packed) }),
    answer: v.union([v.object({ inputs: Inputs }), v.object({ held: v.string() })]),
  },
  /** The small objects of a snapshot that `have` lacks, from the `skip`th on. The body holds them end to end. */
  snapshot: {
    ask: v.object({ root: Hash, have: v.optional(Hash), skip: Count, limit: Count }),
    answer: v.object({ sizes: v.array(Count), more: v.boolean() }),
  },
  /** Objects from the given offsets on, end to end, as far as `limit` bytes reach. */
  objects: {
    ask: v.object({ wanted: v.array(v.object({ hash: Hash, offset: Count })), limit: Count }),
    answer: v.object({ sizes: v.array(Count) }),
  },
  /** `ran` says that the device started this job once before, which a restored master may not know. */
  claim: {
    ask: v.object({ jid: Jid, nonce: Text, id: Text, revision: v.optional(Text), ran: v.optional(v.boolean()) }),
    answer: v.object({ verdict: v.picklist(['granted', 'stale', 'closed']) }),
  },
  /** The device will not claim this job yet. It says so in each session, until the job is no longer `open`. */
  postponed: {
    ask: v.object({ jid: Jid, revision: v.optional(Text), reason: Text }),
    answer: v.object({ open: v.boolean() }),
  },
  /** Shows that the session still works. */
  ping: { ask: Nothing, answer: Nothing },
  /** The signed description of the minion that the master has to offer. Its files are objects. */
  build: { ask: Nothing, answer: v.object({ build: v.string() }) },
  /** The answer is the receipt: it is sent once the result is stored. */
  result: { ask: Result, answer: Nothing },
  /** A run under `id` asks for another name. Without a refusal, the device has it. */
  name: { ask: v.object({ id: Text, name: Text }), answer: v.object({ refusal: v.optional(v.string()) }) },
  'mine-store': { ask: v.object({ data: Packed }), answer: Nothing },
  'mine-get': {
    ask: v.object({ target: v.string(), targetType: Text, name: Text }),
    answer: v.object({ data: Packed }),
  },
} as const;

export type RequestType = keyof typeof REQUESTS;
export type Ask<T extends RequestType> = v.InferOutput<(typeof REQUESTS)[T]['ask']>;
export type Answer<T extends RequestType> = v.InferOutput<(typeof REQUESTS)[T]['answer']>;

export const Upward = v.object({
  n: Count,
  type: v.picklist(Object.keys(REQUESTS) as RequestType[]),
  ask: v.unknown(),
});

/** What the master says unasked. */
export const Notice = v.variant('type', [
  v.object({ type: v.literal('binding'), binding: Binding }),
  v.object({ type: v.literal('offer'), offer: Offer }),
  v.object({ type: v.literal('kill'), jid: Jid }),
  v.object({ type: v.literal('probe') }),
]);
export type Notice = v.InferOutput<typeof Notice>;

export const Downward = v.variant('type', [
  Notice,
  v.object({ type: v.literal('answer'), n: Count, answer: v.unknown() }),
  v.object({ type: v.literal('refusal'), n: Count, reason: v.string() }),
]);
export type Downward = v.InferOutput<typeof Downward>;
