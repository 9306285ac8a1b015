// A reclass inventory: each node is its classes, merged depth first, with its own file on top.
import { InputUnavailable, PinchError } from '../../states/errors.ts';
import type { FileServer } from '../../states/files/file-server.ts';
import { didYouMean } from '../../states/suggest.ts';
import { regexMatch } from '../../states/text/regex.ts';
import { equals } from '../../states/values/compare.ts';
import { repr, str } from '../../states/values/print.ts';
import { type Dict, dict, truthy, type Value } from '../../states/values/value.ts';
import { remembered } from '../cache.ts';
import { type ClassUse, type Entity, entityOf } from './entity.ts';
import { mappedClasses } from './mappings.ts';
import type { ReclassOptions } from './options.ts';
import { type Branch, mergeBranches, parseText } from './parameters.ts';
import type { Query } from './query.ts';
import { hasMarks } from './references.ts';
import { MissingReference, Resolver } from './resolve.ts';
import { className, EntityFolder, nodeNamer } from './storage.ts';

const DEEPEST_CLASS = 100;

/** What has been merged so far. */
interface Merged {
  readonly classes: Set<string>;
  readonly applications: Set<string>;
  parameters: Branch;
  exports: Branch;
}

interface MergedNode extends Merged {
  readonly environment: string;
  readonly entities: readonly Entity[];
  readonly resolver: Resolver;
}

export interface InventoryNode {
  readonly environment: string;
  readonly classes: string[];
  readonly applications: string[];
  /** Parts of it are shared between nodes, and must not be changed. */
  readonly parameters: Dict;
  readonly exports: Dict;
  /** In the order of merging. */
  readonly entities: readonly Entity[];
}

function nothingMerged(): Merged {
  return { classes: new Set(), applications: new Set(), parameters: new Map(), exports: new Map() };
}

function mergeOnto(
  base: Merged,
  over: Pick<Merged, 'parameters' | 'exports'>,
  classes: Iterable<string>,
  applications: Iterable<string>,
): void {
  for (const name of classes) base.classes.add(name);
  for (const name of applications) base.applications.add(name);
  base.parameters = mergeBranches(base.parameters, over.parameters, '');
  base.exports = mergeBranches(base.exports, over.exports, '');
}

export class Inventory {
  private readonly nodes: EntityFolder;
  private readonly classes: EntityFolder;
  /** The nodes that queries have looked at. */
  private readonly queried = new Map<string, MergedNode>();
  private readonly answers = new Map<string, Value>();

  constructor(
    trees: FileServer,
    private readonly options: ReclassOptions,
  ) {
    this.nodes = new EntityFolder(trees, options.nodes_uri, nodeNamer(options.compose_node_name));
    this.classes = new EntityFolder(trees, options.classes_uri, className);
  }

  names(): string[] {
    return this.nodes.names();
  }

  has(name: string): boolean {
    return this.nodes.stem(name) !== undefined;
  }

  /** `given` is merged before the node's classes. */
  node(name: string, given?: Dict): InventoryNode {
    const merged = (given ? undefined : this.queried.get(name)) ?? this.merge(name, given);
    const { environment, entities, resolver } = merged;
    return {
      environment,
      classes: [...merged.classes],
      applications: [...merged.applications],
      parameters: resolver.value(merged.parameters) as Dict,
      exports: resolver.value(merged.exports) as Dict,
      entities,
    };
  }

  private entity(name: string): Entity {
    const entity = this.nodes.get(name);
    if (entity) return entity;
    throw new PinchError(
      `the inventory has no node '${name}' in ${this.nodes.folder}${didYouMean(name, this.names())}`,
    );
  }

  private environmentOf(name: string): string {
    return this.entity(name).environment ?? this.options.default_environment;
  }

  /** What comes before the node's own classes. */
  private preamble(name: string, given: Dict | undefined): Entity[] {
    const { options } = this;
    const matched = options.class_mappings_match_path ? (this.nodes.stem(name) ?? name) : name;
    const automatic = dict({
      name: dict({ full: name, short: name.split('.')[0] }),
      environment: this.environmentOf(name),
    });
    const scalars = str(options.scalar_parameters);
    const parts = {
      class_mappings:
        options.class_mappings.length > 0 && dict({ classes: mappedClasses(options.class_mappings, matched) }),
      pillar: given && dict({ parameters: given }),
      automatic_parameters: options.automatic_parameters && dict({ parameters: dict({ _reclass_: automatic }) }),
      scalar_parameters:
        truthy(options.scalar_parameters) &&
        dict({ parameters: dict({ [scalars]: this.entity(name).written.get(scalars) ?? dict() }) }),
    };
    return Object.entries(parts).flatMap(([source, data]) => (data ? [entityOf('', data, source)] : []));
  }

  private merge(name: string, given?: Dict): MergedNode {
    const environment = this.environmentOf(name);
    const entities: Entity[] = [];
    const seen = new Set<string>();
    const whole = nothingMerged();
    const resolverOf = ({ parameters }: Merged): Resolver =>
      new Resolver(parameters, {
        options: this.options,
        entities,
        ask: (...question) => this.ask(environment, ...question),
      });

    const add = (entity: Entity, base: Merged, above: readonly string[]): Merged => {
      for (const use of entity.classes) {
        const used = hasMarks(use.name) ? resolveName(use, [resolverOf(base), resolverOf(whole)]) : use.name;
        const inner = seen.has(used) ? undefined : this.findClass(used, use, above);
        if (!inner) continue;
        const descent = add(inner, nothingMerged(), [...above, used]);
        mergeOnto(base, descent, descent.classes, descent.applications);
        seen.add(used);
      }
      for (const application of entity.removed) base.applications.delete(application);
      mergeOnto(
        base,
        entity,
        entity.classes.map((use) => use.name),
        entity.applications,
      );
      entities.push(entity);
      return base;
    };

    for (const entity of [...this.preamble(name, given), this.entity(name)]) add(entity, whole, []);
    return { ...whole, environment, entities, resolver: resolverOf(whole) };
  }

  private findClass(name: string, { location }: ClassUse, above: readonly string[]): Entity | undefined {
    if (above.includes(name)) {
      throw new PinchError(
        `classes form a loop: ${[...above.slice(above.indexOf(name)), name].join(' -> ')}`,
        location,
      );
    }
    if (above.length >= DEEPEST_CLASS) throw new PinchError(`classes nest more than ${DEEPEST_CLASS} deep`, location);
    const entity = this.classes.get(name);
    const { ignore_class_notfound: ignores, ignore_class_notfound_regexp: patterns } = this.options;
    if (entity || (ignores && regexMatch(patterns.join('|'), name))) return entity;
    const hint = didYouMean(name, this.classes.names());
    throw new PinchError(`the class '${name}' is not in ${this.classes.folder}${hint}`, location);
  }

  /** Nodes that ask the same question share the answer. */
  private ask(environment: string, query: Query, against: readonly Value[]): Value {
    const scope = query.allEnvironments ? null : environment;
    return remembered(this.answers, repr([scope, query.text, ...against]), () => {
      const found: Dict = new Map();
      for (const name of this.names()) {
        try {
          const answer = this.askNode(name, scope, query, against);
          if (answer !== undefined) found.set(name, answer);
        } catch (error) {
          if (!(error instanceof PinchError) || error instanceof InputUnavailable) throw error;
          throw new PinchError(`a query needs the node '${name}': ${error.message}`);
        }
      }
      return query.exported ? found : [...found.keys()];
    });
  }

  private askNode(name: string, scope: string | null, query: Query, against: readonly Value[]): Value | undefined {
    if (this.options.inventory_ignore_failed_node && !this.isReadable(name)) return undefined;
    if (scope !== null && this.environmentOf(name) !== scope) return undefined;
    const { resolver, exports } = remembered(this.queried, name, () => this.merge(name));
    const lenient = query.ignoreErrors || this.options.inventory_ignore_failed_render;
    const exported = (keys: readonly string[]): Value | undefined => {
      try {
        const found = resolver.find(exports, keys);
        return found === undefined ? undefined : resolver.value(found, lenient);
      } catch (error) {
        if (lenient && error instanceof MissingReference) return undefined;
        throw error;
      }
    };
    const answer = query.exported ? exported(query.exported) : name;
    const matches = query.tests.reduce((sofar, test, index) => {
      const value = exported(test.exported);
      const holds = value !== undefined && equals(value, against[index] ?? null) === test.equal;
      return test.join === 'and' ? sofar && holds : sofar || holds;
    }, true);
    return matches ? answer : undefined;
  }

  private isReadable(name: string): boolean {
    try {
      return this.nodes.get(name) !== undefined;
    } catch (error) {
      if (!(error instanceof PinchError) || error instanceof InputUnavailable) throw error;
      return false;
    }
  }
}

/** A class name sees the classes listed before it, and then all that the node has merged so far. */
function resolveName({ name, location }: ClassUse, resolvers: readonly Resolver[]): string {
  for (const resolver of resolvers) {
    try {
      return str(resolver.value(parseText(name, 'classes', location)));
    } catch (error) {
      if (!(error instanceof MissingReference)) throw error;
    }
  }
  throw new PinchError(`the class name '${name}' refers to a parameter that no earlier class defines`, location);
}

/** A node as pillar, in the shape of reclass's Salt adapter. */
export function pillarOf(name: string, { parameters, applications, classes, environment }: InventoryNode): Dict {
  return new Map(parameters).set('__reclass__', dict({ nodename: name, applications, classes, environment }));
}
