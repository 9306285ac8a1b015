import * as v from 'valibot';
import { BadMessage } from './errors.ts';
import { LIMITS } from './limits.ts';

export function parseJson(text: string): unknown {
  let data: unknown;
  try {
    data = JSON.parse(text);
  } catch {
    throw new BadMessage('it is not JSON');
  }
  if (text.length > LIMITS.nesting) refuseDeepNesting(data, 0);
  return data;
}

/** Checks data against its schema. The complaint names the field, never the value. */
export function conform<Schema extends v.GenericSchema>(schema: Schema, data: unknown): v.InferOutput<Schema> {
  const result = v.safeParse(schema, data, { abortEarly: true });
  if (result.success) return result.output;
  const field = v.getDotPath(result.issues[0]);
  throw new BadMessage(field === null ? 'it has the wrong shape' : `its field '${field}' is missing or malformed`);
}

function refuseDeepNesting(data: unknown, depth: number): void {
  if (typeof data !== 'object' || data === null) return;
  if (depth >= LIMITS.nesting) throw new BadMessage(`it nests deeper than ${LIMITS.nesting} levels`);
  for (const item of Array.isArray(data) ? data : Object.values(data)) refuseDeepNesting(item, depth + 1);
}
