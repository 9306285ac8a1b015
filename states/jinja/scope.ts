import type { Value } from '../values/value.ts';
import type { Output } from './output.ts';
import type { Session } from './session.ts';

export type Evaluate = (scope: Scope) => Value;
export type Execute = (scope: Scope, output: Output) => 'break' | 'continue' | undefined;

export interface CompiledBlock {
  readonly execute: Execute;
  readonly required: boolean;
}

export interface Template {
  readonly file: string;
  readonly execute: Execute;
  readonly blocks: ReadonlyMap<string, CompiledBlock>;
}

/** One run of a template, with the templates that it extends. */
export class Frame {
  readonly top: Scope;
  /** The top-level names that an importer may take. */
  readonly exported = new Set<string>();
  /** Each block's versions, the one that overrides the others first. */
  readonly blocks = new Map<string, CompiledBlock[]>();
  /** The template that `extends` named, until it runs. */
  layout: Template | undefined;

  constructor(
    readonly session: Session,
    given: Map<string, Value>,
  ) {
    this.top = new Scope(this, undefined, given).child();
  }

  addBlocks(template: Template): void {
    for (const [name, block] of template.blocks) this.blocks.set(name, [...(this.blocks.get(name) ?? []), block]);
  }

  run(template: Template, output: Output): void {
    this.addBlocks(template);
    this.runWithLayouts(template, output);
  }

  private runWithLayouts(template: Template, output: Output): void {
    template.execute(this.top, output);
    const { layout } = this;
    if (!layout) return;
    this.layout = undefined;
    output.muted = false;
    this.session.descend(() => this.runWithLayouts(layout, output));
  }
}

/** Variables. Each turn of a loop, call of a macro and `with` has its own; an `if` does not. */
export class Scope {
  readonly session: Session;

  constructor(
    readonly frame: Frame,
    private readonly parent: Scope | undefined,
    readonly variables: Map<string, Value> = new Map(),
  ) {
    this.session = frame.session;
  }

  child(): Scope {
    return new Scope(this.frame, this);
  }

  find(name: string): Value | undefined {
    for (let scope: Scope | undefined = this; scope; scope = scope.parent) {
      const value = scope.variables.get(name);
      if (value !== undefined) return value;
    }
    return undefined;
  }

  /** What a template imported itself, or named with an underscore, it does not pass on. */
  assign(name: string, value: Value, isImport = false): void {
    this.variables.set(name, value);
    if (this !== this.frame.top) return;
    if (isImport || name.startsWith('_')) this.frame.exported.delete(name);
    else this.frame.exported.add(name);
  }

  /** A copy of every visible variable, as it is now. */
  snapshot(): Map<string, Value> {
    const all = this.parent?.snapshot() ?? new Map<string, Value>();
    for (const [name, value] of this.variables) all.set(name, value);
    return all;
  }
}
