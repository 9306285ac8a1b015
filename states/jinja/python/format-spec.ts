// Python's format specification, which `%` and `str.format` share.
import { PinchError } from '../../errors.ts';
import { numberOf } from '../../values/compare.ts';
import { printFloat } from '../../values/print.ts';
import { isFloat, typeName, type Value } from '../../values/value.ts';
import { checkTextSize } from '../limits.ts';
import { codePoints, defined, toText } from './convert.ts';
import { scaleAndRound } from './numbers.ts';

export interface Spec {
  readonly fill: string;
  /** One of `<>^=`, or empty for the type's own. */
  readonly align: string;
  readonly sign: string;
  readonly alternate: boolean;
  readonly width: number;
  readonly grouping: string;
  readonly precision?: number;
  readonly type: string;
}

const SPEC = /^(?:(.)?([<>=^]))?([-+ ])?(#)?(0)?(\d+)?([,_])?(?:\.(\d+))?([a-zA-Z%])?$/su;
const RADIXES: Readonly<Record<string, number>> = { '': 10, d: 10, n: 10, b: 2, o: 8, x: 16, X: 16 };
const MAX_PRECISION = 2000;

/** Python's `format(value, text)`. */
export function formatValue(value: Value, text: string): string {
  if (text === '') return toText(value);
  const [match, fill, align, sign = '', alternate, zero, width = 0, grouping = '', precision, type = ''] =
    SPEC.exec(text) ?? [];
  const number = numberOf(value);
  const spec: Spec = {
    fill: fill ?? (zero ? '0' : ' '),
    align: align ?? (zero && number !== undefined ? '=' : ''),
    sign,
    alternate: alternate !== undefined,
    width: Number(width),
    grouping,
    precision: precision === undefined ? undefined : Number(precision),
    type,
  };
  if (match && typeof value === 'string' && /^s?$/.test(type + sign + grouping) && !alternate && align !== '=') {
    return formatText(value, spec);
  }
  if (match && number !== undefined) {
    if (!isFloat(value) && precision === undefined && type in RADIXES) return formatInt(BigInt(number), spec);
    if (!isFloat(value) && type === 'c') return pad('', character(Number(number)), spec, '>');
    if (/^[eEfFgG%]$/.test(type) || (isFloat(value) && /^n?$/.test(type))) return formatFloat(Number(number), spec);
  }
  throw new PinchError(`'${text}' is not a format for ${typeName(defined(value))}`);
}

export function character(code: number): string {
  if (code < 0 || code > 0x10ffff) throw new PinchError(`there is no character with the number ${code}`);
  return String.fromCodePoint(code);
}

export function formatText(text: string, spec: Spec): string {
  return pad('', spec.precision === undefined ? text : Array.from(text).slice(0, spec.precision).join(''), spec, '<');
}

/** Here the precision is the least number of digits, which only `%` allows. */
export function formatInt(value: bigint, spec: Spec): string {
  const radix = RADIXES[spec.type] ?? 10;
  checkTextSize(spec.precision ?? 0);
  const digits = (value < 0n ? -value : value).toString(radix).padStart(spec.precision ?? 0, '0');
  const prefix = signOf(value < 0n, spec) + (spec.alternate && radix !== 10 ? `0${spec.type}` : '');
  return padNumber(prefix, spec.type === 'X' ? digits.toUpperCase() : digits, '', spec, radix === 10 ? 3 : 4);
}

export function formatFloat(value: number, spec: Spec): string {
  if ((spec.precision ?? 0) > MAX_PRECISION) throw new PinchError(`a precision can be at most ${MAX_PRECISION}`);
  const magnitude = Math.abs(spec.type === '%' ? value * 100 : value);
  const digits = Number.isFinite(magnitude) ? floatDigits(magnitude, spec) : printFloat(magnitude);
  const text = (/[EFG]/.test(spec.type) ? digits.toUpperCase() : digits) + (spec.type === '%' ? '%' : '');
  const wholeLength = text.search(/\D|$/);
  const sign = signOf(value < 0 || Object.is(value, -0), spec);
  return padNumber(sign, text.slice(0, wholeLength), text.slice(wholeLength), spec, 3);
}

export function fixed(magnitude: number, places: number): string {
  return withPoint(String(scaleAndRound(magnitude, places)), places);
}

function floatDigits(magnitude: number, { type, precision, alternate }: Spec): string {
  const kind = type.toLowerCase();
  const keepPoint = (text: string): string => (alternate && !text.includes('.') ? text.replace(/e|$/, '.$&') : text);
  if (kind === '' && precision === undefined) return printFloat(magnitude);
  if (kind === 'f' || kind === '%') return keepPoint(fixed(magnitude, precision ?? 6));
  if (kind === 'e') return keepPoint(scientific(magnitude, precision ?? 6).text);
  const significant = Math.max(precision ?? 6, 1);
  const { text, exponent } = scientific(magnitude, significant - 1);
  const isPlain = exponent >= -4 && exponent < significant - Number(kind === '');
  const full = isPlain ? fixed(magnitude, significant - 1 - exponent) : text;
  if (alternate) return keepPoint(full);
  const short = full.includes('.') ? full.replace(/\.?0*(?=e|$)/, '') : full;
  return kind === '' && /^\d+$/.test(short) ? `${short}.0` : short;
}

function scientific(magnitude: number, places: number): { text: string; exponent: number } {
  let exponent = Number(magnitude.toExponential(30).split('e')[1]);
  if (String(scaleAndRound(magnitude, places - exponent)).length > places + 1) exponent += 1;
  const mantissa = withPoint(String(scaleAndRound(magnitude, places - exponent)), places);
  return { text: `${mantissa}e${exponent < 0 ? '-' : '+'}${String(Math.abs(exponent)).padStart(2, '0')}`, exponent };
}

function withPoint(digits: string, places: number): string {
  const padded = digits.padStart(places + 1, '0');
  return places === 0 ? padded : `${padded.slice(0, -places)}.${padded.slice(-places)}`;
}

function signOf(isNegative: boolean, { sign }: Spec): string {
  return isNegative ? '-' : sign === '-' ? '' : sign;
}

function padNumber(prefix: string, whole: string, rest: string, spec: Spec, groupSize: number): string {
  if (spec.grouping === '' || whole === '') return pad(prefix, whole + rest, spec, '>');
  checkTextSize(spec.width);
  // Leading zeros are grouped too.
  const room = spec.fill === '0' && spec.align === '=' ? spec.width - prefix.length - rest.length : 0;
  const digits = whole.padStart(room - Math.floor((room - 1) / (groupSize + 1)), '0');
  const groups: string[] = [];
  for (let end = digits.length; end > 0; end -= groupSize) groups.push(digits.slice(Math.max(0, end - groupSize), end));
  return pad(prefix, groups.reverse().join(spec.grouping) + rest, spec, '>');
}

function pad(prefix: string, body: string, { fill, align, width }: Spec, defaultAlign: string): string {
  checkTextSize(width);
  const missing = Math.max(0, width - prefix.length - codePoints(body).length);
  const side = align || defaultAlign;
  if (side === '=') return prefix + fill.repeat(missing) + body;
  const before = side === '>' ? missing : side === '^' ? Math.floor(missing / 2) : 0;
  return fill.repeat(before) + prefix + body + fill.repeat(missing - before);
}
