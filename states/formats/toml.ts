// Writes TOML in the layout that Salt gives it, so that a file that Salt wrote does not change.
import { PinchError } from '../errors.ts';
import { str } from '../values/print.ts';
import { type Dict, isDict, isFloat, isInt, typeName, type Value } from '../values/value.ts';

type Table = readonly [path: string, content: Dict];

export function dumpToml(data: Dict): string {
  let text = body(['', data]);
  for (const table of tablesBelow(['', data])) {
    const own = body(table);
    if (own === '' && table[1].size > 0 && [...table[1].values()].some(isDict)) continue;
    text += `${text === '' || text.endsWith('\n\n') ? '' : '\n'}[${table[0]}]\n${own}`;
  }
  return text;
}

/** Level by level: all tables of one depth come before any of the next. */
function tablesBelow(top: Table): Table[] {
  const tables = [top];
  for (const [path, content] of tables) {
    for (const [key, value] of content) if (isDict(value)) tables.push([pathTo(path, key), value]);
  }
  return tables.slice(1);
}

/** A table's plain values, then its lists of tables. TOML has no None, so such a key is left out. */
function body([path, content]: Table): string {
  let [plain, lists] = ['', ''];
  for (const [key, value] of content) {
    if (Array.isArray(value) && value.length > 0 && value.every(isDict)) {
      for (const item of value) lists += listedTable([pathTo(path, key), item]);
    } else if (value !== null && !isDict(value)) plain += `${pathTo('', key)} = ${inline(value)}\n`;
  }
  return plain + lists;
}

function listedTable(table: Table): string {
  const own = body(table);
  const below = tablesBelow(table).map((each) => [each[0], body(each)]);
  const nested = below.map(([path, text]) => text && `[${path}]\n${text}`).join('');
  return `[[${table[0]}]]\n${own.startsWith('[') ? `\n${own}` : `${own}\n`}${nested}`;
}

function pathTo(parent: string, key: Value): string {
  return (parent && `${parent}.`) + (/^[\w-]+$/.test(str(key)) ? str(key) : inline(str(key)));
}

function inline(value: Value): string {
  if (typeof value === 'string') return JSON.stringify(value).replaceAll('\x7f', '\\u007f');
  if (typeof value === 'boolean') return String(value);
  if (Array.isArray(value)) return `[${value.map((item) => ` ${inline(item)},`).join('')}]`;
  if (isInt(value) || isFloat(value)) return str(value).replace(/(e[+-])0/, '$1');
  throw new PinchError(`TOML cannot hold a ${typeName(value)} in this place`);
}
