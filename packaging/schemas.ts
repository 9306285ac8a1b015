// Writes docs/schemas.
import { writeFileSync } from 'node:fs';
import { toJsonSchema } from '@valibot/to-json-schema';
import { TOPIC_SCHEMAS } from '../protocol/public.ts';

for (const [name, schema] of Object.entries(TOPIC_SCHEMAS)) {
  writeFileSync(`docs/schemas/${name}.json`, `${JSON.stringify(toJsonSchema(schema), null, 2)}\n`);
}
