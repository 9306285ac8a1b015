import { basename, join } from 'node:path';
import { defineState } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { type ArgsOf, defaulted, flag, listOf, number, optional, text } from '../../params.ts';
import { remove } from '../../system/entries.ts';
import { inspect, resolveLinks } from '../../system/paths.ts';
import { regexMatch } from '../../text/regex.ts';
import { dict } from '../../values/value.ts';
import { byteSize, oneOfAnyCase, pathParam } from './arguments.ts';
import { type Entry, entriesBelow } from './walk.ts';

const params = {
  name: pathParam('The directory.'),
  age: optional(number, 'Removes what is at least this many days old.'),
  size: optional(byteSize, 'Removes what is at least this large.'),
  matches: defaulted(listOf(text), '.*', 'Regular expressions, one of which must match the start of a name.'),
  exclude: optional(listOf(text), 'Regular expressions for names that stay.'),
  full_path_match: defaulted(flag, false, 'Matches whole paths, not names.'),
  rmdirs: defaulted(flag, false, 'Removes directories too, with all that is in them.'),
  rmlinks: defaulted(flag, true, 'Removes links too.'),
  followlinks: defaulted(flag, false, 'Not supported.'),
  time_comparison: defaulted(oneOfAnyCase('atime', 'mtime', 'ctime'), 'atime', 'Which time gives the age.'),
  age_size_logical_operator: defaulted(oneOfAnyCase('or', 'and'), 'or', 'Whether age and size must both be reached.'),
  age_size_only: optional(oneOfAnyCase('age', 'size'), 'Looks at just one of the two.'),
};

type Args = ArgsOf<typeof params>;

/** Counted in the local calendar. */
function dayOf(time: Date): number {
  return Date.UTC(time.getFullYear(), time.getMonth(), time.getDate()) / 86_400_000;
}

function isDue({ stats }: Entry, args: Args): boolean {
  const { age = 0, size = 0 } = args;
  const isOld = Math.max(0, dayOf(new Date()) - dayOf(stats[args.time_comparison])) >= age;
  const isLarge = (stats.isFile() ? stats.size : 0) >= size;
  if (args.age_size_only) return args.age_size_only === 'age' ? isOld : isLarge;
  // A limit that is not given is always reached, and must not make the other one count for nothing.
  const needsBoth = args.age_size_logical_operator === 'and' || args.age === undefined || args.size === undefined;
  return needsBoth ? isOld && isLarge : isOld || isLarge;
}

function isChosen({ relative, stats }: Entry, args: Args): boolean {
  if (stats.isDirectory() ? !args.rmdirs : stats.isSymbolicLink() && !args.rmlinks) return false;
  const subject = args.full_path_match ? join(args.name, relative) : basename(relative);
  const matches = (pattern: string): boolean => regexMatch(pattern, subject) !== null;
  return args.matches.some(matches) && !args.exclude?.some(matches);
}

export const tidied = defineState({
  name: 'file.tidied',
  doc: 'Removes old or large files from a directory, at any depth.',
  params,
  check(args, context) {
    const { name } = args;
    if (args.followlinks)
      throw new PinchError("'followlinks' is not supported: tidy the link's target by its own name");
    const root = resolveLinks(name);
    if (!inspect(root)?.isDirectory()) throw new PinchError(`${name} is not a directory`);
    const due = entriesBelow(root)
      .filter((entry) => isChosen(entry, args) && isDue(entry, args))
      .reverse();
    if (due.length === 0) return { comment: `Directory ${name} is tidy` };
    return {
      comment: `Directory ${name} would be tidied`,
      changes: dict({ removed: due.map(({ relative }) => join(name, relative)) }),
      apply() {
        for (const { path } of due) remove(context, path);
        return { comment: `Directory ${name} was tidied` };
      },
    };
  },
});
