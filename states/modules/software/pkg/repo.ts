import { isAbsolute } from 'node:path';
import type { Context } from '../../../context.ts';
import { defineState, type Outcome, type Plan, type StateDeclaration } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { type ArgsOf, anything, defaulted, flag, optional, required, text } from '../../../params.ts';
import { remove } from '../../../system/entries.ts';
import { redactUrl } from '../../../system/http.ts';
import { readText, writeText } from '../../../system/text-file.ts';
import { type Dict, dict } from '../../../values/value.ts';
import { treeSources } from '../../files/source.ts';
import { commaList, refused } from '../kinds.ts';
import { refreshLists } from './apt.ts';
import { keyParams, planKey } from './repo-key.ts';
import {
  formatEntry,
  MAIN_LIST,
  overlaps,
  parseEntry,
  type SourceEntry,
  sourceFiles,
  stanzasOffer,
} from './sources-list.ts';

const name = required(text, 'A line such as `deb http://example.org/debian bookworm main`.');
const ppa = refused('ppa', "give the archive's deb line as the name");
/** Formulas pass these whatever the system. */
const otherSystemsParams = Object.fromEntries(
  ['humanname', 'baseurl', 'mirrorlist', 'gpgcheck', 'gpgkey', 'gpgautoimport', 'comments'].map((setting) => [
    setting,
    optional(anything, 'Has no effect with apt.'),
  ]),
);

const params = {
  name,
  file: optional(text, 'The list that holds the line; by default where it is now, or /etc/apt/sources.list.'),
  dist: optional(text, "Replaces the line's suite."),
  comps: optional(commaList, "Replaces the line's components."),
  architectures: optional(commaList, "Sets the line's `arch` option."),
  signedby: optional(text, "Sets the line's `signed-by` option, which is where the key is stored."),
  disabled: optional(flag, 'Comments the line out.'),
  enabled: optional(flag, 'The opposite of `disabled`.'),
  ...keyParams,
  aptkey: optional(flag, 'Has no effect: a key goes to `signed-by`, or else to a file in /etc/apt/trusted.gpg.d.'),
  clean_file: defaulted(flag, false, 'Leaves nothing else in `file`.'),
  consolidate: optional(flag, 'Has no effect: lines that repeat this one are always merged into it.'),
  refresh: optional(flag, 'Whether to fetch the package lists after a change; by default it does.'),
  refresh_db: optional(flag, 'An older name for `refresh`.'),
  ppa,
};
type Args = ArgsOf<typeof params>;

/** Lines by file. */
type Lists = Map<string, readonly string[]>;

function entryOf(line: string): SourceEntry {
  const entry = parseEntry(line);
  if (entry) return entry;
  throw new PinchError("'name' must be a line such as 'deb http://example.org/debian bookworm main'");
}

function wantedEntry(args: Args): SourceEntry {
  const entry = entryOf(args.name);
  const options = new Map(entry.options);
  if (args.architectures) options.set('arch', args.architectures.join());
  if (args.signedby) options.set('signed-by', args.signedby);
  const disabled = args.enabled === undefined ? (args.disabled ?? entry.disabled) : !args.enabled;
  // Parsed again, so that no argument can break the line.
  return entryOf(
    formatEntry({ ...entry, options, disabled, dist: args.dist ?? entry.dist, comps: args.comps ?? entry.comps }),
  );
}

function readLists(...also: string[]): Lists {
  const paths = [...also, ...sourceFiles()].filter((path) => !path.endsWith('.sources'));
  return new Map(paths.map((path) => [path, readText(path)?.match(/[^\n]+\n?|\n/g) ?? []]));
}

function writeLists(context: Context, before: Lists, after: Lists): void {
  for (const path of changedFiles(before, after)) {
    const content = after.get(path)?.join('') ?? '';
    if (content === '' && path !== MAIN_LIST) remove(context, path);
    else writeText(context, path, content, { makedirs: true, mode: before.get(path)?.length ? undefined : 0o644 });
  }
}

function changedFiles(before: Lists, after: Lists): string[] {
  return [...after.keys()].filter((path) => after.get(path)?.join('') !== before.get(path)?.join(''));
}

/** The lists without the entry's components. A line that has others keeps those. */
function without(lists: Lists, entry: SourceEntry): Lists {
  const strip = (line: string): string[] => {
    const found = parseEntry(line);
    if (!found || found.disabled || !overlaps(entry, found)) return [line];
    const comps = found.comps.filter((comp) => !entry.comps.includes(comp));
    return comps.length > 0 ? [`${formatEntry({ ...found, comps })}\n`] : [];
  };
  return new Map(Array.from(lists, ([path, lines]) => [path, lines.flatMap(strip)]));
}

/** The lists with the entry in one place. */
function including(lists: Lists, wanted: SourceEntry, args: Args): Lists {
  const places = [...lists].flatMap(([path, lines]) =>
    lines.flatMap((line, index) => {
      const entry = parseEntry(line);
      return entry && overlaps(wanted, entry) && path === (args.file ?? path) ? [{ path, index, line, entry }] : [];
    }),
  );
  const place = places.find(({ entry }) => !entry.disabled) ?? places[0];
  const path = place?.path ?? args.file ?? MAIN_LIST;
  const keepsComps = place && !args.comps && !args.clean_file && place.entry.disabled === wanted.disabled;
  const entry = keepsComps ? { ...wanted, comps: [...new Set([...place.entry.comps, ...wanted.comps])] } : wanted;
  const line = place && isSame(place.entry, entry) ? place.line : `${formatEntry(entry)}\n`;
  const lines = args.clean_file ? [] : (lists.get(path) ?? []);
  const others = (part: readonly string[]): string[] => [...(without(new Map([[path, part]]), entry).get(path) ?? [])];
  const at = place?.index ?? lines.length;
  const above = others(lines.slice(0, at)).map((each) => (each.endsWith('\n') ? each : `${each}\n`));
  return without(lists, entry).set(path, [...above, line, ...others(lines.slice(at + 1))]);
}

function isSame(one: SourceEntry, other: SourceEntry): boolean {
  const essence = ({ disabled, options, comps }: SourceEntry): string =>
    [disabled, ...[...options].sort(), ...[...comps].sort()].join(' ');
  return essence(one) === essence(other);
}

function shown(entry: SourceEntry): string {
  return formatEntry({ ...entry, uri: entry.uri.includes('@') ? redactUrl(entry.uri) : entry.uri });
}

function planManaged(args: Args, context: Context): Plan {
  const { file } = args;
  if (args.clean_file && !file) throw new PinchError("'clean_file' needs 'file'");
  if (file !== undefined && (!isAbsolute(file) || file.endsWith('.sources'))) {
    throw new PinchError("'file' must be the absolute path of a .list file; write a .sources file with file.managed");
  }
  const wanted = wantedEntry(args);
  const before = readLists(...(file ? [file] : []));
  const after = including(before, wanted, args);
  const listChanges = changedFiles(before, after).length > 0;
  const key = planKey(context, args, wanted, listChanges);
  if (!listChanges && !key) return { comment: 'The repository is already configured' };
  const changes: Dict = dict({ repo: listChanges ? shown(wanted) : undefined, key: key?.path });
  return {
    comment: 'The repository would be configured',
    changes,
    apply(): Outcome {
      key?.write();
      writeLists(context, before, after);
      try {
        if (args.refresh ?? args.refresh_db ?? true) refreshLists(context);
        return { comment: 'The repository was configured' };
      } catch (error) {
        if (!(error instanceof PinchError)) throw error;
        return { result: false, comment: `The repository was configured, but ${error.message}`, changes };
      }
    },
  };
}

export const repoStates: readonly StateDeclaration[] = [
  defineState({
    name: 'pkgrepo.managed',
    doc: 'An apt repository is configured, with its key.',
    params: { ...params, ...otherSystemsParams },
    sources: ({ key_url }) => treeSources({ source: key_url }),
    check: planManaged,
  }),
  defineState({
    name: 'pkgrepo.absent',
    doc: 'An apt repository is not configured. Its key stays.',
    params: { name, ppa, keyid: refused('keyid', "remove the key's file with file.absent") },
    check(args, context): Plan {
      // Formulas pass the short names of other systems' repositories, which apt cannot have.
      const entry = /\s|^ppa:/.test(args.name) ? entryOf(args.name) : undefined;
      if (!entry) return { comment: 'The repository is absent' };
      const stanzas = sourceFiles().find(
        (path) => path.endsWith('.sources') && stanzasOffer(readText(path) ?? '', entry),
      );
      if (stanzas) throw new PinchError(`the repository is in ${stanzas}, whose format pkgrepo does not edit`);
      const before = readLists();
      const after = without(before, entry);
      if (changedFiles(before, after).length === 0) return { comment: 'The repository is absent' };
      return {
        comment: 'The repository would be removed',
        changes: dict({ repo: shown(entry) }),
        apply(): Outcome {
          writeLists(context, before, after);
          return { comment: 'The repository was removed' };
        },
      };
    },
  }),
];
