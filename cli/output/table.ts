import { str } from '../../states/values/print.ts';
import type { Dict, Value } from '../../states/values/value.ts';
import { oneLine, type Paint } from './style.ts';

/** A column for each key that any row has. */
export function table(rows: readonly Dict[], paint: Paint): string[] {
  const keys = [...new Set(rows.flatMap((row) => [...row.keys()]))];
  const header = keys.map((key) => oneLine(str(key)).replaceAll('_', ' ').toUpperCase());
  const body = rows.map((row) => keys.map((key) => cell(row.get(key))));
  const widths = header.map((title, column) =>
    body.reduce((widest, cells) => Math.max(widest, cells[column]?.length ?? 0), title.length),
  );
  const align = (cells: string[]): string =>
    cells
      .map((text, column) => text.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd();
  return rows.length === 0 ? [] : [paint('cyan', align(header)), ...body.map(align)];
}

function cell(value: Value | undefined): string {
  if (value === undefined || value === null) return '-';
  return oneLine(Array.isArray(value) ? value.map(str).join(', ') : str(value)) || '-';
}
