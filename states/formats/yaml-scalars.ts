// What an unquoted word means in YAML 1.1, as PyYAML and Salt read it.
import { float, int, type Value } from '../values/value.ts';

const INTEGER = /^[-+]?(?:0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(?::[0-5]?\d)*)$/;
const FLOAT =
  /^(?:(?:[-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)(?:[eE][-+]\d+)?|[-+]?\d[\d_]*(?::[0-5]?\d)+\.[\d_]*|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;
const TIMESTAMP =
  /^\d{4}-(?:\d\d-\d\d|\d\d?-\d\d?(?:[Tt]|[ \t]+)\d\d?:\d\d:\d\d(?:\.\d*)?(?:[ \t]*(?:Z|[-+]\d\d?(?::\d\d)?))?)$/;

/** Python refuses longer integers too: converting them takes quadratic time. */
export const MAX_DIGITS = 4300;

const WORDS = new Map<string, boolean | null>([
  ['', null],
  ['~', null],
]);
for (const [word, value] of Object.entries({
  null: null,
  yes: true,
  true: true,
  on: true,
  no: false,
  false: false,
  off: false,
})) {
  for (const spelling of [word, word.toUpperCase(), word.charAt(0).toUpperCase() + word.slice(1)])
    WORDS.set(spelling, value);
}

/** With `octal`, `0644` is 420 as in PyYAML. Salt reads it as 644. Dates stay text. */
export function readPlainScalar(text: string, octal: boolean): Value {
  if (text.charAt(0) <= '9' && text !== '') {
    if (INTEGER.test(text)) return readInteger(text, octal) ?? text;
    return FLOAT.test(text) ? (readFloat(text) ?? text) : text;
  }
  const word = text.length <= 5 ? WORDS.get(text) : undefined;
  return word === undefined ? text : word;
}

/** Whether any YAML 1.1 reader takes the word, unquoted, as text. */
export function readsAsText(text: string): boolean {
  return !(
    WORDS.has(text) ||
    text === '<<' ||
    text === '=' ||
    [INTEGER, FLOAT, TIMESTAMP].some((form) => form.test(text))
  );
}

export function readBoolean(text: string): boolean | undefined {
  return WORDS.get(text.toLowerCase()) ?? undefined;
}

export function readInteger(text: string, octal: boolean): number | bigint | undefined {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  // Salt drops the zeros before it looks at the sign, so `-010` is octal even there.
  const written = (octal ? text : text.replace(/^0+(?=[^bx])/, '')).replaceAll('_', '') || (text && '0');
  const [, sign, digits] = /^([-+]?)(0b[01]+|0x[\da-fA-F]+|0[0-7]*|[1-9]\d*(?::\d+)*)$/.exec(written) ?? [];
  if (digits === undefined || digits.length > MAX_DIGITS) return undefined;
  const parts = digits.replace(/^0(?=\d)/, '0o').split(':');
  const size = parts.reduce((sum, part) => sum * 60n + BigInt(part), 0n);
  return int(sign === '-' ? -size : size);
}

export function readFloat(text: string): Value | undefined {
  const [, sign, digits = ''] = /^([-+]?)(.*)$/.exec(text.replaceAll('_', '').toLowerCase()) ?? [];
  if (/^\.?nan$/.test(digits)) return Number.NaN;
  let size = 0;
  if (/^\.?inf$/.test(digits)) size = Number.POSITIVE_INFINITY;
  else if (!/^[\d.][\d.:e+-]*$/.test(digits)) return undefined;
  else for (const [place, part] of digits.split(':').reverse().entries()) size += Number(part) * 60 ** place;
  return Number.isNaN(size) ? undefined : float(sign === '-' ? -size : size);
}
