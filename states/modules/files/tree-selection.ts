// Which files, folders and links of the tree a file.recurse copies.
import { dirname } from 'node:path';
import type { Context } from '../../context.ts';
import { PinchError } from '../../errors.ts';
import type { Listing } from '../../files/file-server.ts';
import { treePath } from '../../files/paths.ts';
import { parseTreeUrl, type TreePlace } from '../../files/url.ts';
import { type ArgsOf, defaulted, flag, integer, listOf, optional, required, text } from '../../params.ts';
import { patternsParam } from './arguments.ts';
import { matchesAny } from './walk.ts';

export const selectionParams = {
  source: required(listOf(text), 'A salt:// folder. Of a list, the first that exists is used.'),
  include_pat: patternsParam('Copies only the paths that match.'),
  exclude_pat: patternsParam('Neither copies nor cleans the paths that match.'),
  maxdepth: optional(integer, 'How many levels of folders to go down.'),
  include_empty: defaulted(flag, false, 'Creates empty folders too.'),
  keep_symlinks: defaulted(flag, false, 'Copies a link as a link, not as what it points to.'),
};

/** Paths are relative to the source, which is itself `.`. */
export interface Selection {
  readonly files: Map<string, TreePlace>;
  readonly links: Map<string, string>;
  readonly folders: Set<string>;
}

export function selectFromTree(context: Context, args: ArgsOf<typeof selectionParams>): Selection {
  const { saltenv, prefix, files, folders, links } = findFolder(context, args.source);
  const selection: Selection = { files: new Map(), links: new Map(), folders: new Set() };
  const isChosen = (relative: string): boolean =>
    (args.maxdepth === undefined || relative.split('/').length <= args.maxdepth + 1) &&
    (!args.include_pat?.length || matchesAny(args.include_pat, relative)) &&
    !matchesAny(args.exclude_pat, relative);
  const keptLinks = args.keep_symlinks ? links : new Map<string, string>();
  const isBehindLink = (path: string): boolean =>
    keptLinks.size > 0 && path !== '.' && (keptLinks.has(dirname(path)) || isBehindLink(dirname(path)));
  const choose = (paths: Iterable<string>, take: (relative: string, path: string) => void): void => {
    for (const path of paths) {
      const relative = path.slice(prefix.length);
      if (isChosen(relative) && !isBehindLink(path)) take(relative, path);
    }
  };
  choose(new Set([...files, ...keptLinks.keys()]), (relative, path) => {
    const link = keptLinks.get(path);
    if (link === undefined) selection.files.set(relative, { saltenv, path });
    else selection.links.set(relative, link);
    selection.folders.add(dirname(relative));
  });
  if (args.include_empty)
    choose(
      folders.filter((path) => !keptLinks.has(path)),
      (relative) => selection.folders.add(relative),
    );
  return selection;
}

function findFolder(context: Context, urls: readonly string[]): Listing & { saltenv: string; prefix: string } {
  for (const url of urls) {
    const place = parseTreeUrl(context, url);
    if (!place) throw new PinchError('the source of file.recurse must be a salt:// folder');
    const { saltenv } = place;
    const folder = treePath(place.path);
    if (folder === undefined) continue;
    const listing = context.files.list(saltenv, folder);
    const exists =
      listing.files.length + listing.folders.length > 0 ||
      context.files.list(saltenv, treePath(dirname(folder))).folders.includes(folder);
    if (exists) return { saltenv, prefix: folder && `${folder}/`, ...listing };
  }
  throw new PinchError(`there is no folder ${urls.join(' or ')} in the environment '${context.saltenv}'`);
}
