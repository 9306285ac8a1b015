// Resolves the references of one node, each when it is first needed.
import { describeLocation, PinchError } from '../../states/errors.ts';
import { str } from '../../states/values/print.ts';
import { type Dict, isDict, type Value } from '../../states/values/value.ts';
import { type Entity, originsIn } from './entity.ts';
import type { ReclassOptions } from './options.ts';
import {
  type Branch,
  type Layer,
  Layers,
  mergeBranches,
  type Parameter,
  type Piece,
  readKeys,
  sealed,
  Template,
} from './parameters.ts';
import type { Query } from './query.ts';
import { type PathPart, splitPath } from './references.ts';

const LONGEST_CHAIN = 250;
const DEEPEST_VALUE = 200;
/** Values plus characters in one parameter. References that repeat each other can double it at every step. */
const LARGEST_VALUE = 20_000_000;

/** A parameter whose top is known, though references may remain inside it. */
type Open = Exclude<Parameter, Template | Layers>;

export class MissingReference extends PinchError {
  constructor(
    readonly template: Template,
    path: string,
  ) {
    super(`'${template.path}' refers to \${${path}}, which is not defined`, template.location);
  }
}

export interface Surroundings {
  readonly options: ReclassOptions;
  /** The node's files, to say who gave a key. */
  readonly entities: readonly Entity[];
  /** Answers a query, given the values that its tests compare with. */
  ask(query: Query, against: readonly Value[]): Value;
}

/** The size of each mapping and list that is known to hold no references. All nodes share those of their classes. */
const finishedSizes = new WeakMap<object, number>();

function sizeOf(value: Value): number {
  if (typeof value === 'string') return value.length + 1;
  return typeof value === 'object' && value !== null ? (finishedSizes.get(value) ?? 1) : 1;
}

function kindOf(value: Open): 'a mapping' | 'a list' | 'a scalar' {
  return value instanceof Map ? 'a mapping' : Array.isArray(value) ? 'a list' : 'a scalar';
}

export class Resolver {
  private readonly opened = new Map<Template | Layers, Open>();
  private readonly finished = new Map<object, Value>();
  /** What is being worked out, outermost first. */
  private readonly opening: (Template | Layers)[] = [];
  private readonly finishing: (Template | Layers)[] = [];

  constructor(
    private readonly parameters: Branch,
    private readonly surroundings: Surroundings,
  ) {}

  /**
   * The value with every reference resolved. It shares whatever held none.
   * With `dropMissing`, keys whose reference is not defined are left out.
   */
  value(parameter: Parameter, dropMissing = false, depth = 0): Value {
    if (parameter instanceof Template || parameter instanceof Layers) {
      const open = this.open(parameter);
      if (typeof open !== 'object' || open === null) return open;
      if (depth > DEEPEST_VALUE)
        throw new PinchError(`references nest '${parameter.path}' more than ${DEEPEST_VALUE} deep`);
      return this.within(this.finishing, parameter, () => this.value(open, dropMissing, depth));
    }
    if (!(parameter instanceof Map || Array.isArray(parameter))) return parameter;
    if (finishedSizes.has(parameter)) return parameter as Value;
    return this.finished.get(parameter) ?? this.finish(parameter, dropMissing, depth + 1);
  }

  /** The parameter at a path below `start`. As in reclass, a path can lead through a list but not end in one. */
  find(start: Branch, keys: readonly string[]): Parameter | undefined {
    let found: Parameter | undefined = start;
    for (const [index, key] of keys.entries()) {
      const container: Open | undefined = found === undefined ? undefined : this.open(found);
      const isIndex = index < keys.length - 1 && /^-?\d+$/.test(key);
      if (Array.isArray(container) && isIndex) found = container.at(Number(key));
      else found = container instanceof Map ? container.get(key) : undefined;
    }
    return found;
  }

  private finish(container: Branch | Parameter[], dropMissing: boolean, depth: number): Value {
    const result: Dict | Value[] = container instanceof Map ? new Map() : [];
    let [size, changed] = [1, false];
    for (const [key, item] of container.entries()) {
      try {
        const value = this.value(item, dropMissing, depth);
        if (isDict(result)) result.set(key, value);
        else result.push(value);
        size += sizeOf(value);
        changed ||= value !== item;
      } catch (error) {
        if (!(dropMissing && error instanceof MissingReference)) throw error;
        changed = true;
      }
    }
    this.checkSize(size, this.finishing.at(-1)?.path ?? 'parameters');
    const value = changed ? result : (container as Dict | Value[]);
    finishedSizes.set(value, size);
    if (changed && !dropMissing) this.finished.set(container, value);
    return value;
  }

  private checkSize(size: number, path: string): void {
    if (size > LARGEST_VALUE) throw new PinchError(`'${path}' grows beyond ${LARGEST_VALUE} values and characters`);
  }

  private open(parameter: Parameter): Open {
    if (!(parameter instanceof Template || parameter instanceof Layers)) return parameter;
    let open = this.opened.get(parameter);
    if (open === undefined) {
      open = this.within(this.opening, parameter, () =>
        parameter instanceof Template ? this.expand(parameter) : this.flatten(parameter),
      );
      this.opened.set(parameter, open);
    }
    return open;
  }

  private within<T>(chain: (Template | Layers)[], parameter: Template | Layers, work: () => T): T {
    if (chain.includes(parameter) || chain.length > LONGEST_CHAIN) {
      const loop = chain.slice(Math.max(0, chain.indexOf(parameter)));
      const paths = [...new Set(loop.map(({ path }) => path))];
      const problem = chain.includes(parameter)
        ? `references form a loop: ${[...paths, paths[0]].join(' -> ')}`
        : `'${paths[0]}' starts a chain of more than ${LONGEST_CHAIN} references`;
      throw new PinchError(problem, loop.find((each) => each instanceof Template)?.location);
    }
    chain.push(parameter);
    try {
      return work();
    } finally {
      chain.pop();
    }
  }

  /** A reference that stands alone keeps its type. */
  private expand(template: Template): Open {
    const [first] = template.pieces;
    if (first !== undefined && template.pieces.length === 1) return this.piece(first, template);
    return this.join(template.pieces, template);
  }

  private join(pieces: readonly Piece[], template: Template): string {
    let text = '';
    for (const piece of pieces) {
      text += str(this.value(this.piece(piece, template)));
      this.checkSize(text.length, template.path);
    }
    return text;
  }

  private piece(piece: Piece, template: Template): Open {
    if (typeof piece === 'string') return piece;
    if ('reference' in piece) return this.follow(piece.reference, template);
    const against = piece.tests.map((test) =>
      'own' in test.against ? this.value(this.follow([test.against.own], template)) : test.against.literal,
    );
    if (against.includes(null))
      throw new PinchError(`the query in '${template.path}' compares with null`, template.location);
    return this.surroundings.ask(piece, against);
  }

  private follow(pieces: readonly PathPart[], template: Template): Open {
    const found = this.find(this.parameters, splitPath(this.join(pieces, template)));
    // The path is named as it is written, because its inner references may stand for secrets.
    if (found === undefined) throw new MissingReference(template, spell(pieces));
    return this.open(found);
  }

  private flatten({ layers, path }: Layers): Open {
    const { options } = this.surroundings;
    let result: Open = null;
    let [isConstant, forgiven]: [boolean, MissingReference?] = [false];
    for (const [index, layer] of layers.entries()) {
      let value: Open = null;
      try {
        value = this.layer(layer, layers.length);
      } catch (error) {
        const replaced = index < layers.length - 1 && kindOf(result) === 'a scalar';
        const isOwn = error instanceof MissingReference && error.template === layer.value;
        if (!(isOwn && replaced && options.ignore_overwritten_missing_references)) throw error;
        forgiven = error;
      }
      if (isConstant && options.strict_constant_parameters)
        throw this.conflict(path, 'is a constant, but is given again');
      if (isConstant) continue;
      result = result === null || layer.replaces ? value : this.combine(result, value, path);
      isConstant = layer.constant ?? false;
    }
    if (forgiven && kindOf(result) !== 'a scalar') throw forgiven;
    return result;
  }

  private layer({ value }: Layer, count: number): Open {
    const open = this.open(value);
    return open instanceof Map && open !== value && count > 1 ? sealed(open) : open;
  }

  private combine(base: Open, over: Open, path: string): Open {
    if (base instanceof Map && over instanceof Map)
      return mergeBranches(readKeys(base, path), readKeys(over, path), path);
    if (Array.isArray(base) && Array.isArray(over)) {
      this.checkSize(base.length + over.length, path);
      return base.concat(over);
    }
    const { options } = this.surroundings;
    const [below, above] = [kindOf(base), kindOf(over)];
    if (below === 'a scalar') {
      if (above === 'a scalar' || (above === 'a mapping' && options.allow_dict_over_scalar)) return over;
      if (Array.isArray(over) && options.allow_list_over_scalar) return [base, ...over];
    } else if (above === 'a scalar') {
      const allowed = below === 'a list' ? options.allow_scalar_over_list : options.allow_scalar_over_dict;
      if (allowed || (over === null && options.allow_none_override)) return over;
    }
    throw this.conflict(path, `cannot merge ${above} over ${below} (a key that starts with ~ replaces instead)`);
  }

  private conflict(path: string, problem: string): PinchError {
    const origins = originsIn(this.surroundings.entities, splitPath(path));
    const places = origins.map(({ source, line }) => describeLocation({ file: source, line }));
    return new PinchError(`'${path}' ${problem}${places.length > 0 ? `; it is set in ${places.join(', ')}` : ''}`);
  }
}

function spell(parts: readonly PathPart[]): string {
  return parts.map((part) => (typeof part === 'string' ? part : `\${${spell(part.reference)}}`)).join('');
}
