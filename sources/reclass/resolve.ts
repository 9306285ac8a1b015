// Resolves the references of one node, each when it is first needed.
import { describeLocation, PinchError } from '../../states/errors.ts';
import { str } from '../../states/values/print.ts';
import type { Dict, Value } from '../../states/values/value.ts';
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
import { Reference, splitPath } from './references.ts';

const LONGEST_CHAIN = 250;
/** About the bytes of one resolved node. References that repeat each other multiply them. */
const MOST_WORK = 32 * 2 ** 20;
const WORK_OF_A_VALUE = 32;

type Pending = Template | Layers;
/** A parameter whose top is known, though references may remain inside it. */
type Open = Exclude<Parameter, Pending>;

export class MissingReference extends PinchError {
  constructor(
    readonly template: Template,
    reference: Reference,
  ) {
    // It is named as it is written, because its inner references may stand for secrets.
    super(`'${template.path}' refers to ${reference}, which is not defined`, template.location);
  }
}

export interface Surroundings {
  readonly options: ReclassOptions;
  /** The node's files, to say who gave a key. */
  readonly entities: readonly Entity[];
  /** Answers a query, given the values that its tests compare with. */
  ask(query: Query, against: readonly Value[]): Value;
}

function isPending(parameter: Parameter | undefined): parameter is Pending {
  return parameter instanceof Template || parameter instanceof Layers;
}

function kindOf(value: Open): 'a mapping' | 'a list' | 'a scalar' {
  return value instanceof Map ? 'a mapping' : Array.isArray(value) ? 'a list' : 'a scalar';
}

export class Resolver {
  private readonly opened = new Map<Pending, Open>();
  /** What is being worked out, outermost first. */
  private readonly opening: Pending[] = [];
  private readonly filling: Pending[] = [];
  private work = 0;

  constructor(
    private readonly parameters: Branch,
    private readonly surroundings: Surroundings,
  ) {}

  /**
   * The value with every reference resolved. It shares whatever held none.
   * With `dropMissing`, keys whose reference is not defined are left out.
   */
  value(parameter: Parameter, dropMissing = false): Value {
    if (!isPending(parameter)) return this.fill(parameter, dropMissing);
    const open = this.open(parameter);
    if (typeof open !== 'object' || open === null) return open;
    enter(this.filling, parameter);
    try {
      return this.fill(open, dropMissing);
    } finally {
      this.filling.pop();
    }
  }

  /** Starts the count of work afresh, for a resolver that is asked many times. */
  resetWork(): void {
    if (this.filling.length + this.opening.length === 0) this.work = 0;
  }

  /** The parameter at a path below `start`. As in reclass, a path can lead through a list but not end in one. */
  find(start: Branch, keys: readonly string[]): Parameter | undefined {
    let found: Parameter | undefined = start;
    let left = keys.length;
    for (const key of keys) {
      const container: Open | undefined = isPending(found) ? this.open(found) : found;
      left -= 1;
      if (container instanceof Map) found = container.get(key);
      else found = Array.isArray(container) && left > 0 && /^-?\d+$/.test(key) ? container.at(Number(key)) : undefined;
    }
    return found;
  }

  private fill(open: Open, dropMissing: boolean): Value {
    if (open instanceof Map) return this.fillBranch(open, dropMissing);
    if (!Array.isArray(open)) return open;
    const items = open.map((item) => this.child(item, dropMissing));
    return items.every((item, index) => item === open[index])
      ? (open as Value[])
      : items.filter((item) => item !== undefined);
  }

  private fillBranch(branch: Branch, dropMissing: boolean): Dict {
    let result = branch;
    branch.forEach((item, key) => {
      const value = this.child(item, dropMissing);
      if (value === item) return;
      if (result === branch) result = new Map(branch);
      if (value === undefined) result.delete(key);
      else result.set(key, value);
    });
    return result as Dict;
  }

  private child(item: Parameter, dropMissing: boolean): Value | undefined {
    this.spend(WORK_OF_A_VALUE + (typeof item === 'string' ? item.length : 0));
    if (typeof item !== 'object') return item;
    try {
      const value = this.value(item, dropMissing);
      if (typeof value === 'string') this.spend(value.length);
      return value;
    } catch (error) {
      if (dropMissing && error instanceof MissingReference) return undefined;
      throw error;
    }
  }

  private spend(amount: number): void {
    this.work += amount;
    if (this.work <= MOST_WORK) return;
    const path = (this.filling[0] ?? this.opening[0])?.path ?? 'parameters';
    throw new PinchError(`with '${path}', the node grows beyond ${MOST_WORK / 2 ** 20} MiB`);
  }

  private open(parameter: Parameter): Open {
    if (!isPending(parameter)) return parameter;
    const known = this.opened.get(parameter);
    if (known !== undefined) return known;
    enter(this.opening, parameter);
    try {
      const open = parameter instanceof Template ? this.expand(parameter) : this.flatten(parameter);
      this.opened.set(parameter, open);
      return open;
    } finally {
      this.opening.pop();
    }
  }

  /** A reference that stands alone keeps its type. */
  private expand(template: Template): Open {
    const { pieces } = template;
    return pieces.length === 1 ? this.piece(pieces[0] ?? '', template) : this.join(pieces, template);
  }

  private join(pieces: readonly Piece[], template: Template): string {
    let text = '';
    for (const piece of pieces) {
      const added = typeof piece === 'string' ? piece : str(this.value(this.piece(piece, template)));
      this.spend(added.length);
      text += added;
    }
    return text;
  }

  private piece(piece: Piece, template: Template): Open {
    if (typeof piece === 'string') return piece;
    if (piece instanceof Reference) return this.follow(piece, template);
    const against = piece.tests.map(({ against: other }) =>
      'own' in other ? this.value(this.follow(new Reference([other.own]), template)) : other.literal,
    );
    if (against.includes(null)) {
      throw new PinchError(`the query in '${template.path}' compares with null`, template.location);
    }
    return this.surroundings.ask(piece, against);
  }

  private follow(reference: Reference, template: Template): Open {
    const found = this.find(this.parameters, reference.keys ?? splitPath(this.join(reference.parts, template)));
    if (found === undefined) throw new MissingReference(template, reference);
    return this.open(found);
  }

  private flatten({ layers, path }: Layers): Open {
    const { options } = this.surroundings;
    let result: Open = null;
    let isConstant = false;
    let forgiven: MissingReference | undefined;
    for (const layer of layers) {
      let value: Open = null;
      try {
        value = this.layer(layer, layers.length);
      } catch (error) {
        const replaced = layer !== layers.at(-1) && kindOf(result) === 'a scalar';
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
      this.spend(base.length + over.length);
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

function enter(chain: Pending[], parameter: Pending): void {
  const repeated = chain.indexOf(parameter);
  if (repeated < 0 && chain.push(parameter) <= LONGEST_CHAIN) return;
  const loop = chain.slice(Math.max(0, repeated));
  const paths = [...new Set(loop.map(({ path }) => path))];
  if (repeated < 0) chain.pop();
  throw new PinchError(
    repeated < 0
      ? `'${paths[0]}' starts a chain of more than ${LONGEST_CHAIN} references`
      : `references form a loop: ${[...paths, paths[0]].join(' -> ')}`,
    loop.find((each) => each instanceof Template)?.location,
  );
}
