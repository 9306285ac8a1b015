// Argument forms that the software states share.
import { PinchError } from '../../errors.ts';
import { type Kind, optional, type Param, text } from '../../params.ts';
import { str } from '../../values/print.ts';
import { type Dict, isDict, type Key, truthy, type Value } from '../../values/value.ts';
import { commaList as commaListOf } from '../system/kinds.ts';

/** A mapping, or Salt's list of one-key mappings. A bare item has the value `None`. */
export const pairs: Kind<Dict> = {
  name: 'a mapping, or a list of names and mappings',
  read(value) {
    const items = Array.isArray(value) ? value : [value];
    if (items.some(Array.isArray)) return undefined;
    return new Map(items.flatMap((item): [Key, Value][] => (isDict(item) ? [...item] : [[str(item), null]])));
  },
};

export const variables: Kind<Record<string, string>> = {
  name: 'a mapping, or a list of mappings',
  read(value) {
    const entries = [value].flat().every(isDict) ? pairs.read(value) : undefined;
    return (
      entries && Object.fromEntries(Array.from(entries, ([key, item]) => [str(key), item === null ? '' : str(item)]))
    );
  },
};

export const commaList: Kind<string[]> = commaListOf(text);

/** One of Salt's arguments that Pinch lacks. Using it fails, since ignoring it would do something else than was asked. */
export function refused(name: string, advice: string): Param<false | undefined> {
  const read = (value: Value): false => {
    if (truthy(value)) throw new PinchError(`'${name}' is not supported: ${advice}`);
    return false;
  };
  return optional({ name: 'not supported', read }, `Not supported: ${advice}.`);
}
