// JSON as Python reads and writes it. JSON.parse would lose key order, `1.0` and the digits of large integers.
import { PinchError } from '../errors.ts';
import { compare } from '../values/compare.ts';
import { repr } from '../values/print.ts';
import { type Dict, float, int, isDict, Opaque, typeName, type Value } from '../values/value.ts';
import { MAX_DEPTH } from './yaml.ts';
import { MAX_DIGITS } from './yaml-scalars.ts';

export interface JsonOptions {
  readonly indent?: number | string;
  readonly sortKeys?: boolean;
  /** Escapes everything beyond ASCII, unless it is false. */
  readonly ascii?: boolean;
  /** What stands between items, and between a key and its value. */
  readonly separators?: readonly [string, string];
}

const TOKEN =
  /[ \t\r\n]*("[^"\\]*"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|null|NaN|-?Infinity|[\s\S]|$)/y;

/** Its errors never quote the text, which may be pillar. */
export function loadJson(text: string, file: string): Value {
  let position = text.startsWith('\uFEFF') ? 1 : 0;

  const fail = (reason: string): never => {
    throw new PinchError(`invalid JSON: ${reason}`, { file, line: text.slice(0, position).split('\n').length });
  };
  const next = (): string => {
    TOKEN.lastIndex = position;
    const token = TOKEN.exec(text)?.[1] ?? '';
    position = TOKEN.lastIndex;
    if (token !== '"') return token;
    // A regular expression would run out of stack on millions of escapes.
    const start = position - 1;
    while (position < text.length && text[position] !== '"') position += text[position] === '\\' ? 2 : 1;
    return text.slice(start, ++position);
  };
  const readString = (token: string): string => {
    try {
      return JSON.parse(token);
    } catch {
      return fail('a string is not closed, or holds a bad escape or a control character');
    }
  };
  const readItems = (close: string, readItem: (first: string) => void): void => {
    let token = next();
    if (token === close) return;
    for (; ; token = next()) {
      readItem(token);
      const after = next();
      if (after === close) return;
      if (after !== ',') fail(`expected ',' or '${close}'`);
    }
  };
  const readValue = (token: string, depth: number): Value => {
    if (depth > MAX_DEPTH) fail(`it nests more than ${MAX_DEPTH} levels deep`);
    if (token.startsWith('"')) return readString(token);
    if (token === '[') {
      const items: Value[] = [];
      readItems(']', (first) => items.push(readValue(first, depth + 1)));
      return items;
    }
    if (token === '{') {
      const entries: Dict = new Map();
      readItems('}', (key) => {
        if (!key.startsWith('"')) fail('expected a key in double quotes');
        if (next() !== ':') fail("expected ':' after a key");
        entries.set(readString(key), readValue(next(), depth + 1));
      });
      return entries;
    }
    if (token === 'true' || token === 'false' || token === 'null') return JSON.parse(token);
    if (/^-?\d+$/.test(token)) return token.length > MAX_DIGITS ? fail('a number is too long') : int(BigInt(token));
    return token.length > 1 ? float(Number(token)) : fail('expected a value');
  };

  const value = readValue(next(), 0);
  return next() === '' ? value : fail('more text follows the value');
}

export function dumpJson(value: Value, options: JsonOptions = {}): string {
  const { indent, sortKeys = false, ascii = true } = options;
  const step = typeof indent === 'number' ? ' '.repeat(Math.max(indent, 0)) : indent;
  const [comma, colon] = options.separators ?? [step === undefined ? ', ' : ',', ': '];

  const quote = (text: string): string => {
    const quoted = JSON.stringify(text);
    return ascii
      ? quoted.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
      : quoted;
  };
  const enclose = (open: string, items: string[], close: string, depth: number): string => {
    if (step === undefined || items.length === 0) return open + items.join(comma) + close;
    const margin = `\n${step.repeat(depth)}`;
    return open + margin + step + items.join(comma + margin + step) + margin + close;
  };
  const write = (item: Value, depth: number): string => {
    if (typeof item === 'string') return quote(item);
    if (item === null || typeof item === 'boolean') return String(item);
    if (typeof item === 'number' && !Number.isFinite(item)) return String(item);
    if (item instanceof Opaque || item instanceof Uint8Array) {
      throw new PinchError(`a value of type ${typeName(item)} cannot be written as JSON`);
    }
    if (!Array.isArray(item) && !isDict(item)) return repr(item);
    if (depth > 2 * MAX_DEPTH) throw new PinchError('the value contains itself, or nests too deeply to write as JSON');
    if (Array.isArray(item))
      return enclose(
        '[',
        item.map((each) => write(each, depth + 1)),
        ']',
        depth,
      );
    const entries = [...item];
    if (sortKeys) entries.sort(([a], [b]) => compare(a, b));
    const members = entries.map(
      ([key, each]) => quote(typeof key === 'string' ? key : write(key, 0)) + colon + write(each, depth + 1),
    );
    return enclose('{', members, '}', depth);
  };
  return write(value, 0);
}
