// The plain JSON that MQTT tools read and write. The JSON Schemas in docs/schemas are generated from these.
import * as v from 'valibot';
import { ApiRequestSchema } from './api-server.ts';
import { StateCounts } from './messages.ts';
import { envelope } from './signed.ts';

function described<Schema extends v.GenericSchema>(
  schema: Schema,
  description: string,
): v.GenericSchema<v.InferInput<Schema>, v.InferOutput<Schema>> {
  return v.pipe(schema, v.description(description));
}

const Id = described(v.string(), "The device's name.");
const Key = described(v.string(), "The fingerprint of the device's key, which a rename leaves as it is.");
const Jid = described(v.string(), 'The job, for jobs.lookup_jid.');
const Time = v.pipe(v.string(), v.isoTimestamp());
const Reason = described(v.string(), 'Words that could come from pillar are replaced by ***.');
const Mapping = v.record(v.string(), v.unknown());
const RUN_OUTCOMES = ['succeeded', 'failed', 'held', 'interrupted', 'cancelled'] as const;

export const Transaction = described(
  v.union([v.pipe(v.string(), v.minLength(1), v.maxLength(200)), v.number()]),
  'Comes back in every reply. A request whose transaction was used before does not run again.',
);

const { fun, arg: _arg, kwarg: _kwarg, tgt, tgt_type, ...delivery } = ApiRequestSchema.entries;

/** How a job reaches devices. */
export const Delivery = v.object(delivery);

/** What any request may have. */
export const MqttCall = v.object({
  tgt,
  tgt_type,
  expr_form: described(tgt_type, "Salt's older name for tgt_type."),
  fun: v.optional(described(fun, 'If given, it must be the function in the topic.')),
  client: v.optional(v.picklist(['local', 'local_async', 'runner', 'wheel'])),
  arg: v.optional(
    described(v.union([v.array(v.unknown()), v.string()]), 'Arguments. Text such as "test=True" is a named one.'),
  ),
  kwarg: v.optional(Mapping),
  transaction: v.optional(Transaction),
});

export const MqttRequest = v.object({ ...MqttCall.entries, ...delivery });

const reply = {
  status: v.picklist(['ok', 'error']),
  fun: v.string(),
  transaction: v.optional(Transaction),
  error: v.optional(described(v.string(), 'Set if the status is error.')),
};

export const MqttResponse = v.variant('type', [
  v.strictObject({
    type: v.literal('answer'),
    ...reply,
    data: v.optional(described(v.unknown(), "What the master's function returned, or the job that was started.")),
    notices: v.optional(v.array(v.string())),
    repeated: v.optional(described(v.literal(true), 'This transaction had run before.')),
  }),
  v.strictObject({
    type: v.literal('result'),
    ...reply,
    data: v.strictObject({
      id: Id,
      jid: Jid,
      outcome: v.picklist([...RUN_OUTCOMES, 'away', 'running', 'postponed']),
      retcode: v.number(),
      return: v.optional(described(v.unknown(), 'Missing if it is too large for a message.')),
    }),
  }),
  v.strictObject({ type: v.literal('notice'), ...reply, data: v.strictObject({ text: v.string() }) }),
  v.strictObject({
    type: v.literal('done'),
    ...reply,
    data: described(v.record(v.string(), v.number()), 'How many devices had each outcome.'),
  }),
]);
export type MqttResponse = v.InferOutput<typeof MqttResponse>;

const device = { time: Time, id: Id, key: Key };
const run = {
  ...device,
  jid: Jid,
  fun: v.string(),
  outcome: v.picklist(RUN_OUTCOMES),
  publication: v.optional(v.number()),
  states: v.optional(StateCounts),
};

export const FleetEvent = v.variant('kind', [
  v.strictObject({ kind: v.picklist(['pending', 'enrolled', 'online', 'offline', 'deleted']), ...device }),
  v.strictObject({ kind: v.literal('renamed'), ...device, from: v.string() }),
  v.strictObject({ kind: v.literal('run_finished'), ...run }),
  v.strictObject({
    kind: v.picklist(['run_failed', 'run_held']),
    ...run,
    state_id: described(v.nullable(v.string()), 'The first state that failed, if any ran.'),
    sls: v.nullable(v.string()),
    reason: Reason,
  }),
  v.strictObject({
    kind: v.literal('rollout_halted'),
    time: Time,
    jid: Jid,
    publication: v.nullable(v.number()),
    failed: v.array(Id),
    reason: Reason,
  }),
]);
export type FleetEvent = v.InferOutput<typeof FleetEvent>;

const signed = { id: Id, key: Key, ...envelope };

/** Each under the name of its file, with the topics that carry it. */
export const TOPIC_SCHEMAS = {
  status: described(
    v.strictObject({ state: v.picklist(['online', 'offline']) }),
    'pinch/master/status and pinch/minion/<id>/status',
  ),
  grains: described(v.object({ ...signed, grains: Mapping }), 'pinch/minion/<id>/grains'),
  result: described(v.object({ ...signed, ...run, commit: v.optional(v.string()) }), 'pinch/minion/<id>/result'),
  moved: described(v.strictObject({ to: Id }), 'pinch/minion/<id>/moved'),
  event: described(FleetEvent, 'pinch/event/<kind>'),
  request: described(
    MqttRequest,
    'pinch/api/request/<function>. To a function of the master, further fields are named arguments.',
  ),
  response: described(MqttResponse, 'pinch/api/response/<user>'),
};
