// The syntax tree. Tags that only name or print a value (macro, import, call, filter, load_yaml, …)
// have no statement of their own: they become `assign` or `print` of one of the last three expressions.
import type { Value } from '../../values/value.ts';

export type Arithmetic = '+' | '-' | '*' | '/' | '//' | '%' | '**';
export type Comparison = '==' | '!=' | '<' | '<=' | '>' | '>=' | 'in' | 'not in';

export interface ArgumentList {
  readonly positional: Expression[];
  readonly keywords: [string, Expression][];
  /** `*list` and `**dict`. */
  spread?: Expression;
  keywordSpread?: Expression;
}

export interface MacroDefinition {
  readonly kind: 'macro';
  readonly name: string;
  readonly parameters: readonly { readonly name: string; readonly fallback?: Expression }[];
  readonly body: Body;
  /** The names that the body reads. `varargs`, `kwargs` and `caller` among them change what it accepts. */
  readonly reads: ReadonlySet<string>;
}

export interface Application {
  readonly kind: 'filter' | 'test';
  readonly name: string;
  readonly subject: Expression;
  readonly args: ArgumentList;
  readonly line: number;
}

export type Expression =
  | { readonly kind: 'literal'; readonly value: Value }
  | { readonly kind: 'name'; readonly name: string }
  | { readonly kind: 'list' | 'tuple' | 'concat'; readonly items: readonly Expression[] }
  | { readonly kind: 'dict'; readonly entries: readonly (readonly [Expression, Expression])[] }
  | { readonly kind: 'attribute'; readonly owner: Expression; readonly name: string }
  | { readonly kind: 'item'; readonly owner: Expression; readonly key: Expression }
  | { readonly kind: 'slice'; readonly owner: Expression; readonly bounds: readonly Expression[] }
  | { readonly kind: 'call'; readonly callee: Expression; readonly args: ArgumentList }
  | { readonly kind: 'not' | 'minus' | 'plus'; readonly operand: Expression }
  | { readonly kind: 'and' | 'or'; readonly left: Expression; readonly right: Expression }
  | {
      readonly kind: 'arithmetic';
      readonly operator: Arithmetic;
      readonly left: Expression;
      readonly right: Expression;
    }
  | { readonly kind: 'compare'; readonly first: Expression; readonly rest: readonly [Comparison, Expression][] }
  | { readonly kind: 'choice'; readonly test: Expression; readonly yes: Expression; readonly no?: Expression }
  | Application
  | MacroDefinition
  | { readonly kind: 'capture'; readonly body: Body }
  | { readonly kind: 'module'; readonly template: Expression; readonly withContext: boolean };

export type Target =
  | { readonly kind: 'name'; readonly name: string }
  | { readonly kind: 'field'; readonly namespace: string; readonly name: string }
  | { readonly kind: 'unpack'; readonly items: readonly Target[] };

export interface ForLoop {
  readonly kind: 'for';
  readonly target: Target;
  readonly items: Expression;
  readonly test?: Expression;
  readonly recursive: boolean;
  readonly body: Body;
  readonly otherwise: Body;
}

export interface Block {
  readonly kind: 'block';
  readonly name: string;
  readonly scoped: boolean;
  readonly required: boolean;
  readonly body: Body;
}

export interface Include {
  readonly kind: 'include';
  readonly template: Expression;
  readonly ignoreMissing: boolean;
  readonly withContext: boolean;
}

export type Tag =
  | { readonly kind: 'text'; readonly text: string }
  | { readonly kind: 'print' | 'do' | 'extends'; readonly value: Expression }
  | { readonly kind: 'assign'; readonly target: Target; readonly value: Expression }
  | { readonly kind: 'from'; readonly module: Expression; readonly names: readonly (readonly [string, string])[] }
  | { readonly kind: 'if'; readonly test: Expression; readonly body: Body; readonly otherwise: Body }
  | { readonly kind: 'with'; readonly bindings: readonly (readonly [Target, Expression])[]; readonly body: Body }
  | { readonly kind: 'group'; readonly body: Body }
  | { readonly kind: 'break' | 'continue' }
  | ForLoop
  | Block
  | Include;

export type Statement = Tag & { readonly line: number };
export type Body = readonly Statement[];
