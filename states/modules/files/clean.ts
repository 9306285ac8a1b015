// What `clean: True` removes from a directory.
import { dirname, join } from 'node:path';
import type { StateContext } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { bind } from '../../params.ts';
import { inspect, resolveFolders, resolveLinks } from '../../system/paths.ts';
import { str } from '../../values/print.ts';
import type { Dict } from '../../values/value.ts';
import { absolutePath } from './arguments.ts';
import { type Selection, selectFromTree, selectionParams } from './tree-selection.ts';
import { type Entry, entriesBelow, isWithin, matchesAny } from './walk.ts';

export function pathsOf(root: string, { files, links, folders }: Selection): string[] {
  return [...files.keys(), ...links.keys(), ...folders].map((relative) => join(root, relative));
}

/** All below a resolved folder but what is excluded, is in `own`, or belongs to a required file state. */
export function findStrays(
  context: StateContext,
  root: string,
  exclude: readonly string[] | undefined,
  own: readonly string[] = [],
): Entry[] {
  if (!inspect(root)?.isDirectory()) return [];
  const entries = entriesBelow(root);
  const kept = new Set<string>();
  const keep = (path: string): void => {
    for (let each = path; !kept.has(each); each = dirname(each)) kept.add(each);
  };
  own.forEach(keep);
  for (const state of requiredFileStates(context)) pathsManagedBy(context, state, root).forEach(keep);
  for (const { path, relative } of entries) if (matchesAny(exclude, relative)) keep(path);
  return entries.filter(({ path }) => !kept.has(path));
}

/** Those that are not inside another. */
export function outermost(entries: readonly Entry[]): Entry[] {
  const paths = new Set(entries.map(({ path }) => path));
  return entries.filter(({ path }) => !paths.has(dirname(path)));
}

function requiredFileStates(context: StateContext): readonly Dict[] {
  if (!context.requiredStates) throw new PinchError("'clean' needs to know the run's other states");
  return context.requiredStates().filter((state) => state.get('state') === 'file');
}

function pathsManagedBy(context: StateContext, state: Dict, root: string): string[] {
  const name = absolutePath.read(state.get('name') ?? null);
  if (name === undefined) return [];
  const path = resolveFolders(name);
  if (state.get('fun') === 'recurse') {
    const scope = { ...context, saltenv: str(state.get('__env__') ?? context.saltenv) };
    return [path, ...pathsOf(resolveLinks(name), selectFromTree(scope, bind(selectionParams, [], state).args))];
  }
  const isInnerFolder = isWithin(root, path) && inspect(path)?.isDirectory();
  return isInnerFolder ? [path, ...entriesBelow(path).map((entry) => entry.path)] : [path];
}
