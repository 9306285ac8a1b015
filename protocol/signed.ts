// Signed documents: JSON objects whose last field signs all the bytes before it.
import * as v from 'valibot';
import { BadMessage, VersionMismatch } from './errors.ts';
import type { KeyPair, PublicKey } from './keys.ts';
import { conform, parseJson } from './parse.ts';

export const PROTOCOL_VERSION = 1;

const SIGNATURE_FIELD = ',"signature":"';

export const envelope = {
  v: v.literal(PROTOCOL_VERSION),
  type: v.string(),
  from: v.string(),
  to: v.optional(v.string()),
  signature: v.string(),
};

/** With no recipient, the document is for anyone who may read its topic. */
export function signDocument(sender: KeyPair, recipient: string | undefined, type: string, body: object): string {
  const head = JSON.stringify({ ...body, v: PROTOCOL_VERSION, type, from: sender.fingerprint, to: recipient });
  const signed = head.slice(0, -1);
  return `${signed}${SIGNATURE_FIELD}${sender.sign('document', signed)}"}`;
}

export interface Expectation<Schema extends v.GenericSchema> {
  readonly type: string;
  readonly schema: Schema;
  readonly recipient: string | undefined;
  /** Who must have signed it. The body is not yet to be trusted. */
  sender(body: v.InferOutput<Schema>): PublicKey;
}

export function openDocument<Schema extends v.GenericSchema>(
  text: string,
  { type, schema, recipient, sender }: Expectation<Schema>,
): v.InferOutput<Schema> {
  const end = text.lastIndexOf(SIGNATURE_FIELD);
  if (end < 0 || !text.endsWith('"}')) throw new BadMessage('it is not signed');
  const signed = text.slice(0, end);
  // Only the signed bytes are read, so nothing can be added behind them.
  const data = parseJson(`${signed}}`);
  const head = conform(v.object({ v: v.number(), type: v.string(), from: v.string(), to: envelope.to }), data);
  if (head.v !== PROTOCOL_VERSION) throw new VersionMismatch(head.v);
  if (head.type !== type) throw new BadMessage(`it is not a ${type} message`);
  if (head.to !== recipient) throw new BadMessage('it is meant for another key');
  const body = conform(schema, data);
  const key = sender(body);
  const signature = text.slice(end + SIGNATURE_FIELD.length, -'"}'.length);
  if (head.from !== key.fingerprint || !key.verifies('document', signed, signature)) {
    throw new BadMessage('its signature is wrong');
  }
  return body;
}
