// The file of `pinch-key --rename-from`, as a spreadsheet may have saved it.
import { type Info, parse } from 'csv-parse/sync';
import { messageOf, PinchError } from '../../states/errors.ts';
import { repr } from '../../states/values/print.ts';

export interface RenameRow {
  /** An ID or a serial number. */
  readonly old: string;
  readonly new: string;
  readonly line: number;
}

interface Row {
  readonly cells: readonly string[];
  readonly line: number;
}

interface Columns {
  /** The first of these that a row fills names its device. */
  readonly old: readonly number[];
  readonly new: number;
}

const MAX_BYTES = 16 * 2 ** 20;
const SEPARATORS = [',', ';', '\t', '|'];
/** Unlike a word, a date or a count. */
const ID_OR_SERIAL = /^(?=.*\d)(?=.*[a-z]|\d{8})[\w.-]+$/i;
const NOUN = '(?:device|minion)?(?:id|name|hostname)?';

// Column titles without case, blanks and punctuation; the clearest come first.
const NEW_TITLES = [new RegExp(`^(?:new|to|renameto|target)${NOUN}$`), /^(?:device|host)?name$/];
const OLD_TITLES = [
  new RegExp(`^(?:old|from|current)${NOUN}$`),
  /^(?:device|minion)(?:id)?$|^id$/,
  /^(?:board|device|pi)?serial(?:number|no|nr)?$|^sn$/,
  /^(?:device|host)?name$/,
];

export function readRenames(content: Buffer, file: string): RenameRow[] {
  if (content.length > MAX_BYTES) throw new PinchError(`it is larger than ${MAX_BYTES / 2 ** 20} MiB`, { file });
  if (content.toString('latin1', 0, 4) === 'PK\x03\x04')
    throw new PinchError('this is a workbook: save it as CSV', { file });
  const rows = splitRows(content, file);
  const { columns, data } = findTable(rows, file);
  const renames = data.map(({ cells, line }) => ({
    old: columns.old.map((column) => cells[column]).find(Boolean) ?? '',
    new: cells[columns.new] ?? '',
    line,
  }));
  const problems = renames.flatMap((row) => problemsOf(row).map((problem) => `${file}:${row.line}: ${problem}`));
  if (problems.length > 0) throw new PinchError(problems.join('\n'));
  if (renames.length === 0) throw new PinchError('it has no rows with an ID or serial and a new name', { file });
  return renames;
}

/** The separator is the one that splits the most rows. */
function splitRows(content: Buffer, file: string): Row[] {
  const readings: Row[][] = [];
  let failure: unknown;
  for (const delimiter of SEPARATORS) {
    try {
      readings.push(parseWith(delimiter, content));
    } catch (error) {
      failure ??= error;
    }
  }
  const score = (rows: Row[]): number => rows.filter((row) => filled(row) > 1).length;
  const [best = []] = readings.sort((a, b) => score(b) - score(a));
  if (failure && score(best) === 0) throw new PinchError(messageOf(failure), { file });
  return best;
}

function parseWith(delimiter: string, content: Buffer): Row[] {
  const records = parse(content, {
    delimiter,
    bom: true,
    info: true,
    comment: '#',
    comment_no_infix: true,
    record_delimiter: ['\r\n', '\n', '\r'],
    relax_column_count: true,
    relax_quotes: true,
    trim: true,
  }) as unknown as { record: string[]; info: Info }[];
  return records
    .map(({ record, info }) => ({ cells: record.map(withoutTextMarks), line: info.lines }))
    .filter((row) => filled(row) > 0);
}

/** People write `'0012` or `="0012"` to keep a spreadsheet from reading a serial as a number. */
function withoutTextMarks(cell: string): string {
  return cell.trim().replace(/^'|^="(.*)"$/, '$1');
}

function filled({ cells }: Row): number {
  return cells.filter(Boolean).length;
}

function findTable(rows: readonly Row[], file: string): { columns: Columns; data: readonly Row[] } {
  for (const [index, row] of rows.entries()) {
    const columns = columnsNamedBy(row);
    if (!columns) continue;
    // Sorting a sheet can move its header down, and pasting sheets together repeats it.
    const above = rows.slice(0, index).filter((each) => looksLikePair(each, columns));
    return { columns, data: [...above, ...rows.slice(index + 1).filter((each) => !columnsNamedBy(each))] };
  }
  // Without a header, only a phrase that stands alone is a title. Any other row may be a pair with a mistake in it.
  const start = rows.findIndex((row) => filled(row) > 1 || !row.cells.some((cell) => /\s|^sep=/i.test(cell)));
  const data = start < 0 ? [] : rows.slice(start);
  if (data[0] && columnsTitled(data[0], OLD_TITLES).length > 0) {
    const reason = "the header needs a column for the device ('id' or 'serial') and one for its name ('new name')";
    throw new PinchError(reason, { file, line: data[0].line });
  }
  const first = data.reduce((least, { cells }) => Math.min(least, cells.findIndex(Boolean)), Number.POSITIVE_INFINITY);
  return { columns: { old: [first], new: first + 1 }, data };
}

function looksLikePair({ cells }: Row, columns: Columns): boolean {
  return Boolean(cells[columns.new]) && columns.old.some((column) => ID_OR_SERIAL.test(cells[column] ?? ''));
}

function columnsTitled({ cells }: Row, patterns: readonly RegExp[]): number[] {
  const titles = cells.map((cell) => cell.toLowerCase().replace(/[^a-z\d]/g, ''));
  return patterns.map((pattern) => titles.findIndex((title) => pattern.test(title))).filter((column) => column >= 0);
}

function columnsNamedBy(row: Row): Columns | undefined {
  const [newColumn] = columnsTitled(row, NEW_TITLES);
  const old = columnsTitled(row, OLD_TITLES).filter((column) => column !== newColumn);
  return newColumn === undefined || old.length === 0 ? undefined : { old, new: newColumn };
}

function problemsOf(row: RenameRow): string[] {
  if (row.old === '') return ['the row names no device'];
  if (row.new === '') return [`the row has no new name for ${repr(row.old)}`];
  return [row.old, row.new]
    .filter((cell) => /^\d(?:[.,]\d+)?e\+\d+$|^\d[.,]\d+e\d+$/i.test(cell))
    .map((cell) => `a spreadsheet has rounded '${cell}' to a number: format the column as text and enter it again`);
}
