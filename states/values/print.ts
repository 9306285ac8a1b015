import { Opaque, Tuple, type Value, WholeFloat } from './value.ts';

const ESCAPES: Readonly<Record<string, string>> = { '\n': '\\n', '\r': '\\r', '\t': '\\t', '\\': '\\\\' };

/** Python's `str()`. */
export function str(value: Value): string {
  return typeof value === 'string' ? value : repr(value);
}

/** Python's `repr()`. */
export function repr(value: Value): string {
  if (value === null) return 'None';
  if (typeof value === 'string') return quote(value, /[\\'\p{C}]|[^\P{Z} ]/gu);
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (typeof value === 'bigint' || Number.isInteger(value)) return String(value);
  if (typeof value === 'number') return printFloat(value);
  if (value instanceof WholeFloat) return printFloat(value.value);
  if (value instanceof Opaque) return value.repr();
  if (value instanceof Uint8Array) return `b${quote(Buffer.from(value).toString('latin1'), /[\\']|[^ -~]/g)}`;
  if (value instanceof Map) return `{${Array.from(value, ([key, item]) => `${repr(key)}: ${repr(item)}`).join(', ')}}`;
  const items = value.map(repr).join(', ');
  return value instanceof Tuple ? `(${items}${value.length === 1 ? ',' : ''})` : `[${items}]`;
}

export function printFloat(value: number): string {
  if (Number.isNaN(value)) return 'nan';
  if (!Number.isFinite(value)) return value > 0 ? 'inf' : '-inf';
  if (value === 0) return Object.is(value, -0) ? '-0.0' : '0.0';
  if (Math.abs(value) >= 1e16 || Math.abs(value) < 1e-4) return value.toExponential().replace(/e(.)(\d)$/, 'e$10$2');
  return Number.isInteger(value) ? `${value}.0` : String(value);
}

function quote(text: string, special: RegExp): string {
  const mark = text.includes("'") && !text.includes('"') ? '"' : "'";
  const escaped = text.replace(special, (character) => {
    if (character === "'") return mark === "'" ? "\\'" : character;
    const hex = (character.codePointAt(0) ?? 0).toString(16);
    const [letter, width] = hex.length <= 2 ? ['x', 2] : hex.length <= 4 ? ['u', 4] : ['U', 8];
    return ESCAPES[character] ?? `\\${letter}${hex.padStart(width, '0')}`;
  });
  return mark + escaped + mark;
}
