// Asking an information system about a device: the URL, and what counts as an answer.
import { PinchError } from '../errors.ts';
import { type Dict, isDict, typeName, type Value } from '../values/value.ts';
import { loadJson } from './json.ts';
import { loadYaml } from './yaml.ts';

export const MAX_ANSWER_BYTES = 2 ** 20;

/** Fills in `{id}` and `{serial}`. */
export function deviceUrl(template: string, id: string, serial: string | undefined): string {
  return template.replace(/\{(id|serial)\}/g, (_, name) => {
    const value = name === 'id' ? id : serial;
    if (value === undefined) throw new PinchError('this device has no serial number');
    if (/^\.+$/.test(value)) throw new PinchError(`'${value}' cannot stand in a URL`);
    return encodeURIComponent(value);
  });
}

export function readAnswer(status: number, contentType: string | undefined, body: Uint8Array): Value {
  if (status !== 200) throw new PinchError(`the service answered with status ${status}`);
  const text = new TextDecoder().decode(body);
  // A captive portal's page can happen to be valid YAML.
  if (/^\s*</.test(text)) throw new PinchError('the answer is a web page, not YAML or JSON');
  const load = contentType?.includes('json') ? loadJson : loadYaml;
  const answer = text.trim() === '' ? null : load(text, 'the answer');
  if (answer === null || (isDict(answer) && answer.size === 0)) throw new PinchError('the answer is empty');
  return answer;
}

export function answerAsGrains(answer: Value): Dict {
  if (!isDict(answer)) throw new PinchError(`the answer is a ${typeName(answer)}, not a mapping`);
  return answer;
}
