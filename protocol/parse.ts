import * as v from 'valibot';
import { BadMessage } from './errors.ts';
import { describeSize, LIMITS } from './limits.ts';

/** More than any message puts around the data that it carries. */
const ENVELOPE_LEVELS = 10;

export function parseJson(text: string): unknown {
  let data: unknown;
  try {
    data = JSON.parse(text);
  } catch {
    throw new BadMessage('it is not JSON');
  }
  if (text.length > LIMITS.nesting && nestsDeeper(data, LIMITS.nesting)) {
    throw new BadMessage(`it nests deeper than ${LIMITS.nesting} levels`);
  }
  return data;
}

/** Checks data against its schema. The complaint names the field, never the value. */
export function conform<Schema extends v.GenericSchema>(schema: Schema, data: unknown): v.InferOutput<Schema> {
  const result = v.safeParse(schema, data, { abortEarly: true });
  if (result.success) return result.output;
  const field = v.getDotPath(result.issues[0]);
  throw new BadMessage(field === null ? 'it has the wrong shape' : `its field '${field}' is missing or malformed`);
}

/** For a sender, since a receiver can only drop what is past its limits. Completes "it is …". */
export function excessOf(data: unknown, maxBytes: number): string | undefined {
  const levels = LIMITS.nesting - ENVELOPE_LEVELS;
  if (nestsDeeper(data, levels)) return `nested deeper than ${levels} levels`;
  return Buffer.byteLength(JSON.stringify(data)) > maxBytes ? `larger than ${describeSize(maxBytes)}` : undefined;
}

function nestsDeeper(data: unknown, levels: number): boolean {
  if (typeof data !== 'object' || data === null) return false;
  return (
    levels === 0 || (Array.isArray(data) ? data : Object.values(data)).some((item) => nestsDeeper(item, levels - 1))
  );
}
