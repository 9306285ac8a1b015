import { answerAsGrains, deviceUrl, MAX_ANSWER_BYTES, readAnswer } from '../../states/formats/answer.ts';
import { httpRequest } from '../../states/system/http.ts';
import type { Dict } from '../../states/values/value.ts';

/** Asks `grains_url`. Anything but a mapping with grains in it is a failure. */
export function fetchGrains(template: string, known: Dict, timeout: number): Dict {
  const url = deviceUrl(template, String(known.get('id')), known.get('serialnumber')?.toString());
  const { status, headers, body } = httpRequest({ url, timeout, maxBytes: MAX_ANSWER_BYTES });
  return answerAsGrains(readAnswer(status, headers['content-type'], body));
}
