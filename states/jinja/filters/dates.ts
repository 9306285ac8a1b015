// Salt's `strftime`, in local time and the C locale.
import { ArgumentError, type Builtins, entryOf, takes } from '../python/builtin.ts';
import { defined, expectText } from '../python/convert.ts';
import { parseReal } from '../python/numbers.ts';

const DAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday';
const MONTHS = 'January February March April May June July August September October November December';
const DAY_MILLISECONDS = 86_400_000;
const SHORTHANDS: Readonly<Record<string, string>> = {
  ...{ c: '%a %b %e %H:%M:%S %Y', D: '%m/%d/%y', F: '%Y-%m-%d', h: '%b', r: '%I:%M:%S %p' },
  ...{ R: '%H:%M', T: '%H:%M:%S', x: '%m/%d/%y', X: '%H:%M:%S' },
};

/** Text, or a number with its width and filling. */
type Field = string | [number, number, string?];

/** Counted from 0. */
function dayOfYear(date: Date): number {
  const year = date.getFullYear();
  return (Date.UTC(year, date.getMonth(), date.getDate()) - Date.UTC(year, 0, 1)) / DAY_MILLISECONDS;
}

function fieldsOf(seconds: number): Readonly<Record<string, Field>> {
  const date = new Date(Math.floor(seconds) * 1000);
  const [year, hour, weekday] = [date.getFullYear(), date.getHours(), date.getDay()];
  if (!(year >= 1 && year <= 9999)) throw new ArgumentError('the time is out of range');
  const [day = '', month = ''] = [DAYS.split(' ')[weekday], MONTHS.split(' ')[date.getMonth()]];
  // An ISO week belongs to the year that holds its Thursday.
  const thursday = new Date(year, date.getMonth(), date.getDate() + 4 - (weekday || 7));
  return {
    a: day.slice(0, 3),
    A: day,
    b: month.slice(0, 3),
    B: month,
    C: [Math.floor(year / 100), 2],
    d: [date.getDate(), 2],
    e: [date.getDate(), 2, ' '],
    f: [Math.min(999_999, Math.round((seconds - Math.floor(seconds)) * 1e6)), 6],
    g: [thursday.getFullYear() % 100, 2],
    G: [thursday.getFullYear(), 1],
    H: [hour, 2],
    I: [hour % 12 || 12, 2],
    j: [dayOfYear(date) + 1, 3],
    k: [hour, 2, ' '],
    l: [hour % 12 || 12, 2, ' '],
    m: [date.getMonth() + 1, 2],
    M: [date.getMinutes(), 2],
    p: hour < 12 ? 'AM' : 'PM',
    P: hour < 12 ? 'am' : 'pm',
    s: [Math.floor(seconds), 1],
    S: [date.getSeconds(), 2],
    u: [weekday || 7, 1],
    U: [Math.floor((dayOfYear(date) + 7 - weekday) / 7), 2],
    V: [Math.floor(dayOfYear(thursday) / 7) + 1, 2],
    w: [weekday, 1],
    W: [Math.floor((dayOfYear(date) + 8 - (weekday || 7)) / 7), 2],
    y: [year % 100, 2],
    Y: [year, 1],
    // Salt's times carry no zone.
    ...{ z: '', Z: '', n: '\n', t: '\t', '%': '%' },
  };
}

function formatTime(format: string, fields: Readonly<Record<string, Field>>): string {
  return format.replace(/%([-_0]?)(.)/gs, (whole, flag: string, letter: string) => {
    const [shorthand, field] = [entryOf(SHORTHANDS, letter), entryOf(fields, letter)];
    if (shorthand) return formatTime(shorthand, fields);
    if (field === undefined) throw new ArgumentError(`'${whole}' is not supported in a format`);
    if (typeof field === 'string') return field;
    const [number, width, filling = '0'] = field;
    return String(number).padStart(flag === '-' ? 0 : width, flag === '_' ? ' ' : flag || filling);
  });
}

export function formatSeconds(format: string, seconds: number): string {
  return formatTime(format, fieldsOf(seconds));
}

const strftime = takes('format', (time, format = '%Y-%m-%d') => {
  const seconds = time === null || time === 'now' ? Date.now() / 1000 : parseReal(defined(time));
  if (seconds === undefined) throw new ArgumentError("it takes seconds since 1970, or None or 'now' for the present");
  return formatSeconds(expectText(format), seconds);
});

export const DATE_FILTERS: Builtins = { strftime, date_format: strftime };
