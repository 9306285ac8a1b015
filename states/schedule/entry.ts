// One job of Salt's `schedule`, checked and made ready to be timed.
import { bindCall } from '../call.ts';
import { PinchError } from '../errors.ts';
import {
  type ArgsOf,
  anything,
  defaulted,
  flag,
  integer,
  type Kind,
  listOf,
  mapping,
  number,
  optional,
  required,
  text,
} from '../params.ts';
import { str } from '../values/print.ts';
import { type Dict, isDict, truthy, type Value } from '../values/value.ts';
import { type Calendar, cronLine, date, isWithin, moment, weeklyWindow } from './times.ts';

const splay: Kind<{ start: number; end: number }> = {
  name: 'seconds, or a mapping with `start` and `end`',
  read(value) {
    const bounds = isDict(value) ? [value.get('start'), value.get('end')] : [0, value];
    const [start = -1, end = -1] = bounds.map((bound) => number.read(bound ?? null));
    return start >= 0 && end >= start ? { start, end } : undefined;
  },
};

const range: Kind<(time: number) => boolean> = {
  name: "a mapping with a `start` and an `end` such as '8:00am'",
  read(value) {
    if (!isDict(value)) return undefined;
    const [start, end] = [value.get('start') ?? null, value.get('end') ?? null];
    const [from, to, daily] = [date.read(start), date.read(end), weeklyWindow.read(`${str(start)}-${str(end)}`)];
    const invert = truthy(value.get('invert'));
    if (from !== undefined && to !== undefined) return (time) => (time >= from && time <= to) !== invert;
    return daily && ((time) => isWithin(daily, time) !== invert);
  },
};

const WITHOUT_EFFECT = 'Is kept, and has no effect.';

/** What `schedule.present` and the config share. */
export const scheduleParams = {
  function: required(text, 'The function to call.'),
  seconds: optional(number, 'The time between runs. It is added to `minutes`, `hours` and `days`.'),
  minutes: optional(number, 'See `seconds`.'),
  hours: optional(number, 'See `seconds`.'),
  days: optional(number, 'See `seconds`.'),
  cron: optional(cronLine, 'When to run, as in a crontab.'),
  when: optional(listOf(moment), 'Times of the day or the week, or dates, at which to run.'),
  once: optional(moment, 'The date and time of a single run.'),
  splay: optional(splay, 'Delays each run by a random time up to this.'),
  range: optional(range, 'Runs only between these times, or with `invert` only outside them.'),
  skip_during_range: optional(range, 'Does not run between these times.'),
  after: optional(date, 'Runs only after this date.'),
  until: optional(date, 'Runs only before this date.'),
  run_on_start: defaulted(flag, false, 'Also runs when the minion starts, or first learns of the job.'),
  enabled: defaulted(flag, true, 'Whether it runs at all.'),
  return_job: defaulted(flag, true, 'Whether the master gets its results.'),
  maxrunning: defaulted(integer, 1, 'A run never starts while the last one goes on, whatever this says.'),
  jid_include: optional(flag, WITHOUT_EFFECT),
  metadata: optional(mapping, WITHOUT_EFFECT),
};

const entryParams = {
  ...scheduleParams,
  name: optional(text, WITHOUT_EFFECT),
  args: defaulted(listOf(anything), [], "The function's arguments."),
  kwargs: defaulted(mapping, new Map(), 'Its keyword arguments.'),
};

export interface ScheduleEntry extends ArgsOf<typeof entryParams> {
  /** In seconds, or 0 if the calendars say when it runs. */
  readonly interval: number;
  readonly calendars: readonly Calendar[];
}

export function readScheduleEntry(name: string, given: Value): ScheduleEntry {
  const title = `the scheduled job '${name}'`;
  if (!isDict(given)) throw new PinchError(`${title} must be a mapping`);
  const { args } = bindCall({ name: title, params: entryParams }, [], given as Dict);
  const { seconds = 0, minutes = 0, hours = 0, days = 0, cron, when, once } = args;
  const interval = seconds + 60 * (minutes + 60 * (hours + 24 * days));
  const ways = [interval, cron, when, once].filter(Boolean).length;
  if (ways > 1 || (ways === 0 && !args.run_on_start))
    throw new PinchError(`${title} needs just one of an interval (seconds, minutes, hours, days), cron, when and once`);
  if (interval !== 0 && interval < 1) throw new PinchError(`${title} cannot run more often than once a second`);
  return { ...args, interval, calendars: [cron, when, once].flatMap((calendars) => calendars ?? []) };
}

/** A device that does not know the time keeps to no limit, and so runs only jobs that have none. */
export function mayRunAt({ range, skip_during_range, after, until }: ScheduleEntry, time: number | undefined): boolean {
  if (time === undefined) return !range && !skip_during_range && after === undefined && until === undefined;
  return (range?.(time) ?? true) && !skip_during_range?.(time) && time >= (after ?? 0) && time <= (until ?? Infinity);
}
