import { dirname, join } from 'node:path';
import { defineState, type Outcome, type Pending, type Plan, type StateContext } from '../../declare.ts';
import { InputUnavailable, PinchError } from '../../errors.ts';
import { type ArgsOf, anything, defaulted, flag, optional } from '../../params.ts';
import { writeAtomically } from '../../system/atomic.ts';
import { makeFolders, remove } from '../../system/entries.ts';
import { inspect, resolveFolders, resolveLinks } from '../../system/paths.ts';
import { WriteBatch } from '../../system/write-batch.ts';
import { type Dict, dict } from '../../values/value.ts';
import { fileMode, modeOrKeep, ownerParams, pathParam } from './arguments.ts';
import { findStrays, outermost, pathsOf } from './clean.ts';
import { planDirectory } from './directory.ts';
import { planSymlink } from './links.ts';
import { planCopy } from './managed.ts';
import { ownershipOf } from './ownership.ts';
import { writeParams } from './plan-file.ts';
import { type Source, templateParams, treeSource } from './source.ts';
import { type Selection, selectFromTree, selectionParams } from './tree-selection.ts';
import type { Entry } from './walk.ts';

/** From this many changes on, one sync of the file system costs less than one for each file. */
const BATCH_FROM = 20;

const params = {
  name: pathParam('The directory.'),
  ...selectionParams,
  clean: defaulted(flag, false, 'Removes what is neither in the source nor managed by a required file state.'),
  ...ownerParams,
  dir_mode: optional(fileMode, 'The mode of directories.'),
  file_mode: optional(modeOrKeep, "The mode of files; `keep` takes each source's."),
  sym_mode: optional(fileMode, 'The mode of directories that are created for links.'),
  ...templateParams,
  replace: defaulted(flag, true, 'False leaves the content of existing files alone.'),
  force_symlinks: defaulted(flag, false, 'Replaces a file or directory where a link belongs.'),
  ...writeParams,
  makedirs: optional(anything, 'Has no effect: missing directories are always created.'),
  keep_source: optional(anything, 'Has no effect: nothing is downloaded.'),
};

type Args = ArgsOf<typeof params>;

/** The work on the paths of one directory, each of which may fail by itself. */
class Steps {
  readonly pending = new Map<string, Pending>();
  readonly failures: string[] = [];

  try(path: string, action: () => void): void {
    try {
      action();
    } catch (error) {
      if (!(error instanceof PinchError) || error instanceof InputUnavailable) throw error;
      this.failures.push(`${path}: ${error.message}`);
    }
  }

  plan(path: string, make: () => Plan): void {
    this.try(path, () => {
      const plan = make();
      if ('apply' in plan) this.pending.set(path, plan);
    });
  }

  outcome(comment: string, changes: Dict): Outcome {
    return this.failures.length > 0
      ? { result: false, comment: this.failures.join('\n'), changes }
      : { comment, changes };
  }
}

export const recurse = defineState({
  name: 'file.recurse',
  doc: 'Copies a folder of the tree, with all that is in it.',
  extra: 'Variables for the templates.',
  params,
  sources: ({ source }) => source,
  check(args, context) {
    const { name } = args;
    if (context.extra.has('mode')) throw new PinchError("file.recurse takes 'file_mode' and 'dir_mode', not 'mode'");
    const folders = ownershipOf(context, args, args.dir_mode);
    const selection = selectFromTree(context, args);
    const root = resolveLinks(name);
    const found = inspect(root);
    if (found && !found.isDirectory()) throw new PinchError(`${name} exists and is not a directory`);

    const batch = new WriteBatch();
    const steps: Steps = planSteps(args, context, selection, (...file) =>
      (steps.pending.size < BATCH_FROM ? writeAtomically : batch.write)(...file),
    );
    const strays = args.clean ? straysBeside(context, root, selection, args.exclude_pat) : [];
    const removed = strays.map(({ relative }) => join(name, relative));
    const predicted: Dict = new Map(
      [...steps.pending].flatMap(([path, { changes }]) => (changes.size > 0 ? [[path, changes]] : [])),
    );
    const isSettled = found && steps.pending.size + strays.length === 0;
    if (isSettled || (context.test && steps.failures.length > 0)) {
      return steps.outcome(`Directory ${name} is as it should be`, predicted);
    }
    return {
      comment: [`Directory ${name} would be updated`, ...removed.map((path) => `${path} would be removed`)].join('\n'),
      changes: predicted,
      apply() {
        if (!found) {
          makeFolders(context, root, folders);
          steps.pending.delete(name);
        }
        const changes = applySteps(steps, batch);
        for (const { path } of strays) steps.try(path, () => remove(context, path));
        if (removed.length > 0) changes.set('removed', removed);
        return steps.outcome(`Directory ${name} was updated`, changes);
      },
    };
  },
});

/** What is in a folder that a file will replace goes with that folder. */
function straysBeside(context: StateContext, root: string, selection: Selection, exclude?: readonly string[]): Entry[] {
  const strays = outermost(findStrays(context, root, exclude, pathsOf(root, selection)));
  return strays.filter(({ relative }) => !selection.files.has(dirname(relative)));
}

function planSteps(args: Args, context: StateContext, selection: Selection, write: typeof writeAtomically): Steps {
  const steps = new Steps();
  const owner = { user: args.user ?? args.owner, group: args.group };
  for (const relative of [...selection.folders].sort()) {
    const name = join(args.name, relative);
    const force = args.clean && inspect(name, true)?.isDirectory() === false;
    steps.plan(name, () => planDirectory({ name, ...owner, dir_mode: args.dir_mode, makedirs: true, force }, context));
  }
  for (const [relative, target] of selection.links) {
    const name = join(args.name, relative);
    const link = { name, target, ...owner, mode: args.sym_mode, makedirs: true, force: args.force_symlinks };
    steps.plan(name, () => planSymlink(context, link));
  }
  const fileArgs = { ...args, mode: args.file_mode, makedirs: true };
  for (const [relative, place] of selection.files) {
    const name = join(args.name, relative);
    const choose = (): Source => treeSource(context, `salt://${place.path}?saltenv=${place.saltenv}`, place);
    const plan = (): Plan => planCopy(context, { name, write }, choose, fileArgs);
    const isBlocked = args.clean && args.replace && inspect(name)?.isDirectory();
    steps.plan(name, isBlocked ? () => planInPlaceOfFolder(context, name, plan) : plan);
  }
  return steps;
}

function planInPlaceOfFolder(context: StateContext, name: string, planFile: () => Plan): Pending {
  return {
    comment: `Directory ${name} would be replaced by a file`,
    changes: dict(),
    apply() {
      remove(context, resolveFolders(name));
      const plan = planFile();
      return 'apply' in plan ? plan.apply() : plan;
    },
  };
}

function applySteps(steps: Steps, batch: WriteBatch): Dict {
  const changes: Dict = new Map();
  try {
    for (const [path, plan] of steps.pending) {
      steps.try(path, () => changes.set(path, plan.apply().changes ?? plan.changes));
      if (batch.isFull) batch.commit();
    }
  } finally {
    batch.commit();
  }
  return changes;
}
