// From the plain JSON of an MQTT tool, with the field names of Salt's API, to a request.
import * as v from 'valibot';
import type { ApiRequest } from '../../../protocol/api.ts';
import { conform } from '../../../protocol/parse.ts';
import { Delivery, MqttCall, MqttRequest, Transaction } from '../../../protocol/public.ts';
import { PinchError } from '../../../states/errors.ts';
import { parseArguments } from '../../../states/formats/arguments.ts';
import { loadJson } from '../../../states/formats/json.ts';
import { didYouMean } from '../../../states/suggest.ts';
import { pack } from '../../../states/values/pack.ts';
import { type Dict, isDict, type Value } from '../../../states/values/value.ts';
import { masterFunctions } from '../functions/index.ts';

/** It is looked for first, so that even a complaint about the rest can carry it. */
export function transactionOf(data: unknown): v.InferOutput<typeof Transaction> | undefined {
  return v.is(v.object({ transaction: Transaction }), data) ? data.transaction : undefined;
}

/** `data` is `text`, parsed. */
export function readRequest(fun: string, data: unknown, text: string): ApiRequest {
  // Read once more, since arguments keep their order of keys, `1.0` and large integers.
  const exact = loadJson(text, 'the request');
  if (!isDict(exact)) throw new PinchError('a request is a JSON object, such as {"tgt":"*"}');
  const { client, expr_form, tgt, tgt_type = expr_form, fun: named = fun } = conform(MqttCall, data);
  if (named !== fun) throw new PinchError(`"fun" must be the function in the topic, ${fun}`);
  const { positional, keywords } = readArguments(exact);
  const others = [...exact].filter(([name]) => !Object.hasOwn(MqttCall.entries, String(name)));
  const declared = masterFunctions.get(fun);
  const onMaster = client ? !client.startsWith('local') : declared !== undefined;

  if (onMaster) {
    // As with Salt's runners, the other fields are named arguments.
    for (const [name, value] of others) keywords.set(name, value);
    if (tgt_type !== undefined) keywords.set('tgt_type', tgt_type);
    const place = Object.keys(declared?.params ?? {}).indexOf('tgt');
    if (tgt !== undefined && place >= 0 && place < positional.length) positional.splice(place, 0, tgt);
    else if (tgt !== undefined) keywords.set('tgt', tgt);
    return { fun, arg: positional.map(pack), kwarg: pack(keywords) };
  }

  const fields = Object.keys(MqttRequest.entries);
  const unknown = others.map(([name]) => String(name)).find((name) => !fields.includes(name));
  if (unknown !== undefined) {
    throw new PinchError(`there is no field '${unknown}'${didYouMean(unknown, fields)}; named arguments go in "kwarg"`);
  }
  if (tgt === undefined) {
    const hint = didYouMean(fun, masterFunctions.keys());
    throw new PinchError(`the master has no function '${fun}'${hint}, and one for devices needs a "tgt"`);
  }
  const delivery = conform(Delivery, data);
  return {
    async: client === 'local_async',
    ...delivery,
    fun,
    tgt,
    tgt_type,
    arg: positional.map(pack),
    kwarg: pack(keywords),
  };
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
