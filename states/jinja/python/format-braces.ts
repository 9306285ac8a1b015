import { PinchError } from '../../errors.ts';
import type { Value } from '../../values/value.ts';
import { checkTextSize } from '../limits.ts';
import type { Session } from '../session.ts';
import { getAttribute, getItem } from './access.ts';
import { convertToText } from './format-percent.ts';
import { formatValue } from './format-spec.ts';

const PIECE = /\{\{|\}\}|\{((?:[^{}]|\{[^{}]*\})*)\}|[{}]/g;
const FIELD = /^([^.[!:]*)((?:\.[^.[!:]+|\[[^\]]+\])*)(?:!([sra]))?(?::(.*))?$/s;

/** Python's `template.format(*positional, **named)`. */
export function formatBraces(
  template: string,
  positional: readonly Value[],
  named: ReadonlyMap<Value, Value>,
  session: Session,
): string {
  let [automatic, size, isNumbered] = [0, 0, false];

  function argument(name: string): Value {
    const isIndex = /^\d+$/.test(name);
    isNumbered ||= isIndex;
    if (name === '') automatic += 1;
    if (isNumbered && automatic > 0) throw new PinchError("a format string cannot mix '{}' with '{0}'");
    const value = name === '' ? positional[automatic - 1] : isIndex ? positional[Number(name)] : named.get(name);
    if (value === undefined) throw new PinchError(`the format string has no value for '{${name}}'`);
    return value;
  }

  function expandPiece(piece: string, field: string | undefined): string {
    if (piece === '{{' || piece === '}}') return piece.charAt(0);
    if (field === undefined) throw new PinchError(`the format string has a lone '${piece}'; double it to print it`);
    const [, name, path = '', conversion, spec = ''] = FIELD.exec(field) ?? [];
    if (name === undefined) throw new PinchError(`'${piece}' is not a field of a format string`);
    let value = argument(name);
    for (const [, attribute, key = ''] of path.matchAll(/\.([^.[]+)|\[([^\]]+)\]/g)) {
      value = attribute
        ? getAttribute(value, attribute, session)
        : getItem(value, /^\d+$/.test(key) ? Number(key) : key, session);
    }
    const text = formatValue(conversion ? convertToText(value, conversion) : value, spec.replace(PIECE, expandPiece));
    size += text.length;
    checkTextSize(size);
    return text;
  }

  return template.replace(PIECE, expandPiece);
}
