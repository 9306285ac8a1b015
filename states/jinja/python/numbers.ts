import { PinchError } from '../../errors.ts';
import { numberOf } from '../../values/compare.ts';
import { float, int, isFloat, type Value } from '../../values/value.ts';
import { LIMITS } from '../limits.ts';
import type { Arithmetic } from '../syntax/tree.ts';

const MAX_EXACT_EXPONENT = 400;
const PREFIX_BASES: Readonly<Record<string, number>> = { '0b': 2, '0o': 8, '0x': 16 };

/** Arithmetic on ints, floats and bools; `undefined` if an operand is something else. */
export function calculate(operator: Arithmetic, left: Value, right: Value): Value | undefined {
  const [a, b] = [numberOf(left), numberOf(right)];
  if (a === undefined || b === undefined) return undefined;
  const divides = operator === '/' || operator === '//' || operator === '%';
  if ((divides && b === 0) || (operator === '**' && a === 0 && b < 0)) throw new PinchError('division by zero');
  if (operator === '/' && (typeof a === 'bigint' || typeof b === 'bigint') && !isFloat(left) && !isFloat(right)) {
    return float(nearestFloat(BigInt(a), BigInt(b)));
  }
  if (isFloat(left) || isFloat(right) || operator === '/' || (operator === '**' && b < 0)) {
    return float(calculateFloats(operator, Number(a), Number(b)));
  }
  if (typeof a === 'number' && typeof b === 'number' && operator !== '**' && operator !== '//') {
    const result = calculateFloats(operator, a, b);
    if (Number.isSafeInteger(result)) return result + 0;
  }
  return int(calculateInts(operator, BigInt(a), BigInt(b)));
}

function calculateFloats(operator: Arithmetic, a: number, b: number): number {
  if (operator === '+') return a + b;
  if (operator === '-') return a - b;
  if (operator === '*') return a * b;
  if (operator === '/') return a / b;
  if (operator === '**') return power(a, b);
  const rest = a % b;
  const wraps = rest !== 0 && rest < 0 !== b < 0;
  if (operator === '%') return wraps ? rest + b : rest || Math.sign(b) * 0;
  return Math.round((a - rest) / b - Number(wraps)) || (a / b) * 0;
}

/** JavaScript's `**` is often off in the last digit, so whole exponents are worked out exactly. */
function power(base: number, exponent: number): number {
  const rough = base ** exponent;
  if (!Number.isFinite(base + exponent) || rough === 0) return rough;
  if (!Number.isFinite(rough)) throw new PinchError('this power is too large or not a real number');
  if (!Number.isInteger(exponent) || Math.abs(exponent) > MAX_EXACT_EXPONENT) return rough;
  const [top, bottom] = asFraction(Math.abs(base));
  const [over, under] = exponent < 0 ? [bottom, top] : [top, bottom];
  const times = BigInt(Math.abs(exponent));
  return Math.sign(rough) * nearestFloat(over ** times, under ** times);
}

function nearestFloat(numerator: bigint, denominator: bigint): number {
  return Number(`${(numerator * 10n ** 400n) / denominator}e-400`);
}

/** The exact numerator and denominator of a finite number. */
function asFraction(value: number | bigint): [bigint, bigint] {
  let [whole, denominator] = [value, 1n];
  for (; typeof whole === 'number' && !Number.isInteger(whole); whole *= 2) denominator *= 2n;
  return [BigInt(whole), denominator];
}

function calculateInts(operator: Exclude<Arithmetic, '/'>, a: bigint, b: bigint): bigint {
  if (operator === '+') return a + b;
  if (operator === '-') return a - b;
  if (operator === '*' || operator === '**') {
    const bits = operator === '*' ? bitLength(a) + bitLength(b) : (bitLength(a) - 1) * Number(b);
    if (bits > LIMITS.intBits) throw new PinchError(`an int would have more than ${LIMITS.intBits} bits`);
    return operator === '*' ? a * b : a ** b;
  }
  const rest = ((a % b) + b) % b;
  return operator === '%' ? rest : (a - rest) / b;
}

export function bitLength(value: bigint): number {
  return value === 0n ? 0 : (value < 0n ? -value : value).toString(2).length;
}

/** Python's `int()` of a float. */
export function truncate(value: number): number | bigint {
  if (!Number.isFinite(value)) throw new PinchError('inf and nan cannot become an int');
  return int(BigInt(Math.trunc(value)));
}

/** Python's `int(text, base)`; `undefined` where that fails. */
export function parseInteger(text: string, base = 10): number | bigint | undefined {
  const [, sign, body = ''] = /^([-+]?)([\da-z](?:_?[\da-z]){0,4299})$/.exec(text.trim().toLowerCase()) ?? [];
  const prefixBase = PREFIX_BASES[body.slice(0, 2)];
  const hasPrefix = prefixBase !== undefined && (base === 0 || base === prefixBase);
  const radix = hasPrefix ? prefixBase : base || 10;
  const digits = Array.from(body.slice(hasPrefix ? 2 : 0).replaceAll('_', ''), (digit) =>
    Number.parseInt(digit, radix),
  );
  if (digits.length === 0 || digits.some(Number.isNaN)) return undefined;
  const magnitude = digits.reduce((total, digit) => total * BigInt(radix) + BigInt(digit), 0n);
  return int(sign === '-' ? -magnitude : magnitude);
}

/** Python's `float()` of a number or a string; `undefined` where that fails. */
export function parseReal(value: Value): number | undefined {
  if (typeof value !== 'string') return numberOf(value) === undefined ? undefined : Number(numberOf(value));
  const text = value.trim().replace(/(?<=\d)_(?=\d)/g, '');
  if (/^[-+]?nan$/i.test(text)) return Number.NaN;
  if (/^[-+]?inf(?:inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  return /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i.test(text) ? Number(text) : undefined;
}

/** `|value| * 10 ** places`, rounded from the exact binary value, with a tie going to the even side. */
export function scaleAndRound(value: number | bigint, places: number): bigint {
  const [top, bottom] = asFraction(value < 0 ? -value : value);
  const numerator = top * 10n ** BigInt(Math.max(places, 0));
  const denominator = bottom * 10n ** BigInt(Math.max(-places, 0));
  const quotient = numerator / denominator;
  const excess = 2n * (numerator % denominator) - denominator;
  return excess > 0n || (excess === 0n && quotient % 2n === 1n) ? quotient + 1n : quotient;
}
