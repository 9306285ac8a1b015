// What the state top file and the pillar top file share: reading with includes, and matching.
import type { Context } from '../context.ts';
import { describeLocation, isReportable, type Location, PinchError } from '../errors.ts';
import { compileTarget } from '../match/target.ts';
import { matchesThisDevice } from '../match/this-device.ts';
import { type Locate, locator } from '../render/origin.ts';
import { findSls, listSls, readTemplate, renderSls } from '../render/sls.ts';
import { globMatch } from '../text/glob.ts';
import { str } from '../values/print.ts';
import { type Dict, isDict, truthy, typeName, type Value } from '../values/value.ts';

/** One target of a top file, with what it assigns. */
export interface TopEntry {
  /** The section that it stands in. */
  readonly saltenv: string;
  readonly target: string;
  /** Such as `compound` or `grain`. */
  readonly matcher: string;
  readonly names: readonly string[];
  /** The mappings of its list, merged: `match`, `order`, `ignore_missing` and so on. */
  readonly options: Dict;
  /** Its list as written. */
  readonly items: readonly Value[];
  readonly location: Location;
}

/**
 * The entries of the top file of `context.saltenv`, followed by those of the files that it includes.
 * Returns `undefined` if there is no such file. With `only`, the other sections are not even looked at.
 */
export function readTop(context: Context, path = 'top.sls', only?: string): TopEntry[] | undefined {
  const { files, saltenv } = context;
  if (!files.stat(saltenv, path)) return undefined;
  const entries: TopEntry[] = [];
  const paths = new Set([path]);
  for (const each of paths) {
    const source = readTemplate(context, each);
    const top = source ? renderSls(context, source, new Map()) : null;
    if (!source || !truthy(top)) continue;
    const { file } = source;
    if (!isDict(top))
      throw new PinchError(`a top file maps environments to targets, but this is a ${typeName(top)}`, { file });
    const locate = locator(top, file);
    for (const [section, body] of top) {
      const location = locate(top, section);
      if (section === 'include') for (const included of includedPaths(context, body, location)) paths.add(included);
      else if (only === undefined || str(section) === only)
        entries.push(...readTargets(str(section), body, location, locate));
    }
  }
  return entries;
}

function includedPaths({ files, saltenv, log }: Context, patterns: Value, location: Location): string[] {
  if (!Array.isArray(patterns)) throw new PinchError("'include' must be a list", location);
  const available = listSls(files, saltenv);
  return patterns.map(str).flatMap((pattern) => {
    const names = available.filter((name) => globMatch(pattern, name));
    if (names.length === 0) log.warn(`${describeLocation(location)}: no file matches the include '${pattern}'`);
    return names.flatMap((name) => findSls(files, saltenv, name) ?? []);
  });
}

/** Reads a mapping of targets to lists. */
export function readTargets(
  saltenv: string,
  targets: Value,
  section: Location,
  locate: Locate = () => section,
): TopEntry[] {
  if (!isDict(targets)) throw new PinchError(`'${saltenv}' must map targets to lists of names`, section);
  return Array.from(targets, ([target, items]) => {
    const location = locate(targets, target);
    if (!Array.isArray(items))
      throw new PinchError(`a list of names is missing after the target '${str(target)}'`, location);
    const options: Dict = new Map(items.filter(isDict).flatMap((item) => [...item]));
    const names = items.filter((item) => item !== null && !isDict(item)).map(str);
    const matcher = str(options.get('match') ?? 'compound');
    return { saltenv, target: str(target), matcher, names, options, items, location };
  });
}

/** Throws if the entry's target is malformed. */
export function compileEntry(
  { opts }: Context,
  entry: TopEntry,
  onBadWord?: (error: PinchError) => void,
): ReturnType<typeof compileTarget> {
  const nodegroups = opts.get('nodegroups');
  try {
    return compileTarget(entry.target, entry.matcher, {
      nodegroups: isDict(nodegroups) ? nodegroups : undefined,
      onBadWord,
    });
  } catch (error) {
    if (!isReportable(error)) throw error;
    throw new PinchError(error.reason, entry.location);
  }
}

/** As in Salt, a malformed target matches nothing and leaves the others working. */
export function entryMatches(context: Context, entry: TopEntry): boolean {
  return matchesThisDevice(context, entry.target, entry.matcher, { location: entry.location });
}

/** Says why a matching entry applies. */
export function reasonOf({ target, matcher, location }: TopEntry): string {
  return `${describeLocation(location)}: the ${matcher} target '${target}' matches`;
}
