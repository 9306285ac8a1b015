import { PinchError } from '../../states/errors.ts';
import { loadJson } from '../../states/formats/json.ts';
import { loadYaml } from '../../states/formats/yaml.ts';
import { httpRequest } from '../../states/system/http.ts';
import { str } from '../../states/values/print.ts';
import { type Dict, isDict, typeName, type Value } from '../../states/values/value.ts';

const MAX_ANSWER_BYTES = 2 ** 20;

/** Asks `grains_url`. Anything but a mapping with grains in it is a failure. */
export function fetchGrains(template: string, known: Dict, timeout: number): Dict {
  const url = template.replace(/\{(id|serial)\}/g, (_, name) => {
    const value = known.get(name === 'serial' ? 'serialnumber' : name);
    if (value === undefined) throw new PinchError('this device has no serial number');
    return encodeURIComponent(str(value));
  });
  const { status, headers, body } = httpRequest({ url, timeout, maxBytes: MAX_ANSWER_BYTES });
  if (status !== 200) throw new PinchError(`the service answered with status ${status}`);
  const text = new TextDecoder().decode(body);
  // A captive portal's page can happen to be valid YAML.
  if (/^\s*</.test(text)) throw new PinchError('the answer is a web page, not YAML or JSON');
  const load = headers['content-type']?.includes('json') ? loadJson : loadYaml;
  const answer: Value = text.trim() === '' ? null : load(text, 'the answer');
  if (answer === null || (isDict(answer) && answer.size === 0)) throw new PinchError('the answer is empty');
  if (!isDict(answer)) throw new PinchError(`the answer is a ${typeName(answer)}, not a mapping`);
  return answer;
}
