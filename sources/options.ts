import { PinchError } from '../states/errors.ts';
import { type ArgsOf, bind, type Params } from '../states/params.ts';
import { didYouMean } from '../states/suggest.ts';
import { type Dict, isDict, type Value } from '../states/values/value.ts';

/** Reads the options of one source, given as a mapping or as Salt's list of one-key mappings. */
export function readOptions<P extends Params>(params: P, given: Value, where: string): ArgsOf<P> {
  try {
    const { args, rest } = bind(params, [], joinMappings(given));
    for (const key of rest.keywords.keys()) {
      throw new PinchError(`the option '${key}' is not supported${didYouMean(String(key), Object.keys(params))}`);
    }
    return args;
  } catch (error) {
    throw error instanceof PinchError ? new PinchError(`${where}: ${error.reason}`) : error;
  }
}

export function joinMappings(given: Value): Dict {
  const parts = Array.isArray(given) ? given : given === null ? [] : [given];
  if (!parts.every(isDict)) throw new PinchError("options are written as 'name: value'");
  return new Map(parts.flatMap((part) => [...part]));
}
