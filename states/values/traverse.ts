import { parseArgument } from '../formats/arguments.ts';
import { isDict, isKey, type Key, keyFor, type Value } from './value.ts';

/** Follows a path such as `wifi:networks:0:ssid`, or a list of keys. Returns `undefined` where it leads nowhere. */
export function traverse(data: Value, path: string | readonly Key[], delimiter = ':'): Value | undefined {
  let current: Value | undefined = data;
  for (const key of typeof path === 'string' ? path.split(delimiter) : path) {
    if (Array.isArray(current)) current = stepIntoList(current, key);
    else if (!isDict(current)) return undefined;
    else {
      const found: Value | undefined = current.get(key);
      const typed = found === undefined && typeof key === 'string' ? typedKey(key) : key;
      current = found === undefined ? current.get(keyFor(current, typed)) : found;
    }
  }
  return current;
}

/** A key of a mapping in the list wins over a position. */
function stepIntoList(list: readonly Value[], key: Key): Value | undefined {
  const wanted = typeof key === 'string' && /^\s*[-+]?\d+\s*$/.test(key) ? Number(key) : key;
  for (const item of list) if (isDict(item) && item.has(wanted)) return item.get(wanted);
  return typeof wanted === 'number' ? list.at(wanted) : undefined;
}

/** A path is text, but `17` in it also finds the key that YAML read as a number. */
function typedKey(key: string): Key {
  const value = parseArgument(key);
  return isKey(value) ? value : key;
}
