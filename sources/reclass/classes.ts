// Merges the classes of a node: depth first, each once, and each before whoever names it.
import { PinchError } from '../../states/errors.ts';
import { didYouMean } from '../../states/suggest.ts';
import { regexMatch } from '../../states/text/regex.ts';
import { str } from '../../states/values/print.ts';
import { remembered } from '../cache.ts';
import type { ClassUse, Entity } from './entity.ts';
import type { ReclassOptions } from './options.ts';
import { type Branch, mergeBranches, parseText } from './parameters.ts';
import { hasMarks } from './references.ts';
import { MissingReference, type Resolver } from './resolve.ts';
import type { EntityFolder } from './storage.ts';

const DEEPEST_CLASS = 100;
const MOST_VARIANTS = 16;

/** An entity merged over the classes that it brought in. */
export class Merged {
  /** As they are listed, so possibly with references. */
  readonly classes = new Set<string>();
  readonly applications = new Set<string>();
  /** In the order of merging. */
  readonly entities: Entity[] = [];
  parameters: Branch = new Map();
  exports: Branch = new Map();
  /** The classes that it took in, and those that it passed over because the node had them already. */
  readonly taken = new Set<string>();
  readonly passedOver = new Set<string>();
  /** Whether a class name in it holds a reference. */
  dependsOnNode = false;

  addEntity(entity: Entity): void {
    for (const { name } of entity.classes) this.classes.add(name);
    for (const name of entity.removed) this.applications.delete(name);
    this.add(entity);
    this.entities.push(entity);
  }

  addClass(inner: Merged): void {
    for (const name of inner.classes) this.classes.add(name);
    for (const name of inner.passedOver) this.passOver(name);
    for (const name of inner.taken) this.taken.add(name);
    this.add(inner);
    for (const entity of inner.entities) this.entities.push(entity);
    this.dependsOnNode ||= inner.dependsOnNode;
  }

  passOver(name: string): void {
    if (!this.taken.has(name)) this.passedOver.add(name);
  }

  /** Whether merging its class now would come out the same. */
  fits(seen: ReadonlySet<string>): boolean {
    for (const name of this.passedOver) if (!seen.has(name)) return false;
    for (const name of this.taken) if (seen.has(name)) return false;
    return true;
  }

  private add({ applications, parameters, exports }: Entity | Merged): void {
    for (const name of applications) this.applications.add(name);
    this.parameters = mergeBranches(this.parameters, parameters, '');
    this.exports = mergeBranches(this.exports, exports, '');
  }
}

/** The merging of one node. */
interface Walk {
  readonly whole: Merged;
  readonly seen: Set<string>;
  /** The classes that are being merged, outermost first. */
  readonly above: string[];
  resolverOf(merged: Merged): Resolver;
}

export class ClassMerger {
  /** What each class gave earlier nodes. */
  private readonly variants = new Map<string, Merged[]>();

  constructor(
    private readonly classes: EntityFolder,
    private readonly options: ReclassOptions,
  ) {}

  merge(entities: readonly Entity[], resolverOf: Walk['resolverOf']): Merged {
    const walk: Walk = { whole: new Merged(), seen: new Set(), above: [], resolverOf };
    for (const entity of entities) this.add(entity, walk.whole, walk);
    return walk.whole;
  }

  private add(entity: Entity, base: Merged, walk: Walk): void {
    for (const use of entity.classes) {
      const isComputed = hasMarks(use.name);
      const name = isComputed ? resolveName(use, base, walk) : use.name;
      base.dependsOnNode ||= isComputed;
      if (walk.seen.has(name)) {
        base.passOver(name);
        continue;
      }
      const inner = this.variants.get(name)?.find((each) => each.fits(walk.seen)) ?? this.descend(name, use, walk);
      if (!inner) continue;
      base.addClass(inner);
      for (const taken of inner.taken) walk.seen.add(taken);
    }
    base.addEntity(entity);
  }

  private descend(name: string, use: ClassUse, walk: Walk): Merged | undefined {
    const entity = this.find(name, use, walk.above);
    if (!entity) return undefined;
    const merged = new Merged();
    walk.above.push(name);
    this.add(entity, merged, walk);
    walk.above.pop();
    merged.taken.add(name);
    const variants = remembered(this.variants, name, () => []);
    if (!merged.dependsOnNode && variants.length < MOST_VARIANTS) variants.push(merged);
    return merged;
  }

  private find(name: string, { location, name: written }: ClassUse, above: readonly string[]): Entity | undefined {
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
    const hint = written === name ? didYouMean(name, this.classes.names()) : ` (it is written as '${written}')`;
    throw new PinchError(`the class '${name}' is not in ${this.classes.folder}${hint}`, location);
  }
}

/** A class name sees the classes listed before it, and then all that the node has merged so far. */
function resolveName({ name, location }: ClassUse, base: Merged, { whole, resolverOf }: Walk): string {
  for (const merged of [base, whole]) {
    try {
      return str(resolverOf(merged).value(parseText(name, 'classes', location)));
    } catch (error) {
      if (!(error instanceof MissingReference)) throw error;
    }
  }
  throw new PinchError(`the class name '${name}' refers to a parameter that no earlier class defines`, location);
}
