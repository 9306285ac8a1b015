// From the plain JSON of an MQTT tool, with the field names of Salt's API, to a request.
import * as v from 'valibot';
import type { ApiRequest } from '../../../protocol/api.ts';
import { conform } from '../../../protocol/parse.ts';
import { MqttRequest, Transaction } from '../../../protocol/public.ts';
import { PinchError } from '../../../states/errors.ts';
import { parseArguments } from '../../../states/formats/arguments.ts';
import { loadJson } from '../../../states/formats/json.ts';
import { didYouMean } from '../../../states/suggest.ts';
import { pack } from '../../../states/values/pack.ts';
import { type Dict, isDict, type Value } from '../../../states/values/value.ts';
import { masterFunctions } from '../functions/index.ts';

/** It is looked for first, so that even a complaint about the rest can carry it. */
export function transactionOf(data: unknown): MqttRequest['transaction'] {
  return v.is(v.object({ transaction: Transaction }), data) ? data.transaction : undefined;
}

/** `data` is `text`, parsed. */
export function readRequest(fun: string, data: unknown, text: string): ApiRequest {
  // Read once more, since arguments keep their order of keys, `1.0` and large integers.
  const exact = loadJson(text, 'the request');
  if (!isDict(exact)) throw new PinchError('a request is a JSON object, such as {"tgt":"*"}');
  const fields = Object.keys(MqttRequest.entries);
  const unknown = [...exact.keys()].map(String).find((name) => !fields.includes(name));
  if (unknown !== undefined) {
    throw new PinchError(`there is no field '${unknown}'${didYouMean(unknown, fields)}; named arguments go in "kwarg"`);
  }
  const { client, expr_form, transaction: _, tgt, tgt_type = expr_form, ...asked } = conform(MqttRequest, data);
  if ((asked.fun ?? fun) !== fun) throw new PinchError(`"fun" must be the function in the topic, ${fun}`);
  const { positional, keywords } = readArguments(exact);
  const onMaster = client ? !client.startsWith('local') : tgt === undefined || masterFunctions.has(fun);
  if (!onMaster && tgt === undefined) throw new PinchError(`the client '${client}' needs a "tgt"`);
  // Those of the master's functions that take a target take it first.
  if (onMaster && tgt !== undefined) positional.unshift(tgt);
  if (onMaster && tgt_type !== undefined) keywords.set('tgt_type', tgt_type);
  if (onMaster && tgt !== undefined && !masterFunctions.get(fun)?.params.tgt)
    throw new PinchError(`${fun} takes no "tgt"`);
  const call = { fun, arg: positional.map(pack), kwarg: pack(keywords) };
  return onMaster ? call : { async: client === 'local_async', ...asked, ...call, tgt, tgt_type };
}

/** As in Salt's API, text that names an argument is read as on the command line, and other text stays text. */
function readArguments(request: Dict): { positional: Value[]; keywords: Dict } {
  const positional: Value[] = [];
  const keywords: Dict = new Map();
  const add = (named: Value | undefined): void => {
    for (const [name, value] of isDict(named) ? named : []) if (name !== '__kwarg__') keywords.set(name, value);
  };
  for (const item of [request.get('arg') ?? []].flat()) {
    const named = typeof item === 'string' ? parseArguments([item]).keywords : undefined;
    if (named?.size) add(named);
    else if (isDict(item) && item.get('__kwarg__') === true) add(item);
    else positional.push(item);
  }
  add(request.get('kwarg'));
  return { positional, keywords };
}
