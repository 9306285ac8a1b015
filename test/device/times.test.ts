import { expect, test } from 'vitest';
import { loadYaml } from '../../states/formats/yaml.ts';
import { mayRunAt, readScheduleEntry } from '../../states/schedule/entry.ts';
import { isWithin, weeklyWindow } from '../../states/schedule/times.ts';

/** 7 January 2030 is a Monday. */
const at = (day: number, time: string) => new Date(`2030-01-${String(day).padStart(2, '0')}T${time}`).getTime();
const entry = (keys: string) => readScheduleEntry('job', loadYaml(`{function: a.b, ${keys}}`, 'minion'));

test.each([
  ['02:00-04:00', [at(7, '02:00'), at(13, '03:59')], [at(7, '01:59'), at(7, '04:00')]],
  ['Mon-Fri 22:00-06:00', [at(7, '22:00'), at(12, '05:59')], [at(7, '05:00'), at(12, '22:00')]],
  ['sat, SUNDAY 1am - 2:30 PM', [at(12, '01:00'), at(13, '14:29')], [at(11, '02:00'), at(13, '14:30')]],
  ['Fri-Mon 0:00-24:00', [at(7, '23:59'), at(11, '00:00')], [at(8, '00:00'), at(10, '23:59')]],
])('the window %s', (text, inside, outside) => {
  const window = weeklyWindow.read(text);
  expect([...inside, ...outside].map((time) => isWithin(window, time))).toEqual([true, true, false, false]);
});

test.each(['2-4', '02:00', '25:00-26:00', '02:60-03:00', 'Mo 02:00-03:00', 'Mon-Wed-Fri 02:00-03:00', ''])(
  "'%s' is no window",
  (text) => expect(weeklyWindow.read(text)).toBeUndefined(),
);

test.each([
  ["cron: '*/15 3 * * *'", at(8, '03:00')],
  ["cron: '0 13 * * * 30'", at(7, '13:00:30')],
  ['when: 5:00pm', at(7, '17:00')],
  ["when: ['Friday 9am', 'Tuesday 17:00']", at(8, '17:00')],
  ["once: '2030-01-09T08:00:00'", at(9, '08:00')],
  ["once: '2029-01-09T08:00:00'", Infinity],
])('after Monday noon, %s is next due as it says', (keys, due) => {
  expect(Math.min(...entry(keys).calendars.map((next) => next(at(7, '12:00')) ?? Infinity))).toBe(due);
});

test.each([
  ['splay: 5', 'needs just one of'],
  ["hours: 1, cron: '* * * * *'", 'needs just one of'],
  ['seconds: -1', 'once a second'],
  ["cron: '61 * * * *'", 'a cron line'],
  ["once: '2030-02-30 10:00'", 'a time such as'],
  ['hours: 1, splay: {start: 9, end: 1}', 'splay'],
  ['hours: 1, returner: mysql', 'returner'],
])('a job with %s is refused', (keys, message) => expect(() => entry(keys)).toThrow(message));

test('a job with a range runs only inside it, and not while the time is unknown', () => {
  const job = entry('hours: 1, range: {start: 8:00am, end: 5:00pm}');
  expect([at(7, '09:00'), at(7, '18:00'), undefined].map((time) => mayRunAt(job, time))).toEqual([true, false, false]);
  expect(mayRunAt(entry('hours: 1'), undefined)).toBe(true);
});
