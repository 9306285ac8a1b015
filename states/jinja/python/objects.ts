// The values that exist only inside a template. A template reaches them through these hooks alone,
// never through JavaScript's properties.
import { PinchError } from '../../errors.ts';
import { equals } from '../../values/compare.ts';
import { repr } from '../../values/print.ts';
import { type Dict, Opaque, type Value } from '../../values/value.ts';
import type { Session } from '../session.ts';

export interface Arguments {
  readonly positional: readonly Value[];
  readonly keywords: ReadonlyMap<string, Value>;
}

export type Call = (args: Arguments, session: Session) => Value;

export abstract class TemplateObject extends Opaque {
  attribute?(name: string, session: Session): Value | undefined;
  call?(args: Arguments, session: Session): Value;
  iterate?(): Iterable<Value>;
  size?(): number;

  repr(): string {
    return `<${this.typeName}>`;
  }

  /** Python's `str()`. */
  text(): string {
    return this.repr();
  }
}

/** What a failed look-up gives. A strict one may be passed around and tested, but not used. */
export class Undefined extends TemplateObject {
  readonly typeName = 'undefined';

  constructor(
    private readonly explain: () => string,
    readonly strict: boolean,
  ) {
    super();
  }

  fail(): never {
    throw new PinchError(this.explain());
  }

  private orFail<T>(lenientAnswer: T): T {
    return this.strict ? this.fail() : lenientAnswer;
  }

  override attribute(): never {
    this.fail();
  }

  override call(): never {
    this.fail();
  }

  override iterate(): Value[] {
    return this.orFail([]);
  }

  override size(): number {
    return this.orFail(0);
  }

  override text(): string {
    return this.orFail('');
  }

  override equals(other: Value): boolean {
    return this.orFail(other instanceof Undefined && other.orFail(true));
  }

  override repr(): string {
    return 'Undefined';
  }
}

export class Callable extends TemplateObject {
  readonly typeName = 'function';

  constructor(
    private readonly name: string,
    private readonly run: Call,
  ) {
    super();
  }

  override call(args: Arguments, session: Session): Value {
    return this.run(args, session);
  }

  override repr(): string {
    return `<function ${this.name}>`;
  }
}

export class Namespace extends TemplateObject {
  readonly typeName = 'namespace';

  constructor(readonly fields: Dict) {
    super();
  }

  override attribute(name: string): Value | undefined {
    return this.fields.get(name);
  }

  override repr(): string {
    return `<Namespace ${repr(this.fields)}>`;
  }
}

/** Python's generator, as `map` and `select` return it: lazy, always true, and empty after one pass. */
export class Stream extends TemplateObject {
  readonly typeName = 'generator';
  private readonly source: Iterator<Value>;

  constructor(items: Iterable<Value>) {
    super();
    this.source = items[Symbol.iterator]();
  }

  /** The iterator has no `return`, so that leaving a loop early keeps the remaining items. */
  override iterate(): Iterable<Value> {
    return { [Symbol.iterator]: () => ({ next: () => this.source.next() }) };
  }

  override repr(): string {
    return '<generator object>';
  }
}

/** Items that have a length but are not a list. */
export class Collection extends TemplateObject {
  constructor(
    readonly typeName: 'dict_keys' | 'dict_values' | 'dict_items' | 'set' | 'range',
    private readonly source: () => Iterable<Value>,
  ) {
    super();
  }

  override iterate(): Iterable<Value> {
    return this.source();
  }

  items(): Value[] {
    return Array.from(this.source());
  }

  get isSetLike(): boolean {
    return this.typeName !== 'dict_values' && this.typeName !== 'range';
  }

  override size(): number {
    return this.items().length;
  }

  override equals(other: Value): boolean {
    if (!(other instanceof Collection)) return false;
    const [mine, theirs] = [this.items(), other.items()];
    if (this.typeName === 'range' && other.typeName === 'range') return equals(mine, theirs);
    if (!this.isSetLike || !other.isSetLike) return this === other;
    return mine.length === theirs.length && mine.every((item) => theirs.some((each) => equals(item, each)));
  }

  override repr(): string {
    const list = repr(this.items());
    if (this.typeName !== 'set') return `${this.typeName}(${list})`;
    return list === '[]' ? 'set()' : `{${list.slice(1, -1)}}`;
  }
}

export class Range extends Collection {
  constructor(
    readonly start: number,
    readonly stop: number,
    readonly step: number,
  ) {
    super('range', () => Array.from({ length: this.size() }, (_, index) => start + index * step));
  }

  override size(): number {
    return Math.max(0, Math.ceil((this.stop - this.start) / this.step));
  }

  override repr(): string {
    return `range(${this.start}, ${this.stop}${this.step === 1 ? '' : `, ${this.step}`})`;
  }
}
