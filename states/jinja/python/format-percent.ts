import { PinchError } from '../../errors.ts';
import { numberOf } from '../../values/compare.ts';
import { repr } from '../../values/print.ts';
import { isDict, isFloat, Tuple, type Value } from '../../values/value.ts';
import { checkTextSize, walkWithinLimits } from '../limits.ts';
import { expectDict, expectInt, expectNumber, toText, wrongType } from './convert.ts';
import { character, formatFloat, formatInt, formatText, type Spec } from './format-spec.ts';
import { truncate } from './numbers.ts';
import { Undefined } from './objects.ts';

const FIELD = /%(?:\(([^)]*)\))?([-+ #0]*)(\*|\d+)?(?:\.(\*|\d*))?[hlL]?(.?)/gs;

/** Python's `template % values`. */
export function formatPercent(template: string, values: Value): string {
  const queue = values instanceof Tuple ? [...values].reverse() : [values];
  const next = (): Value => {
    const value = queue.pop();
    if (value === undefined) throw new PinchError('the format string needs more values than it is given');
    return value;
  };
  const amount = (text: string): number => (text === '*' ? expectInt(next()) : Number(text));
  let size = 0;
  const result = template.replace(
    FIELD,
    (whole, key?: string, flags = '', width = '', precision?: string, type = '') => {
      if (whole === '%%') return '%';
      if (key !== undefined) queue.splice(0, queue.length, namedValue(values, key));
      const signedWidth = amount(width);
      const toLeft = flags.includes('-') || signedWidth < 0;
      const withZeros = flags.includes('0') && !toLeft && !'srac'.includes(type);
      const spec: Spec = {
        fill: withZeros ? '0' : ' ',
        align: toLeft ? '<' : withZeros ? '=' : '>',
        sign: flags.includes('+') ? '+' : flags.includes(' ') ? ' ' : '',
        alternate: flags.includes('#'),
        width: Math.abs(signedWidth),
        grouping: '',
        precision: precision === undefined ? undefined : Math.max(0, amount(precision)),
        type,
      };
      const text = formatField(next(), spec);
      size += text.length;
      checkTextSize(size);
      return text;
    },
  );
  // Python lets anything that has keys or indexes go unused, but for a tuple or a string.
  const mayGoUnused =
    isDict(values) || values instanceof Undefined || (Array.isArray(values) && !(values instanceof Tuple));
  if (queue.length > 0 && !mayGoUnused) throw new PinchError('the format string is given more values than it uses');
  return result;
}

/** The conversions `s`, `r` and `a`. */
export function convertToText(value: Value, conversion: string): string {
  if (conversion === 's') return toText(value);
  walkWithinLimits(value);
  if (conversion === 'r') return repr(value);
  return repr(value).replace(/[^ -~]/gu, (each) => {
    const hex = (each.codePointAt(0) ?? 0).toString(16);
    return hex.length <= 2
      ? `\\x${hex}`
      : hex.length <= 4
        ? `\\u${hex.padStart(4, '0')}`
        : `\\U${hex.padStart(8, '0')}`;
  });
}

function namedValue(values: Value, key: string): Value {
  const value = expectDict(values).get(key);
  if (value === undefined) throw new PinchError(`the format string needs a value for '${key}'`);
  return value;
}

function formatField(value: Value, spec: Spec): string {
  const { type } = spec;
  if (/[sra]/.test(type)) return formatText(convertToText(value, type), spec);
  if (/[eEfFgG]/.test(type)) return formatFloat(expectNumber(value), spec);
  if (type === 'c') {
    const text = typeof value === 'string' && [...value].length === 1 ? value : character(expectInt(value));
    return formatText(text, { ...spec, precision: undefined });
  }
  if (!/[diuoxX]/.test(type)) throw new PinchError(`'%${type}' is not a format; write '%%' for a percent sign`);
  const number = numberOf(value) ?? wrongType(`a number for '%${type}'`, value);
  if (isFloat(value) && /[oxX]/.test(type)) wrongType(`an int for '%${type}'`, value);
  return formatInt(BigInt(isFloat(value) ? truncate(Number(number)) : number), spec);
}
