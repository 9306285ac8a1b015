// Days and times as people write them, in the device's time zone.
import { Cron } from 'croner';
import type { Kind } from '../params.ts';
import { str } from '../values/print.ts';

const DAYS = ['sunday', 'monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday'];
const EVERY_DAY = [...DAYS.keys()];
const MINUTES_PER_DAY = 1440;

/** Gives the first moment after the given one, if there is any. Both are in milliseconds since 1970. */
export type Calendar = (after: number) => number | undefined;

export interface Window {
  readonly text: string;
  /** The days on which it opens; Sunday is 0. */
  readonly days: readonly number[];
  /** In minutes after midnight. An end that is not after the start is on the next day. */
  readonly start: number;
  readonly end: number;
}

export function isWithin({ days, start, end }: Window, time: number): boolean {
  const date = new Date(time);
  const [day, minute] = [date.getDay(), date.getHours() * 60 + date.getMinutes()];
  if (start < end) return days.includes(day) && minute >= start && minute < end;
  return minute >= start ? days.includes(day) : minute < end && days.includes((day + 6) % 7);
}

export const weeklyWindow: Kind<Window> = {
  name: "a window such as '02:00-04:00' or 'Mon-Fri 22:00-06:00'",
  read(value) {
    const text = str(value).trim();
    const [, dayList, from = '', to = ''] = /^([a-z][a-z, -]*)?(\d[\d:apm ]*)- ?(\d[\d:apm ]*)$/i.exec(text) ?? [];
    const [days, start, end] = [readDays(dayList), readTimeOfDay(from), readTimeOfDay(to)];
    if (!days || start === undefined || end === undefined) return undefined;
    return { text, days, start: Math.floor(start / 60), end: Math.floor(end / 60) };
  },
};

export const cronLine: Kind<Calendar> = {
  name: "a cron line such as '*/15 * * * *'",
  read(value) {
    // A sixth field holds the seconds. Salt has them last, and croner first.
    const fields = str(value).trim().split(/\s+/);
    if (fields.length > 6 || str(value).includes(':')) return undefined;
    return calendarOf([...fields.slice(5), ...fields.slice(0, 5)].join(' '));
  },
};

export const date: Kind<number> = {
  name: "a date such as '2030-01-31 17:00'",
  read(value) {
    const [, day, time = '0:00'] = /^(\d{4}-\d\d-\d\d)(?:[ T](.+))?$/.exec(str(value).trim()) ?? [];
    const [moment, second] = [new Date(`${day}T00:00`), readTimeOfDay(time)];
    // February 30 would become a day in March.
    if (second === undefined || moment.getDate() !== Number(day?.slice(-2))) return undefined;
    return moment.setHours(0, 0, second);
  },
};

export const moment: Kind<Calendar> = {
  name: "a time such as '5:00pm', 'Monday 17:00' or '2030-01-31 17:00'",
  read(value) {
    const once = date.read(value);
    if (once !== undefined) return (after) => (once > after ? once : undefined);
    const [, dayList, time = ''] = /^([a-z][a-z, -]*)?(\d.*)$/i.exec(str(value).trim()) ?? [];
    const [days, second] = [readDays(dayList), readTimeOfDay(time)];
    if (!days || second === undefined) return undefined;
    return calendarOf(`${second % 60} ${Math.floor(second / 60) % 60} ${Math.floor(second / 3600)} * * ${days.join()}`);
  },
};

function calendarOf(pattern: string): Calendar | undefined {
  try {
    const cron = new Cron(pattern);
    return (after) => cron.nextRun(new Date(after))?.getTime();
  } catch {
    return undefined;
  }
}

/** In seconds after midnight, from `17:00`, `17:00:30`, `5:00pm` or `5 PM`. */
function readTimeOfDay(text: string): number | undefined {
  const [, hours, minutes, seconds = 0, half] =
    /^(\d\d?)(?::([0-5]\d)(?::([0-5]\d))?)? ?([ap]m)?$/.exec(text.trim().toLowerCase()) ?? [];
  if (half ? Number(hours) > 12 : minutes === undefined) return undefined;
  const hour = half ? (Number(hours) % 12) + (half === 'pm' ? 12 : 0) : Number(hours);
  const second = (hour * 60 + Number(minutes ?? 0)) * 60 + Number(seconds);
  return second <= MINUTES_PER_DAY * 60 ? second : undefined;
}

/** From `Sat,Sun`, `Mon-Fri` or `Fri-Mon`. */
function readDays(list: string | undefined): number[] | undefined {
  if (list === undefined) return EVERY_DAY;
  const days: number[] = [];
  for (const span of list.toLowerCase().split(',')) {
    const names = span.split('-').map((name) => name.trim());
    const [first = -1, last = first] = names.map((name) => DAYS.findIndex((day) => name[2] && day.startsWith(name)));
    if (first < 0 || last < 0 || names.length > 2) return undefined;
    days.push(...EVERY_DAY.slice(0, ((last - first + 7) % 7) + 1).map((step) => (first + step) % 7));
  }
  return days;
}
