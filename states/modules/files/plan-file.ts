// Bringing one whole file to its content, owner and mode: the heart of managed, serialize and recurse.
import { rmSync, type Stats } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import type { Context } from '../../context.ts';
import type { Outcome, Plan } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { defaulted, flag, listOf, optional, text } from '../../params.ts';
import { defaultFileMode, writeAtomically } from '../../system/atomic.ts';
import { run } from '../../system/command.ts';
import { inspect, resolveFolders, resolveLinks } from '../../system/paths.ts';
import { temporaryBeside } from '../../system/temporary.ts';
import { type Dict, dict } from '../../values/value.ts';
import { orOff, showChanges, textOrOff } from './arguments.ts';
import { type Checksum, hasChecksum } from './checksum.ts';
import { type Content, contentAt, describeChange, sameContent, writableOf } from './content.ts';
import { cacheFolder } from './download.ts';
import {
  attributesOf,
  enforceOwnership,
  ensureParent,
  folderModeFor,
  type Ownership,
  ownAttributes,
  ownershipChanges,
} from './ownership.ts';

export const writeParams = {
  backup: optional(textOrOff, "`minion` keeps each replaced version below `file_backup` in the device's cache."),
  show_changes: showChanges,
  follow_symlinks: defaulted(flag, true, 'Writes through a link at the name. Otherwise the link is replaced.'),
};

export const checkParams = {
  check_cmd: optional(
    orOff(listOf(text), []),
    'A command that must accept the new content, given as a file, before it is used.',
  ),
  tmp_dir: optional(text, 'Where the file for `check_cmd` is put.'),
  tmp_ext: defaulted(text, '', 'The ending of the file for `check_cmd`.'),
};

export interface WriteArgs {
  readonly backup?: string;
  readonly show_changes?: boolean;
  readonly check_cmd?: readonly string[];
  readonly tmp_dir?: string;
  readonly tmp_ext?: string;
  readonly follow_symlinks?: boolean;
  readonly makedirs?: boolean;
  readonly dir_mode?: number;
  /** False leaves the content of an existing file alone. */
  readonly replace?: boolean;
}

export interface Wanted {
  /** A plan holds no content, so that planning thousands of files takes little memory. */
  load(): Content;
  /** Where it is known, a file that has it needs no look at the content, which may be far away. */
  readonly checksum?: Checksum;
}

export interface FileSpec {
  readonly name: string;
  readonly ownership: Ownership;
  /** Asked only if the content matters. Without it, a missing file is created empty. */
  readonly wanted?: () => Wanted;
  /** Salt reports the mode of a new file from a source even if the state gives none. */
  readonly reportsDefaultMode?: boolean;
  readonly write?: typeof writeAtomically;
}

export function planFile(context: Context, spec: FileSpec, args: WriteArgs): Plan {
  const { name, ownership } = spec;
  const path = args.follow_symlinks === false ? resolveFolders(name) : resolveLinks(name);
  const found = inspect(path);
  if (!found) return planNewFile(context, spec, path, args);
  if (found.isDirectory()) throw new PinchError(`${name} is a directory`);
  const wanted = args.replace === false ? undefined : spec.wanted?.();
  const diff = wanted && describeReplacement(path, found, wanted, args.show_changes !== false);
  const others = ownershipChanges(ownership, found);
  if (diff === undefined && others.size === 0) return { comment: `File ${name} is as it should be` };
  return {
    comment: `File ${name} would be updated`,
    changes: new Map([...dict({ diff }), ...others]),
    apply() {
      if (wanted && diff !== undefined) {
        const content = wanted.load();
        validate(content, ownership, args);
        if (found.isFile()) keepBackup(context, path, found, args.backup);
        write(context, spec, path, content);
      } else enforceOwnership(context, path, { ...ownership, mode: ownership.mode ?? found.mode & 0o7777 });
      return { comment: `File ${name} was updated` };
    },
  };
}

/** Nothing if the content is right. */
function describeReplacement(path: string, found: Stats, wanted: Wanted, show: boolean): string | undefined {
  if (found.isSymbolicLink()) return 'Replace symbolic link with regular file';
  const before = contentAt(path);
  if (wanted.checksum && hasChecksum(before, wanted.checksum)) return undefined;
  const after = wanted.load();
  if (sameContent(before, after)) return undefined;
  return show ? describeChange(before, after) : '<show_changes=False>';
}

function planNewFile(context: Context, spec: FileSpec, path: string, args: WriteArgs): Plan {
  const { name, ownership } = spec;
  const wanted = spec.wanted?.();
  return {
    comment: `File ${name} would be created`,
    changes: dict({ newfile: name }),
    apply(): Outcome {
      const content = wanted?.load() ?? Buffer.alloc(0);
      validate(content, ownership, args);
      const folders = { ...ownership, mode: args.dir_mode ?? folderModeFor(ownership.mode) };
      ensureParent(context, path, args.makedirs ?? false, folders);
      write(context, spec, path, content);
      const made: Dict = wanted ? dict({ diff: 'New file' }) : dict({ new: `file ${name} created` });
      const mode = ownership.mode ?? (spec.reportsDefaultMode ? defaultFileMode() : undefined);
      const changes = new Map([...made, ...ownershipChanges({ ...ownership, mode }, ownAttributes())]);
      return { comment: `File ${name} was created`, changes };
    },
  };
}

function write(context: Context, spec: FileSpec, path: string, content: Content): void {
  context.host.beforeChange(path);
  (spec.write ?? writeAtomically)(path, writableOf(content, path), spec.ownership);
}

/** Runs `action` on a file with this content, which only its owner can read. */
function withTemporaryFile<T>(
  content: Content,
  options: { readonly folder?: string; readonly suffix?: string; readonly uid?: number; readonly gid?: number },
  action: (path: string) => T,
): T {
  const path = temporaryBeside(join(options.folder || tmpdir(), 'file')) + (options.suffix ?? '');
  writeAtomically(path, writableOf(content, path), { uid: options.uid, gid: options.gid, mode: 0o600 });
  try {
    return action(path);
  } finally {
    rmSync(path, { force: true });
  }
}

function validate(content: Content, { uid, gid }: Ownership, { check_cmd, tmp_dir, tmp_ext }: WriteArgs): void {
  if (!check_cmd?.length) return;
  withTemporaryFile(content, { folder: tmp_dir, suffix: tmp_ext, uid, gid }, (path) => {
    for (const command of check_cmd) {
      const { status, stdout } = run(['/bin/sh', '-c', `${command.trimEnd()} "$1"`, 'sh', path], { output: 'merged' });
      if (status !== 0)
        throw new PinchError(`check_cmd refused the new content (status ${status})\n${stdout}`.trimEnd());
    }
  });
}

function keepBackup(context: Context, path: string, found: Stats, given: string | undefined): void {
  const where = given || context.opts.get('backup_mode');
  if (where !== 'minion' && where !== 'both') return;
  const folder = cacheFolder(context, join('file_backup', dirname(path)));
  const backup = join(folder, `${basename(path).slice(0, 100)}_${new Date().toISOString()}`);
  writeAtomically(backup, writableOf(contentAt(path), backup), { ...attributesOf(found), mode: 0o600 });
}
