// Python's string operations that both methods and filters use.
import { PinchError } from '../../errors.ts';
import type { Value } from '../../values/value.ts';
import { checkTextSize } from '../limits.ts';
import { codePoints, expectText } from './convert.ts';

/** What Python counts as white space, for use inside a character class. */
export const SPACES = '\\t-\\r\\x1c- \\x85\\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000';
export const SPACE = new RegExp(`[${SPACES}]`);
const BREAKS = '\\n-\\r\\x1c-\\x1e\\x85\\u2028\\u2029';
const LINE = new RegExp(`([^${BREAKS}]*)(?:\\r\\n|[${BREAKS}]|$)`, 'g');

export function strip(text: string, characters: Value, sides: 'left' | 'right' | 'both'): string {
  const unwanted = characters === null ? undefined : new Set(expectText(characters));
  const points = codePoints(text);
  const isUnwanted = (each = ''): boolean => unwanted?.has(each) ?? SPACE.test(each);
  let [start, end] = [0, points.length];
  while (sides !== 'right' && start < end && isUnwanted(points[start])) start += 1;
  while (sides !== 'left' && start < end && isUnwanted(points[end - 1])) end -= 1;
  return typeof points === 'string' ? points.slice(start, end) : points.slice(start, end).join('');
}

export function splitLines(text: string, keepEnds = false): string[] {
  return Array.from(text.matchAll(LINE), ([whole, line = '']) => (keepEnds ? whole : line)).slice(0, -1);
}

/** A negative limit means none. */
export function split(text: string, separator: Value, limit: number): string[] {
  if (separator === null) {
    const words = Array.from(text.matchAll(new RegExp(`[^${SPACES}]+`, 'g')));
    const rest = limit < 0 ? undefined : words[limit];
    return rest ? [...words.slice(0, limit).map(String), text.slice(rest.index)] : words.map(String);
  }
  const mark = expectText(separator);
  if (mark === '') throw new PinchError('the separator cannot be empty');
  const parts = text.split(mark);
  return limit < 0 || parts.length <= limit ? parts : [...parts.slice(0, limit), parts.slice(limit).join(mark)];
}

export function reverseText(text: string): string {
  return Array.from(text).reverse().join('');
}

export function join(parts: readonly string[], separator: string): string {
  checkTextSize(parts.reduce((size, part) => size + part.length + separator.length, 0));
  return parts.join(separator);
}

export function replace(text: string, old: string, replacement: string, limit: number): string {
  if (old !== '') return join(split(text, old, limit), replacement);
  const parts = ['', ...text, ''];
  return limit < 0
    ? join(parts, replacement)
    : join(parts.slice(0, limit + 1), replacement) + parts.slice(limit + 1).join('');
}

export function capitalize(text: string): string {
  const [first = ''] = text;
  const [initial = '', ...expansion] = first.toUpperCase();
  return initial + (expansion.join('') + text.slice(first.length)).toLowerCase();
}

export function justify(text: string, width: number, fill: string, side: 'left' | 'right' | 'center'): string {
  if (codePoints(fill).length !== 1) throw new PinchError('the filling must be one character');
  checkTextSize(width);
  const missing = Math.max(0, width - codePoints(text).length);
  const before = side === 'left' ? 0 : side === 'right' ? missing : (missing >> 1) + (missing & width & 1);
  return fill.repeat(before) + text + fill.repeat(missing - before);
}

/** A pattern of Unicode classes, built on first use because each costs start-up time. */
export function unicodePattern(source: string, flags = ''): () => RegExp {
  let pattern: RegExp | undefined;
  return () => {
    pattern ??= new RegExp(source, `u${flags}`);
    return pattern;
  };
}

export function isLower(text: string): boolean {
  return text === text.toLowerCase() && text !== text.toUpperCase();
}

export function isUpper(text: string): boolean {
  return text === text.toUpperCase() && text !== text.toLowerCase();
}
