// Which states a device gets: the top files of all environments, merged and matched, and the inventory.
import type { Context } from '../context.ts';
import { isReportable, PinchError } from '../errors.ts';
import { str } from '../values/print.ts';
import { type Dict, isDict, truthy, type Value } from '../values/value.ts';
import { entryMatches, readTargets, readTop, reasonOf, type TopEntry } from './top.ts';

export interface Assignment {
  readonly saltenv: string;
  /** As the top file names it, so possibly a glob. */
  readonly sls: string;
  readonly reason: string;
}

/** Entries by section and target. An equal target replaces an earlier one and keeps its place. */
type Sections = Map<string, Map<string, TopEntry>>;

/** The option that says that `saltenv` comes from `env.pin`. */
export const PINNED_BY_MASTER = 'pinned_by_master';

function option(opts: Dict, key: string): string | undefined {
  const value = opts.get(key);
  return value !== undefined && truthy(value) ? str(value) : undefined;
}

/** The one environment that the device is confined to, if any. */
export function pinnedEnvironment(opts: Dict): string | undefined {
  return option(opts, 'saltenv') ?? option(opts, 'environment');
}

export function topPath(opts: Dict): string {
  return (option(opts, 'state_top') ?? 'top.sls').replace(/^salt:\/\//, '');
}

/** Every state that the device is assigned, in running order, with the reason. */
export function explainTop(context: Context): Assignment[] {
  const pinned = pinnedEnvironment(context.opts);
  const fromTop: Assignment[] = [];
  for (const [saltenv, entries] of mergeTops(context)) {
    if (pinned !== undefined && saltenv !== pinned) continue;
    for (const entry of entries.values()) fromTop.push(...assignmentsOf(context, entry));
  }
  const fromInventory = Array.from(context.host.assignedStates).flatMap(([saltenv, names]) =>
    (Array.isArray(names) ? names : [names]).map((sls) => ({
      saltenv: pinned ?? str(saltenv),
      sls: str(sls),
      reason: 'the inventory lists it as an application',
    })),
  );
  const inventoryFirst = truthy(context.opts.get('master_tops_first'));
  const [first, second] = inventoryFirst ? [fromInventory, fromTop] : [fromTop, fromInventory];
  const isNew = ({ saltenv, sls }: Assignment): boolean =>
    !first.some((other) => other.saltenv === saltenv && other.sls === sls);
  return [...byEnvironment([...first, ...second.filter(isNew)]).values()].flat();
}

export function byEnvironment(assignments: readonly Assignment[]): Map<string, Assignment[]> {
  const groups = new Map<string, Assignment[]>();
  for (const each of assignments) {
    if (!groups.has(each.saltenv)) groups.set(each.saltenv, []);
    groups.get(each.saltenv)?.push(each);
  }
  return groups;
}

function assignmentsOf(context: Context, entry: TopEntry): Assignment[] {
  if (!entryMatches(context, entry)) return [];
  const reason = reasonOf(entry);
  return entry.items.flatMap((item) => {
    if (item === null) return [];
    if (!isDict(item)) return [{ saltenv: entry.saltenv, sls: str(item), reason }];
    const nested = readTargets(entry.saltenv, item.get('subfilter') ?? new Map(), entry.location);
    // `- dev: tracing` takes a state from another environment.
    const borrowed = Array.from(item, ([saltenv, sls]) => ({ saltenv: str(saltenv), sls: str(sls), reason }));
    return [
      ...nested.flatMap((each) => assignmentsOf(context, each)),
      ...borrowed.filter(({ saltenv }) => context.files.environments().includes(saltenv)),
    ];
  });
}

function topEnvironments({ opts, files }: Context): readonly string[] {
  const only = pinnedEnvironment(opts) ?? option(opts, 'state_top_saltenv');
  if (only !== undefined) return [only];
  const order = opts.get('env_order');
  const known = files.environments();
  if (Array.isArray(order) && order.length > 0)
    return [...new Set(order.map(str))].filter((env) => known.includes(env));
  return [...new Set(['base', ...known])];
}

function mergeTops(context: Context): Sections {
  const { opts, files } = context;
  const strategy = option(opts, 'top_file_merging_strategy');
  const environments = topEnvironments(context);
  const read = (saltenv: string, section?: string): TopEntry[] =>
    readTop({ ...context, saltenv }, topPath(opts), section) ?? [];
  const sections: Sections = new Map();
  const add = (entry: TopEntry): void => {
    const section = sections.get(entry.saltenv) ?? new Map<string, TopEntry>();
    const earlier = strategy === 'merge_all' ? section.get(entry.target) : undefined;
    sections.set(entry.saltenv, section.set(entry.target, earlier ? joinEntries(earlier, entry) : entry));
  };

  if (strategy === 'merge_all') {
    for (const saltenv of environments) read(saltenv).forEach(add);
  } else if (strategy === 'same') {
    const fallback = option(opts, 'default_top') ?? 'base';
    for (const saltenv of environments) {
      const own = read(saltenv);
      const entries = own.length === 0 && environments.includes(fallback) ? read(fallback) : own;
      entries.filter((entry) => entry.saltenv === saltenv).forEach(add);
    }
  } else if (strategy === undefined || strategy === 'merge') {
    if (environments.includes('base')) read('base').forEach(add);
    for (const saltenv of environments) {
      if (saltenv === 'base' || sections.has(saltenv)) continue;
      const own = (): TopEntry[] => read(saltenv, saltenv);
      const isBranch = files.commit(saltenv) !== undefined && saltenv !== pinnedEnvironment(opts);
      (strategy === undefined && isBranch ? confined(context, saltenv, own) : own()).forEach(add);
    }
  } else {
    throw new PinchError(`top_file_merging_strategy must be merge, same or merge_all, not '${strategy}'`);
  }
  const pinned = pinnedEnvironment(opts);
  if (pinned !== undefined && truthy(opts.get(PINNED_BY_MASTER)) && !sections.has(pinned)) {
    // A branch that was cut from base still says `base:` in its top file, or has none.
    const own = read(pinned, 'base');
    for (const entry of own.length > 0 ? own : read('base', 'base')) add({ ...entry, saltenv: pinned });
  }
  return sections;
}

/**
 * Unless Salt's merge is asked for, a branch's top file counts for that branch alone:
 * it cannot assign states of other environments, and a fault in it does not stop them.
 */
function confined({ log }: Context, saltenv: string, read: () => TopEntry[]): TopEntry[] {
  const isOwn = (item: Value): boolean => !isDict(item) || item.has('subfilter') || item.has(saltenv);
  try {
    return read().map((entry) => ({ ...entry, items: entry.items.filter(isOwn) }));
  } catch (error) {
    if (!isReportable(error)) throw error;
    log.error(`the top file of the branch '${saltenv}' assigns nothing: ${error.message}`);
    return [];
  }
}

function joinEntries(earlier: TopEntry, later: TopEntry): TopEntry {
  const names = [...earlier.names, ...later.names.filter((name) => !earlier.names.includes(name))];
  return { ...earlier, matcher: (later.options.has('match') ? later : earlier).matcher, names, items: names };
}
