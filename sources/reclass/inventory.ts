// A reclass inventory: each node is its classes, merged depth first, with its own file on top.
import { InputUnavailable, PinchError } from '../../states/errors.ts';
import type { FileServer } from '../../states/files/file-server.ts';
import { didYouMean } from '../../states/suggest.ts';

import { equals } from '../../states/values/compare.ts';
import { repr, str } from '../../states/values/print.ts';
import { type Dict, dict, truthy, type Value } from '../../states/values/value.ts';
import { remembered } from '../cache.ts';
import { ClassMerger, type Merged } from './classes.ts';
import { automaticEntity, type Entity, entityOf } from './entity.ts';
import { mappedClasses } from './mappings.ts';
import type { ReclassOptions } from './options.ts';

import type { Query } from './query.ts';

import { MissingReference, Resolver } from './resolve.ts';
import { className, EntityFolder, nodeNamer } from './storage.ts';

interface MergedNode {
  readonly environment: string;
  readonly merged: Merged;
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

export class Inventory {
  private readonly nodes: EntityFolder;
  private readonly merger: ClassMerger;
  /** The nodes that queries have looked at. */
  private readonly queried = new Map<string, MergedNode>();
  private readonly answers = new Map<string, Value>();

  constructor(
    trees: FileServer,
    private readonly options: ReclassOptions,
  ) {
    this.nodes = new EntityFolder(trees, options.nodes_uri, nodeNamer(options.compose_node_name));
    this.merger = new ClassMerger(new EntityFolder(trees, options.classes_uri, className), options);
  }

  names(): string[] {
    return this.nodes.names();
  }

  has(name: string): boolean {
    return this.nodes.stem(name) !== undefined;
  }

  /** `given` is merged before the node's classes. */
  node(name: string, given?: Dict): InventoryNode {
    const { environment, merged, resolver } = (given ? undefined : this.queried.get(name)) ?? this.merge(name, given);
    resolver.resetWork();
    return {
      environment,
      classes: [...merged.classes],
      applications: [...merged.applications],
      parameters: resolver.value(merged.parameters) as Dict,
      exports: resolver.value(merged.exports) as Dict,
      entities: merged.entities,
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
  private preamble(name: string, environment: string, given: Dict | undefined): Entity[] {
    const { options } = this;
    const entities: Entity[] = [];
    const add = (source: string, data: Record<string, Value>): void =>
      void entities.push(entityOf('', dict(data), source));
    if (options.class_mappings.length > 0) {
      const matched = options.class_mappings_match_path ? (this.nodes.stem(name) ?? name) : name;
      add('class_mappings', { classes: mappedClasses(options.class_mappings, matched) });
    }
    if (given) add('pillar', { parameters: given });
    if (options.automatic_parameters) entities.push(automaticEntity(name, environment));
    if (truthy(options.scalar_parameters)) {
      const key = str(options.scalar_parameters);
      add('scalar_parameters', { parameters: dict({ [key]: this.entity(name).written.get(key) ?? dict() }) });
    }
    return entities;
  }

  private merge(name: string, given?: Dict): MergedNode {
    const environment = this.environmentOf(name);
    const resolverOf = ({ parameters, entities }: Merged): Resolver =>
      new Resolver(parameters, {
        options: this.options,
        entities,
        ask: (query, against) => this.ask(environment, query, against),
      });
    const merged = this.merger.merge([...this.preamble(name, environment, given), this.entity(name)], resolverOf);
    return { environment, merged, resolver: resolverOf(merged) };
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
    const { resolver, merged } = remembered(this.queried, name, () => this.merge(name));
    resolver.resetWork();
    const lenient = query.ignoreErrors || this.options.inventory_ignore_failed_render;
    const exported = (keys: readonly string[]): Value | undefined => {
      try {
        const found = resolver.find(merged.exports, keys);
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

/** A node as pillar, in the shape of reclass's Salt adapter. */
export function pillarOf(name: string, { parameters, applications, classes, environment }: InventoryNode): Dict {
  return new Map(parameters).set('__reclass__', dict({ nodename: name, applications, classes, environment }));
}
