// The pillar of one tree of top and SLS files: `pillar_roots`, or a branch of git pillar.
import { InputUnavailable, type Location, PinchError } from '../../states/errors.ts';
import type { FileServer } from '../../states/files/file-server.ts';
import { lineOf } from '../../states/formats/yaml.ts';
import { integer } from '../../states/params.ts';
import { findSls, listSls, readTemplate, renderSls, slsVariables } from '../../states/render/sls.ts';
import { globMatch } from '../../states/text/glob.ts';
import { topPath } from '../../states/top/assign.ts';
import { compileEntry, readTop, type TopEntry } from '../../states/top/top.ts';
import { merge } from '../../states/values/merge.ts';
import { repr, str } from '../../states/values/print.ts';
import { type Dict, deepCopy, isDict, truthy, typeName, type Value } from '../../states/values/value.ts';
import { remembered } from '../cache.ts';
import type { Entity } from '../reclass/entity.ts';
import type { SourceSettings } from '../settings.ts';
import { tolerating, withoutValues } from './messages.ts';
import type { Renderer, Results, Subject } from './renderer.ts';
import { WatchedDict } from './watched.ts';

const DEEPEST_INCLUDE = 100;

/** What one file gave, below the keys that its includer put it at. */
export interface Contribution {
  readonly source: string;
  readonly data: Dict;
  /** The node and classes behind it, if it is from the inventory. */
  readonly entities?: readonly Entity[];
}

export interface Compiled {
  readonly data: Dict;
  /** In the order of merging. */
  readonly contributions: readonly Contribution[];
}

export const NO_PILLAR: Compiled = { data: new Map(), contributions: [] };

export function mergeCompiled(settings: SourceSettings, parts: readonly Compiled[]): Compiled {
  const options = { strategy: settings.pillar_source_merging_strategy, mergeLists: settings.pillar_merge_lists };
  return {
    data: parts.reduce((sum, { data }) => (sum.size === 0 ? data : merge(sum, data, options)), NO_PILLAR.data),
    contributions: parts.flatMap(({ contributions }) => contributions),
  };
}

/** Which top files are read, and which of their sections count. */
export interface Selection {
  readonly tops: readonly string[];
  /** The first of these that the top files have. By default, all count. */
  readonly sections?: readonly string[];
}

interface Target extends TopEntry {
  readonly matches: ReturnType<typeof compileEntry>;
}

interface Include {
  readonly name: string;
  readonly defaults?: Dict;
  readonly key?: string;
  readonly location: Location;
}

interface Rendered {
  readonly own: Compiled;
  readonly includes: readonly Include[];
}

/** The walk through one environment for one device. */
interface Walk {
  readonly subject: Subject;
  readonly saltenv: string;
  readonly optional: ReadonlySet<string>;
  /** Each file's own data. As in Salt, that is all that a second include of it brings. */
  readonly met: Map<string, Compiled>;
}

export class PillarTree {
  private readonly names = new Map<string, string[]>();
  private readonly paths = new Map<string, string | undefined>();
  private readonly results: Results = new Map();

  /** `label` says in messages where a file is from. */
  constructor(
    private readonly label: string,
    private readonly files: FileServer,
    private readonly renderer: Renderer,
    private readonly settings: SourceSettings,
  ) {}

  /** `known` is the pillar so far, which the top file's targets and the other files can read. */
  compile(subject: Subject, selection: Selection, known: Dict = subject.pillar): Compiled {
    const targets = this.targets(subject, selection);
    const informed = { ...subject, pillar: known };
    const device = { id: subject.id, grains: new WatchedDict(subject.grains, subject.onGrainRead), pillar: known };
    const parts = [...targets].flatMap(([saltenv, entries]) => {
      const ignoring = entries.filter(({ options }) => truthy(options.get('ignore_missing')));
      const optional = new Set(ignoring.flatMap(({ names }) => names));
      const walk = { subject: informed, saltenv, optional, met: new Map() };
      const wanted = new Map<string, Location>();
      for (const { names, location } of entries.filter(({ matches }) => matches(device))) {
        for (const name of names) if (!wanted.has(name)) wanted.set(name, location);
      }
      return [...wanted].flatMap(([pattern, location]) => {
        const names = this.matching(saltenv, pattern);
        return (names.length > 0 ? names : [pattern]).map((name) => this.sls(walk, name, new Map(), location, 0));
      });
    });
    return mergeCompiled(this.settings, parts);
  }

  /** By section, in their order. An equal target replaces an earlier one and keeps its place. */
  private targets(subject: Subject, { tops, sections }: Selection): Map<string, Target[]> {
    const all = tops.flatMap((saltenv) => tolerating(subject.onError, [], () => this.top(subject, saltenv)));
    const only = sections?.find((name) => all.some(({ saltenv }) => saltenv === name));
    const bySection = new Map<string, Map<string, Target>>();
    for (const entry of all.filter(({ saltenv }) => !sections || saltenv === only)) {
      remembered(bySection, entry.saltenv, () => new Map()).set(entry.target, entry);
    }
    const order = ({ options }: Target): number => integer.read(options.get('order') ?? 0) ?? 0;
    return new Map(
      Array.from(bySection, ([saltenv, entries]) => [
        saltenv,
        [...entries.values()].sort((a, b) => order(a) - order(b)),
      ]),
    );
  }

  private top(subject: Subject, saltenv: string): Target[] {
    if (!this.files.environments().includes(saltenv)) return [];
    return this.renderer.render(this.results, saltenv, subject, this.files, saltenv, (context) => {
      let entries: TopEntry[];
      try {
        entries = readTop(context, topPath(context.opts)) ?? [];
      } catch (error) {
        throw withoutValues(error, { file: topPath(context.opts) });
      }
      return entries.map((entry) => {
        try {
          return { ...entry, matches: compileEntry(context, entry, () => undefined) };
        } catch (error) {
          if (!(error instanceof PinchError) || error instanceof InputUnavailable) throw error;
          // As in Salt, a malformed target or word matches nothing and leaves the others working.
          return { ...entry, matches: () => false };
        }
      });
    });
  }

  private matching(saltenv: string, pattern: string): string[] {
    if (!/[*?[]/.test(pattern)) return this.path(saltenv, pattern) === undefined ? [] : [pattern];
    return remembered(this.names, `${saltenv}\0${pattern}`, () =>
      listSls(this.files, saltenv).filter((name) => globMatch(pattern, name)),
    );
  }

  private path(saltenv: string, name: string): string | undefined {
    return remembered(this.paths, `${saltenv}\0${name}`, () => findSls(this.files, saltenv, name));
  }

  private sls(walk: Walk, name: string, defaults: Dict, wantedAt: Location, depth: number): Compiled {
    return tolerating(walk.subject.onError, NO_PILLAR, () => this.withIncludes(walk, name, defaults, wantedAt, depth));
  }

  private withIncludes(walk: Walk, name: string, defaults: Dict, wantedAt: Location, depth: number): Compiled {
    const path = this.path(walk.saltenv, name);
    if (path === undefined) return this.missing(walk, name, wantedAt);
    if (depth > DEEPEST_INCLUDE) throw new PinchError(`includes nest more than ${DEEPEST_INCLUDE} deep`, wantedAt);
    const { own, includes } = this.render(walk, name, path, defaults);
    walk.met.set(name, own);
    if (includes.length === 0) return own;
    // As in Salt, defaults carry on to the plain includes that follow them.
    let inherited = defaults;
    const included = includes.flatMap((include) => {
      inherited = include.defaults ?? inherited;
      return this.includedNames(walk.saltenv, include.name, name, path).map((each) =>
        nested(walk.met.get(each) ?? this.sls(walk, each, inherited, include.location, depth + 1), include.key),
      );
    });
    return mergeCompiled(
      this.settings,
      this.settings.pillar_includes_override_sls ? [own, ...included] : [...included, own],
    );
  }

  private missing({ saltenv, optional }: Walk, name: string, wantedAt: Location): Compiled {
    const isConfigured = this.files.environments().includes(saltenv);
    // A branch of git pillar often carries a copy of base's section.
    if (isConfigured ? optional.has(name) : saltenv === 'base') return NO_PILLAR;
    const what = isConfigured ? `file '${name}' in the environment` : 'environment';
    throw new PinchError(`${this.label} has no ${what} '${saltenv}'`, wantedAt);
  }

  /** Salt looks a relative name up from the top of the tree too, and first. */
  private includedNames(saltenv: string, written: string, includer: string, path: string): string[] {
    const folder = includer.split('.').slice(0, path.endsWith('/init.sls') ? undefined : -1);
    const name = written.startsWith('.') ? [...folder, written.slice(1)].join('.') : written;
    const names = [written.replace(/^\.+/, '').replaceAll('/', '.'), name].flatMap((each) =>
      this.matching(saltenv, each),
    );
    return names.length > 0 ? names : [name];
  }

  private render({ subject, saltenv }: Walk, name: string, path: string, defaults: Dict): Rendered {
    const key = [saltenv, name, defaults.size > 0 ? repr(defaults) : ''].join('\0');
    return this.renderer.render(this.results, key, subject, this.files, saltenv, (context) => {
      const source = readTemplate(context, path);
      if (!source) throw new PinchError('the file has gone', { file: path });
      const { file } = source;
      let data: Value;
      try {
        data = renderSls(
          context,
          { ...source, secret: true },
          new Map([...slsVariables(name, path), ...deepCopy(defaults)]),
        );
      } catch (error) {
        throw withoutValues(error, { file });
      }
      if (!truthy(data)) return { own: NO_PILLAR, includes: [] };
      if (!isDict(data)) throw new PinchError(`a pillar file must be a mapping, not a ${typeName(data)}`, { file });
      const includes = readIncludes(data, file);
      data.delete('include');
      return { own: { data, contributions: [{ source: `${this.label} ${saltenv}: ${path}`, data }] }, includes };
    });
  }
}

function readIncludes(data: Dict, file: string): Include[] {
  const list = data.get('include');
  if (list === undefined) return [];
  if (!Array.isArray(list)) throw new PinchError("'include' must be a list", { file, line: lineOf(data, 'include') });
  return list.map((item, index) => {
    const location = { file, line: lineOf(list, index) };
    if (!isDict(item)) return { name: str(item), location };
    const [name = '', options] = [...item][0] ?? [];
    const defaults = isDict(options) ? (options.get('defaults') ?? new Map()) : undefined;
    if (!isDict(options) || !isDict(defaults)) {
      throw new PinchError("an include is a name, or a name with 'key' and a mapping of 'defaults' below it", location);
    }
    const key = options.get('key');
    return { name: str(name), defaults, key: key !== undefined && truthy(key) ? str(key) : undefined, location };
  });
}

function nested(compiled: Compiled, key: string | undefined): Compiled {
  if (key === undefined || compiled.data.size === 0) return compiled;
  const nest = (data: Dict): Dict => key.split(':').reduceRight((inner: Dict, name) => new Map([[name, inner]]), data);
  return {
    data: nest(compiled.data),
    contributions: compiled.contributions.map(({ source, data }) => ({ source, data: nest(data) })),
  };
}
