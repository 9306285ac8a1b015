import { PinchError } from '../errors.ts';
import { equals } from '../values/compare.ts';
import type { Value } from '../values/value.ts';
import { checkItemCount } from './limits.ts';
import { type Arguments, Callable, TemplateObject } from './python/objects.ts';
import type { Session } from './session.ts';

/**
 * The variable `loop`. It reads ahead only when asked for `last`, `length` and the like, because
 * a loop's condition may depend on what its body has done so far.
 */
export class Loop extends TemplateObject {
  readonly typeName = 'loop';
  private readonly items: Value[] = [];
  private index = -1;
  private lastSeen: readonly Value[] | undefined;

  constructor(
    private readonly source: Iterator<Value>,
    private readonly depth: number,
    private readonly recurse?: (items: Value) => string,
  ) {
    super();
  }

  /** Moves to the next item, if there is one. */
  advance(): Value | undefined {
    this.index += 1;
    return this.itemAt(this.index);
  }

  override size(): number {
    this.itemAt(Infinity);
    return this.items.length;
  }

  override call({ positional: [items] }: Arguments): Value {
    if (!this.recurse) throw new PinchError("only a loop that is marked 'recursive' can be called");
    if (items === undefined) throw new PinchError('loop() needs the items to go through');
    return this.recurse(items);
  }

  override attribute(name: string, session: Session): Value | undefined {
    switch (name) {
      case 'index':
        return this.index + 1;
      case 'index0':
        return this.index;
      case 'revindex':
        return this.size() - this.index;
      case 'revindex0':
        return this.size() - this.index - 1;
      case 'first':
        return this.index === 0;
      case 'last':
        return this.itemAt(this.index + 1) === undefined;
      case 'length':
        return this.size();
      case 'depth':
        return this.depth + 1;
      case 'depth0':
        return this.depth;
      case 'previtem':
      case 'nextitem': {
        const item = this.itemAt(this.index + (name === 'nextitem' ? 1 : -1));
        return item === undefined ? session.missing(() => `there is no loop.${name} at this end of the loop`) : item;
      }
      case 'cycle':
        return new Callable(name, ({ positional }) => this.cycle(positional));
      case 'changed':
        return new Callable(name, ({ positional }) => this.changed(positional));
      default:
        return undefined;
    }
  }

  override repr(): string {
    return `<LoopContext ${this.index + 1}/${this.size()}>`;
  }

  private itemAt(index: number): Value | undefined {
    while (this.items.length <= index) {
      const next = this.source.next();
      if (next.done) break;
      checkItemCount(this.items.push(next.value));
    }
    return this.items[index];
  }

  private cycle(choices: readonly Value[]): Value {
    if (choices.length === 0) throw new PinchError('loop.cycle needs at least one value');
    return choices[this.index % choices.length] ?? null;
  }

  private changed(values: readonly Value[]): boolean {
    const isSame = this.lastSeen !== undefined && equals([...this.lastSeen], [...values]);
    this.lastSeen = values;
    return !isSame;
  }
}
