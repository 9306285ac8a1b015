// How the device is doing.
import { loadavg, uptime } from 'node:os';
import { defineFunction, type Module } from '../../declare.ts';
import { formatSeconds } from '../../jinja/filters/dates.ts';
import { defaulted, optional, text } from '../../params.ts';
import { commandFailure, run } from '../../system/command.ts';
import { readLines, toLines, words } from '../../system/lines.ts';
import { type Dict, dict, float } from '../../values/value.ts';
import { matching } from './kinds.ts';

/** The rows of df by mount point, with these names for the four columns of figures. */
function diskFree(
  flags: string,
  [total, used, free, percent]: readonly [string, string, string, string],
): Map<string, Dict> {
  const argv = ['df', `-P${flags}`];
  const result = run(argv, { timeout: 60 });
  // df also fails for a single mount that it may not look at.
  if (result.stdout === '') throw commandFailure(argv, result);
  const rows = toLines(result.stdout)
    .slice(1)
    .map((line) => /^(.+?) +(\d\S*|-) +(\S+) +(\S+) +(\d+%|-) +(\/.*)$/.exec(line));
  return new Map(
    rows.flatMap((row) =>
      row
        ? [
            [
              row[6] ?? '',
              dict({ filesystem: row[1], [total]: row[2], [used]: row[3], [free]: row[4], [percent]: row[5] }),
            ],
          ]
        : [],
    ),
  );
}

function usage(flags = ''): Map<string, Dict> {
  return diskFree(flags, ['1K-blocks', 'used', 'available', 'capacity']);
}

function describeUptime(): Dict {
  const seconds = Math.floor(uptime());
  const since = Date.now() - seconds * 1000;
  return dict({
    seconds,
    since_iso: new Date(since).toISOString().replace('Z', '000'),
    since_t: Math.floor(since / 1000),
    days: Math.floor(seconds / 86_400),
    time: `${Math.floor((seconds % 86_400) / 3600)}:${Math.floor((seconds % 3600) / 60)}`,
    users: toLines(run(['who']).stdout).length,
  });
}

const dfFlags = { args: defaulted(matching("some of df's flags a, h, H, k and l", /^[ahHkl]*$/), '', 'Flags for df.') };

export const status: Module = {
  functions: [
    defineFunction({ name: 'status.uptime', doc: 'The time since the boot.', params: {}, run: describeUptime }),
    defineFunction({
      name: 'status.time',
      doc: "The device's local time.",
      params: { format: defaulted(text, '%A, %d. %B %Y %I:%M%p', 'As for the `strftime` filter.') },
      run: ({ format }) => formatSeconds(format, Date.now() / 1000),
    }),
    defineFunction({
      name: 'status.loadavg',
      doc: 'The load over 1, 5 and 15 minutes.',
      params: {},
      run: () => new Map(loadavg().map((load, index) => [`${[1, 5, 15][index]}-min`, float(load)])),
    }),
    defineFunction({
      name: 'status.meminfo',
      doc: 'The figures of /proc/meminfo.',
      params: {},
      run: () =>
        new Map(
          readLines('/proc/meminfo')
            .map(words)
            .map(([name = '', value, unit]) => [name.replace(':', ''), dict({ value, unit })]),
        ),
    }),
    defineFunction({
      name: 'status.version',
      doc: "The kernel's description of itself.",
      params: {},
      run: () => readLines('/proc/version').join('\n'),
    }),
    defineFunction({
      name: 'disk.usage',
      doc: 'The size and use of each file system.',
      params: dfFlags,
      run: ({ args }) => usage(args),
    }),
    defineFunction({
      name: 'disk.inodeusage',
      doc: 'The inodes of each file system, and their use.',
      params: dfFlags,
      run: ({ args }) => diskFree(`i${args}`, ['inodes', 'used', 'free', 'use']),
    }),
    defineFunction({
      name: 'disk.percent',
      doc: 'How full each file system is.',
      params: { args: optional(text, 'Only the one at this mount point.') },
      run({ args }) {
        const percents: Dict = new Map([...usage()].map(([point, row]) => [point, row.get('capacity') ?? null]));
        return args === undefined ? percents : (percents.get(args) ?? dict());
      },
    }),
  ],
};
