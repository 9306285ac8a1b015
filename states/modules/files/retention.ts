import { join } from 'node:path';
import { defineState } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { integer, mapping, optional, readParam, required, text } from '../../params.ts';
import { namesIn, remove } from '../../system/entries.ts';
import { inspect, resolveLinks } from '../../system/paths.ts';
import { str } from '../../values/print.ts';
import { type Dict, dict } from '../../values/value.ts';
import { pathParam } from './arguments.ts';

const DAY = 86_400_000;

/** Each rule names the period of a time. Times are what the wall clock showed, held as if they were UTC. */
const PERIODS: Readonly<Record<string, (time: Date) => string>> = {
  most_recent: (time) => time.toISOString(),
  first_of_hour: (time) => time.toISOString().slice(0, 13),
  first_of_day: (time) => time.toISOString().slice(0, 10),
  // 1970 began on a Thursday, and weeks begin on Mondays.
  first_of_week: (time) => `${time.getUTCFullYear()} ${Math.floor((time.getTime() / DAY + 3) / 7)}`,
  first_of_month: (time) => time.toISOString().slice(0, 7),
  first_of_year: (time) => time.toISOString().slice(0, 4),
};

function nameReader(format: string): (name: string) => Date | undefined {
  const source = format.replace(/%(.?)|\W/g, (token, letter?: string) => {
    if (letter === undefined || letter === '%') return `\\${letter ?? token}`;
    if (!/[YymdHMS]/.test(letter)) throw new PinchError(`${token} is not supported: use %Y, %y, %m, %d, %H, %M and %S`);
    return `(?<${letter}>\\d{${letter === 'Y' ? '4' : '1,2'}})`;
  });
  const pattern = new RegExp(`^${source}$`);
  return (name) => {
    const groups = pattern.exec(name)?.groups;
    if (!groups) return undefined;
    const { y = '0', Y = (Number(y) < 69 ? 2000 : 1900) + Number(y), m = 1, d = 1, H = 0, M = 0, S = 0 } = groups;
    const time = new Date(Date.UTC(Number(Y), Number(m) - 1, Number(d), Number(H), Number(M), Number(S)));
    return time.getUTCMonth() === Number(m) - 1 && time.getUTCDate() === Number(d) ? time : undefined;
  };
}

function changeTime(path: string): Date | undefined {
  const time = inspect(path)?.mtime;
  return time && new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
}

function retainedOf(backups: readonly { name: string; time: Date }[], retain: Dict): Set<string> {
  const oldestFirst = [...backups].sort((one, other) => one.time.getTime() - other.time.getTime());
  const retained = new Set<string>();
  for (const [key, given] of retain) {
    const rule = str(key);
    const periodOf = Object.hasOwn(PERIODS, rule) ? PERIODS[rule] : undefined;
    if (!periodOf) throw new PinchError(`'${rule}' is not one of ${Object.keys(PERIODS).join(', ')}`);
    // Salt keeps one week more, for the week that a new year cuts in two.
    const spare = rule === 'first_of_week' ? 1 : 0;
    const count = given === 'all' ? backups.length : readParam(rule, required(integer, ''), given) + spare;
    const firsts = new Map<string, string>();
    for (const { name, time } of oldestFirst) if (!firsts.has(periodOf(time))) firsts.set(periodOf(time), name);
    for (const name of [...firsts.values()].reverse().slice(0, count)) retained.add(name);
  }
  return retained;
}

export const retentionSchedule = defineState({
  name: 'file.retention_schedule',
  doc: 'Thins out the backups in a directory.',
  params: {
    name: pathParam('The directory.'),
    retain: required(mapping, `How many to keep, or \`all\`, for any of ${Object.keys(PERIODS).join(', ')}.`),
    strptime_format: optional(
      text,
      'Reads the time from each name; others are left alone. By default its mtime counts.',
    ),
  },
  check({ name, retain, strptime_format }, context) {
    if (context.extra.get('timezone')) throw new PinchError("'timezone' is not supported: the device's own is used");
    const root = resolveLinks(name);
    const timeOf = strptime_format ? nameReader(strptime_format) : (each: string) => changeTime(join(root, each));
    const entries = namesIn(root)
      .reverse()
      .map((each) => ({ name: each, time: timeOf(each) }));
    const backups = entries.flatMap(({ name, time }) => (time ? [{ name, time }] : []));
    const kept = retainedOf(backups, retain);
    const names = backups.map((backup) => backup.name);
    const deleted = names.filter((each) => !kept.has(each));
    if (deleted.length === 0) return { comment: `Directory ${name} has no spare backups` };
    const ignored = [...entries.filter(({ time }) => !time).map((entry) => entry.name), '..', '.'];
    return {
      comment: `${deleted.length} backups would be removed from ${name}`,
      changes: dict({ retained: names.filter((each) => kept.has(each)), deleted, ignored }),
      apply() {
        for (const each of deleted) remove(context, join(root, each));
        return { comment: `${deleted.length} backups were removed from ${name}` };
      },
    };
  },
});
