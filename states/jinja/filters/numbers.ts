import { numberOf } from '../../values/compare.ts';
import { float, int, isFloat, type Value } from '../../values/value.ts';
import { ArgumentError, type Builtins, plain, takes } from '../python/builtin.ts';
import { defined, expectInt, expectNumber, expectText, isTrue, toText, wrongType } from '../python/convert.ts';
import { fixed } from '../python/format-spec.ts';
import { parseInteger, parseReal, scaleAndRound, truncate } from '../python/numbers.ts';
import { operate } from '../python/operators.ts';

const PREFIXES = 'kmgtpezy';
/** No float has digits further from the point than this. */
const MAX_PLACES = 1100;

function toInt(value: Value, base: number): Value | undefined {
  const exact =
    typeof value === 'string' ? parseInteger(value, base) : isFloat(value) ? undefined : numberOf(defined(value));
  if (exact !== undefined) return exact;
  const real = parseReal(value);
  return real === undefined || Number.isNaN(real) ? undefined : truncate(real);
}

function round(value: Value, places: number): Value {
  const number = numberOf(value) ?? wrongType('a number', value);
  if (Math.abs(places) > MAX_PLACES) throw new ArgumentError(`the precision can be at most ${MAX_PLACES}`);
  if (!isFloat(value)) {
    return places >= 0 ? number : int(scaleAndRound(number, places) * 10n ** BigInt(-places) * (number < 0 ? -1n : 1n));
  }
  if (!Number.isFinite(number)) return value;
  return float(Math.sign(Number(number)) * Number(`${scaleAndRound(number, places)}e${-places}`));
}

function fileSize(bytes: number, isBinary: boolean): string {
  const base = isBinary ? 1024 : 1000;
  if (bytes === 1) return '1 Byte';
  if (bytes < base || !Number.isFinite(bytes)) return `${truncate(bytes)} Bytes`;
  let power = 1;
  while (power < PREFIXES.length && bytes >= base ** (power + 1)) power += 1;
  const letter = PREFIXES.charAt(power - 1).toUpperCase();
  return `${fixed((base * bytes) / base ** (power + 1), 1)} ${isBinary ? `${letter}i` : letter.replace('K', 'k')}B`;
}

/** Anything that is not a size counts as 0, as in Salt. */
function humanToBytes(size: string, defaultUnit: string, isMetric: boolean): Value {
  const [, digits = '', written] = /^([\d.]*)\s*(.*)$/s.exec(size.trim()) ?? [];
  const unit = (written || defaultUnit).toLowerCase();
  const amount = parseInteger(digits) ?? parseReal(digits);
  if (amount === undefined || !/^(?:b|[kmgtpezy](?:i?b)?)$/.test(unit)) return 0;
  const factor = (isMetric && unit.length === 2 ? 1000n : 1024n) ** BigInt(PREFIXES.indexOf(unit.charAt(0)) + 1);
  return toInt(operate('*', amount, int(factor)), 10) ?? 0;
}

/** An int or a float if the text is one, and otherwise the text. */
export function toNumber(value: Value): Value {
  if (typeof value !== 'string') return toInt(value, 10) ?? wrongType('a string or a number', value);
  const real = parseReal(value);
  return parseInteger(value) ?? (real === undefined ? value : float(real));
}

export const NUMBER_FILTERS: Builtins = {
  int: takes('default base', (value, fallback = 0, base = 10) => toInt(value, expectInt(base)) ?? fallback),
  float: takes('default', (value, fallback = float(0)) => {
    const real = parseReal(defined(value));
    return real === undefined ? fallback : float(real);
  }),
  abs: plain((value) =>
    isFloat(value) ? float(Math.abs(expectNumber(value))) : operate('*', value, expectNumber(value) < 0 ? -1 : 1),
  ),
  round: takes('precision method', (value, places = 0, method = 'common') => {
    if (method === 'common')
      return places === null ? (toInt(round(value, 0), 10) ?? null) : round(value, expectInt(places));
    if (method !== 'ceil' && method !== 'floor')
      throw new ArgumentError("'method' must be 'common', 'ceil' or 'floor'");
    const scale = operate('**', 10, places);
    return operate('/', truncate(Math[method](expectNumber(operate('*', value, scale)))), scale);
  }),
  filesizeformat: takes('binary', (value, isBinary = false) =>
    fileSize(parseReal(value) ?? wrongType('a number', value), isTrue(isBinary)),
  ),
  to_num: plain(toNumber),
  str_to_num: plain(toNumber),
  is_hex: plain((value) => typeof value === 'string' && parseInteger(value, 16) !== undefined),
  human_to_bytes: takes('default_unit handle_metric', (size, unit = 'B', isMetric = false) =>
    humanToBytes(toText(size), expectText(unit), isTrue(isMetric)),
  ),
};
