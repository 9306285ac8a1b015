// Matches `key:subkey:pattern` against grains or pillar.
import { PinchError } from '../errors.ts';
import { globMatch } from '../text/glob.ts';
import { checkRegex, regexMatch } from '../text/regex.ts';
import { str } from '../values/print.ts';
import { traverse } from '../values/traverse.ts';
import { type Dict, isDict, type Value } from '../values/value.ts';

const MAX_PARTS = 64;

export type Comparison = 'glob' | 'regex' | 'exact';

/** Keys are compared exactly, and values without regard to case. */
export function compileDataMatch(
  expression: string,
  delimiter: string,
  comparison: Comparison,
): (data: Dict) => boolean {
  if (delimiter === '' || !expression.includes(delimiter)) {
    throw new PinchError(`the target '${expression}' must have the form key${delimiter}value`);
  }
  const parts = expression.split(delimiter);
  if (parts.length > MAX_PARTS) throw new PinchError(`a target may have at most ${MAX_PARTS} parts`);
  const patterns = parts.slice(1).map((_, index) => parts.slice(index + 1).join(delimiter));
  if (comparison === 'regex' && parts.at(-1) !== '*' && !patterns.some(isValidRegex)) checkRegex(patterns[0] ?? '');

  const matchesValue = (value: Value, pattern: string): boolean => {
    const text = str(value).toLowerCase();
    // Lowering the pattern, as Salt does, would turn `\D` into `\d`.
    if (comparison === 'regex') return isValidRegex(pattern) && regexMatch(pattern, text, 'i') !== null;
    return comparison === 'exact' ? text === pattern.toLowerCase() : globMatch(pattern.toLowerCase(), text);
  };

  // Many splits lead to the same question. One that comes up again has failed, or the search would be over.
  let asked = new Map<Dict, Set<string>>();

  const matchesMapping = (mapping: Dict, written: string): boolean => {
    const earlier = asked.get(mapping) ?? new Set();
    if (earlier.has(written)) return false;
    asked.set(mapping, earlier.add(written));
    const anyKey = written.startsWith('*:');
    const pattern = anyKey ? written.slice(2) : written;
    if (pattern === '*' || mapping.has(pattern) || matchesPath(mapping, pattern, ':')) return true;
    if (!anyKey) return false;
    return [...mapping.values()].some((value) =>
      isDict(value)
        ? matchesMapping(value, pattern)
        : (Array.isArray(value) ? value : [value]).some((item) => matchesValue(item, pattern)),
    );
  };

  const matchesFound = (found: Value | undefined, pattern: string): boolean => {
    if (found === undefined) return false;
    if (isDict(found)) return found.size > 0 && matchesMapping(found, pattern);
    if (!Array.isArray(found)) return matchesValue(found, pattern);
    return found.some((item) => (isDict(item) && matchesMapping(item, pattern)) || matchesValue(item, pattern));
  };

  /** The value may hold the delimiter too, so every split is tried. */
  const matchesPath = (data: Dict, path: string, separator: string): boolean => {
    const keys = path.split(separator);
    for (let cut = keys.length - 1; cut > 0; cut -= 1) {
      const isWildcard = cut === 1 && keys[0] === '*';
      const found = isWildcard ? data : traverse(data, keys.slice(0, cut));
      if (matchesFound(found, isWildcard ? path : keys.slice(cut).join(separator))) return true;
    }
    return false;
  };

  return (data) => {
    asked = new Map();
    return matchesPath(data, expression, delimiter);
  };
}

function isValidRegex(pattern: string): boolean {
  try {
    checkRegex(pattern, 'i');
    return true;
  } catch (error) {
    if (error instanceof PinchError) return false;
    throw error;
  }
}
