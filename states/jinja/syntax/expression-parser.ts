import type { Value } from '../../values/value.ts';
import { numberLiteral } from './lexer.ts';
import { TokenReader } from './tokens.ts';
import type { ArgumentList, Arithmetic, Comparison, Expression } from './tree.ts';

export const CONSTANTS: ReadonlyMap<string, Value> = new Map([
  ['true', true],
  ['True', true],
  ['false', false],
  ['False', false],
  ['none', null],
  ['None', null],
]);
const COMPARISONS: readonly Comparison[] = ['==', '!=', '<', '<=', '>', '>=', 'in'];
const NONE: Expression = { kind: 'literal', value: null };

export function noArguments(): ArgumentList {
  return { positional: [], keywords: [] };
}

/** Jinja's expressions. The methods go from the loosest binding to the tightest. */
export class ExpressionParser extends TokenReader {
  /** Every variable that was read so far, in order. */
  protected readonly namesRead: string[] = [];

  /** One expression, or several with commas, which make a tuple. */
  protected expressions(parseItem: () => Expression = () => this.expression()): Expression {
    const first = parseItem();
    if (!this.at(',')) return first;
    const items = [first];
    while (this.accept(',') && !this.atType('close') && !this.at(')')) items.push(parseItem());
    return { kind: 'tuple', items };
  }

  protected expression(): Expression {
    return this.nested(() => {
      let result = this.or();
      while (this.accept('if')) {
        const test = this.or();
        result = { kind: 'choice', test, yes: result, no: this.accept('else') ? this.expression() : undefined };
      }
      return result;
    });
  }

  protected or(): Expression {
    let left = this.and();
    while (this.accept('or')) left = { kind: 'or', left, right: this.and() };
    return left;
  }

  private and(): Expression {
    let left = this.not();
    while (this.accept('and')) left = { kind: 'and', left, right: this.not() };
    return left;
  }

  private not(): Expression {
    return this.accept('not') ? { kind: 'not', operand: this.nested(() => this.not()) } : this.comparison();
  }

  private comparison(): Expression {
    const first = this.sum();
    const rest: [Comparison, Expression][] = [];
    for (let operator = this.comparator(); operator; operator = this.comparator()) rest.push([operator, this.sum()]);
    return rest.length === 0 ? first : { kind: 'compare', first, rest };
  }

  private comparator(): Comparison | undefined {
    if (!this.at('not') || !this.at('in', 1)) return this.acceptOneOf(COMPARISONS);
    this.expect('not');
    this.expect('in');
    return 'not in';
  }

  private sum(): Expression {
    return this.arithmetic(['+', '-'], () => this.concatenation());
  }

  private concatenation(): Expression {
    const first = this.product();
    const items = [first];
    while (this.accept('~')) items.push(this.product());
    return items.length === 1 ? first : { kind: 'concat', items };
  }

  private product(): Expression {
    return this.arithmetic(['*', '/', '//', '%'], () => this.arithmetic(['**'], () => this.piped(this.unary())));
  }

  private arithmetic(operators: readonly Arithmetic[], operand: () => Expression): Expression {
    let left = operand();
    for (let operator = this.acceptOneOf(operators); operator; operator = this.acceptOneOf(operators)) {
      left = { kind: 'arithmetic', operator, left, right: operand() };
    }
    return left;
  }

  private piped(subject: Expression): Expression {
    for (let result = subject; ; ) {
      if (this.accept('|')) result = this.filter(result);
      else if (this.accept('is')) result = this.test(result);
      else if (this.at('(')) result = { kind: 'call', callee: result, args: this.argumentList() };
      else return result;
    }
  }

  protected filter(subject: Expression): Expression {
    const { line } = this.current;
    const name = this.dottedName();
    return { kind: 'filter', name, subject, args: this.at('(') ? this.argumentList() : noArguments(), line };
  }

  private test(subject: Expression): Expression {
    const { line } = this.current;
    const negated = this.accept('not');
    const name = this.dottedName();
    let args = noArguments();
    if (this.at('(')) args = this.argumentList();
    else if (this.atBareArgument()) args.positional.push(this.postfix(this.primary()));
    const test: Expression = { kind: 'test', name, subject, args, line };
    return negated ? { kind: 'not', operand: test } : test;
  }

  /** A test may take one argument without brackets: `n is divisibleby 3`. */
  private atBareArgument(): boolean {
    if (this.at('is')) this.fail("one 'is' cannot follow another without brackets");
    if (this.atType('name')) return !this.at('else') && !this.at('or') && !this.at('and');
    return this.atType('string') || this.atType('number') || this.at('[') || this.at('{');
  }

  private dottedName(): string {
    let name = this.expectName();
    while (this.accept('.')) name += `.${this.expectName()}`;
    return name;
  }

  private unary(): Expression {
    const sign = this.acceptOneOf(['-', '+']);
    if (!sign) return this.postfix(this.primary());
    return { kind: sign === '-' ? 'minus' : 'plus', operand: this.nested(() => this.unary()) };
  }

  private postfix(start: Expression): Expression {
    for (let owner = start; ; ) {
      if (this.accept('.')) owner = this.member(owner);
      else if (this.accept('[')) owner = this.subscript(owner);
      else if (this.at('(')) owner = { kind: 'call', callee: owner, args: this.argumentList() };
      else return owner;
    }
  }

  private member(owner: Expression): Expression {
    if (this.atType('number')) return { kind: 'item', owner, key: this.primary() };
    return { kind: 'attribute', owner, name: this.expectName() };
  }

  private subscript(owner: Expression): Expression {
    const first = this.at(':') ? NONE : this.expressions();
    const bounds = [first];
    while (bounds.length < 3 && this.accept(':')) bounds.push(this.at(':') || this.at(']') ? NONE : this.expression());
    this.expect(']');
    return bounds.length === 1 ? { kind: 'item', owner, key: first } : { kind: 'slice', owner, bounds };
  }

  private primary(): Expression {
    if (this.atType('number')) return { kind: 'literal', value: numberLiteral(this.next().text) };
    if (this.atType('name')) {
      const name = this.next().text;
      const value = CONSTANTS.get(name);
      if (value !== undefined) return { kind: 'literal', value };
      this.namesRead.push(name);
      return { kind: 'name', name };
    }
    if (this.atType('string')) {
      let value = '';
      while (this.atType('string')) value += this.next().text;
      return { kind: 'literal', value };
    }
    if (this.accept('[')) return { kind: 'list', items: this.separated(']', () => this.expression()) };
    if (this.accept('{')) return { kind: 'dict', entries: this.separated('}', () => this.entry()) };
    if (!this.accept('(')) this.unexpected('an expression');
    const inner: Expression = this.at(')') ? { kind: 'tuple', items: [] } : this.expressions();
    this.expect(')');
    return inner;
  }

  private entry(): [Expression, Expression] {
    const key = this.expression();
    this.expect(':');
    return [key, this.expression()];
  }

  private argumentList(): ArgumentList {
    const args = noArguments();
    this.expect('(');
    this.separated(')', () => this.argument(args));
    return args;
  }

  private argument(args: ArgumentList): void {
    if (args.keywordSpread) this.fail("no argument may follow '**'");
    if (this.accept('**')) args.keywordSpread = this.expression();
    else if (!args.spread && this.accept('*')) args.spread = this.expression();
    else if (this.atType('name') && this.at('=', 1)) {
      const name = this.expectName();
      if (args.keywords.some(([other]) => other === name)) this.fail(`the argument '${name}' is given twice`);
      this.expect('=');
      args.keywords.push([name, this.expression()]);
    } else if (args.spread || args.keywords.length > 0) this.fail("a plain argument cannot follow a named one or '*'");
    else args.positional.push(this.expression());
  }

  /** Items with commas between them, and perhaps after the last, up to and with the closing bracket. */
  protected separated<T>(closer: string, parseItem: () => T): T[] {
    const items: T[] = [];
    while (!this.accept(closer)) {
      items.push(parseItem());
      if (!this.at(closer) && !this.accept(',')) this.unexpected(`',' or '${closer}'`);
    }
    return items;
  }
}
