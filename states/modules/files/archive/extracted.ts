import type { Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import { defineState, type Pending, type Plan, type StateContext } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { type ArgsOf, anything, defaulted, flag, optional, required, text } from '../../../params.ts';
import { makeFolders, remove, setAttributes } from '../../../system/entries.ts';
import { inspect, resolveFolders, resolveLinks } from '../../../system/paths.ts';
import { type Dict, dict } from '../../../values/value.ts';
import { absolutePath, atMostOne, oneOfAnyCase, ownerParams, pathParam } from '../arguments.ts';
import { ownershipChanges, ownershipOf } from '../ownership.ts';
import { chooseSource, hashParams, type Source, sourceList, treeSources } from '../source.ts';
import { entriesBelow, isWithin } from '../walk.ts';
import { install, withUnpacked } from './install.ts';
import { type Archive, checkMembers, type Member, pathOf } from './members.ts';
import { RecordFile } from './record.ts';
import { tarArchive } from './tar.ts';
import { zipArchive } from './zip.ts';

const params = {
  name: pathParam('The directory to unpack into.'),
  source: required(sourceList, 'A salt://, http(s):// or local archive.'),
  ...hashParams,
  source_hash_update: defaulted(flag, false, 'Unpacks again when `source_hash` changes.'),
  skip_files_list_verify: defaulted(flag, false, 'Looks for no missing files while `source_hash` stays the same.'),
  keep_source: optional(flag, 'False drops the download afterwards.'),
  keep: optional(flag, 'An older name for `keep_source`.'),
  archive_format: optional(oneOfAnyCase('tar', 'zip'), "By default the source's ending says which."),
  options: optional(text, 'Options for `tar` or `unzip`, such as `--strip-components=1`.'),
  list_options: optional(anything, 'Has no effect: `options` serves for listing too.'),
  use_cmd_unzip: optional(anything, 'Has no effect: `unzip` is used just when there are `options`.'),
  password: optional(text, "A zip archive's password."),
  extract_perms: defaulted(flag, true, "Keeps the modes of a zip archive's members."),
  if_missing: optional(absolutePath, 'Nothing is done if this path exists.'),
  enforce_toplevel: defaulted(flag, true, 'Refuses an archive that is not one single directory.'),
  overwrite: defaulted(flag, false, 'Unpacks on every run.'),
  force: defaulted(flag, false, 'Replaces paths that are of another type than their members.'),
  clean: defaulted(flag, false, "First removes the archive's top-level paths."),
  clean_parent: defaulted(flag, false, 'First removes the whole directory.'),
  ...ownerParams,
  enforce_ownership_on: optional(
    absolutePath,
    "What gets the owner and group; by default the archive's top-level paths.",
  ),
  trim_output: defaulted(anything, false, 'How many unpacked names to report; True means 100.'),
};

type Args = ArgsOf<typeof params>;

/** One archive on its way into one directory. */
interface Job {
  readonly args: Args;
  readonly context: StateContext;
  readonly source: Source;
  /** The directory, resolved. */
  readonly root: string;
  readonly members: readonly Member[];
  /** The first part of each member's path. */
  readonly tops: readonly string[];
}

export const extracted = defineState({
  name: 'archive.extracted',
  doc: 'Unpacks a tar or zip archive, if any of its members is missing.',
  params,
  sources: (args) => treeSources(args),
  check(args, context) {
    const { name, if_missing, enforce_ownership_on } = args;
    atMostOne({ clean: args.clean, clean_parent: args.clean_parent });
    atMostOne({ skip_files_list_verify: args.skip_files_list_verify, skip_verify: args.skip_verify });
    const root = resolveLinks(name);
    if (inspect(root)?.isDirectory() === false) throw new PinchError(`${name} exists and is not a directory`);
    if (enforce_ownership_on !== undefined && !isWithin(name, enforce_ownership_on)) {
      throw new PinchError(`'enforce_ownership_on' must be inside ${name}`);
    }
    if (if_missing !== undefined && inspect(if_missing, true)) return { comment: `${if_missing} exists` };
    ownershipOf(context, args);
    const source = chooseSource(context, { ...args, name: undefined });
    formatOf(args, source);
    const plan = (): Plan => planExtraction(args, context, source, root);
    if (source.kind === 'local') return plan();
    // As in Salt, a dry run fetches nothing, and so cannot tell.
    return {
      comment: `${source.label} would be fetched, and unpacked if any of it is missing`,
      changes: dict(),
      apply() {
        try {
          const inner = plan();
          return 'apply' in inner ? inner.apply() : inner;
        } finally {
          if ((args.keep_source ?? args.keep) === false) source.forget?.();
        }
      },
    };
  },
});

function formatOf({ archive_format, password }: Args, { label }: Source): 'tar' | 'zip' {
  const ending = /\.(?:(zip)|tar(?:\.\w+)?|t(?:gz|bz2?|xz|lz|zst))(?:\?.*)?$/i.exec(label);
  const format = archive_format ?? (ending && (ending[1] ? 'zip' : 'tar'));
  if (!format)
    throw new PinchError(`the name of ${label} does not tell its format: set 'archive_format' to tar or zip`);
  if (password !== undefined && format !== 'zip') throw new PinchError("'password' is for zip archives only");
  return format;
}

function openArchive(args: Args, source: Source): { archive: Archive; size: number } {
  // A download was checked as it came.
  if (source.checksum && source.kind !== 'web') source.content();
  const path = source.path();
  const size = inspect(path)?.size ?? 0;
  return {
    archive: formatOf(args, source) === 'zip' ? zipArchive(path, args) : tarArchive(path, size, args.options),
    size,
  };
}

function listMembers(args: Args, source: Source, file: RecordFile): readonly Member[] {
  const stats = source.kind === 'web' && source.checksum ? undefined : inspect(source.path());
  const identity = [source.checksum?.hex, stats?.ino, stats?.size, stats?.ctimeMs, args.options].join(' ');
  if (file.record.identity === identity && file.record.members) return file.record.members;
  const { archive, size } = openArchive(args, source);
  const members = archive.list();
  checkMembers(members, size);
  file.update({ identity, members });
  return members;
}

function kindOf(stats: Stats): Member['kind'] {
  return stats.isDirectory() ? 'folder' : stats.isSymbolicLink() ? 'link' : 'file';
}

function planExtraction(args: Args, context: StateContext, source: Source, root: string): Plan {
  const file = new RecordFile(context, args.name, source.label);
  const hash = source.checksum?.hex;
  const { extracted } = file.record;
  if (args.skip_files_list_verify && hash !== undefined && hash === extracted) {
    return { comment: `${source.label} was unpacked before` };
  }
  const members = listMembers(args, source, file);
  const paths = members.map(({ kind, name }) => ({ kind, path: pathOf(name) })).filter(({ path }) => path !== '.');
  const tops = [...new Set(paths.map(({ path }) => path.split('/')[0] ?? path))];
  if (paths.length === 0) throw new PinchError(`${source.label} holds nothing to unpack`);
  if (args.enforce_toplevel) refuseBomb(members);

  const found = paths.map((each) => ({ ...each, stats: inspect(join(root, each.path)) }));
  const misfits = found.filter(({ kind, stats }) => stats && kindOf(stats) !== kind).map(({ path }) => path);
  if (misfits.length > 0 && !args.force && !args.clean && !args.clean_parent) {
    throw new PinchError(
      `these are of another type than in the archive; 'force' would replace them:\n${misfits.join('\n')}`,
    );
  }
  const isOutdated = args.source_hash_update && extracted !== undefined && hash !== undefined && hash !== extracted;
  const job: Job = { args, context, source, root, members, tops };
  if (args.overwrite || isOutdated || misfits.length > 0 || found.some(({ stats }) => !stats)) {
    return {
      comment: `${source.label} would be unpacked into ${args.name}`,
      changes: dict(),
      apply() {
        const changes = extract(job, misfits);
        file.update({ extracted: hash });
        return { comment: `${source.label} was unpacked into ${args.name}`, changes };
      },
    };
  }
  if (extracted === undefined && hash !== undefined && !context.test) file.update({ extracted: hash });
  return planOwnership(job) ?? { comment: `All of ${source.label} is in ${args.name}` };
}

/** `./` counts as a directory, as it does in Salt. */
function refuseBomb(members: readonly Member[]): void {
  const named = members.filter(({ name }) => name !== '');
  const folders = new Set(
    named.filter(({ kind, name }) => kind === 'folder' || name.includes('/')).map(({ name }) => name.split('/')[0]),
  );
  if (folders.size > 1 || named.some(({ kind, name }) => kind === 'file' && !name.includes('/'))) {
    throw new PinchError("the archive is not one single directory; 'enforce_toplevel: False' accepts that");
  }
}

function extract(job: Job, misfits: readonly string[]): Dict {
  const { args, context, root, members } = job;
  const { archive } = openArchive(args, job.source);
  return withUnpacked(archive, members, args.clean_parent ? dirname(root) : root, (unpacked, names) => {
    const removed = makeRoom(job, misfits);
    const isNew = !inspect(root);
    makeFolders(context, root, { uid: ownershipOf(context, args).uid });
    install(context, unpacked, root, members);
    const ownership = planOwnership(job);
    ownership?.apply();
    const shown = args.trim_output === true ? 100 : Number(args.trim_output) || undefined;
    return dict({
      removed,
      'updated ownership': ownership && true,
      directories_created: isNew ? [`${args.name}/`] : undefined,
      extracted_files: names.slice(0, shown),
    });
  });
}

/** Returns what to report as removed. */
function makeRoom({ args, context, root, tops }: Job, misfits: readonly string[]): string | string[] | undefined {
  if (args.clean_parent) {
    if (!inspect(root)) return undefined;
    remove(context, root);
    return `Directory ${args.name}/ was removed prior to the extraction`;
  }
  const doomed = (args.clean ? tops : misfits).filter((path) => inspect(join(root, path)));
  const report = doomed.map(
    (path) => join(args.name, path) + (args.clean && inspect(join(root, path))?.isDirectory() ? '/' : ''),
  );
  for (const path of doomed) {
    const resolved = resolveFolders(join(root, path));
    if (isWithin(root, resolved)) remove(context, resolved);
  }
  return report.length > 0 ? report : undefined;
}

function planOwnership({ args, context, root, tops }: Job): Pending | undefined {
  const ownership = ownershipOf(context, args);
  if (ownership.uid === undefined && ownership.gid === undefined) return undefined;
  const { enforce_ownership_on } = args;
  const starts =
    enforce_ownership_on === undefined ? tops.map((top) => join(root, top)) : [resolveLinks(enforce_ownership_on)];
  const wrong = starts
    .flatMap((path) => {
      const stats = inspect(path);
      return stats ? [{ path, stats }, ...(stats.isDirectory() ? entriesBelow(path) : [])] : [];
    })
    .filter(({ stats }) => ownershipChanges(ownership, stats).size > 0);
  if (wrong.length === 0) return undefined;
  const changes = dict({ 'updated ownership': true });
  return {
    comment: `The owner of ${wrong.length} paths would be changed`,
    changes,
    apply() {
      for (const { path } of wrong) setAttributes(context, path, ownership);
      return { comment: `The owner of ${wrong.length} paths was changed`, changes };
    },
  };
}
