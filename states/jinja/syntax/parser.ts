import { didYouMean } from '../../suggest.ts';
import { truthy } from '../../values/value.ts';
import { CONSTANTS, ExpressionParser, noArguments } from './expression-parser.ts';
import { tokenize } from './lexer.ts';
import type { SyntaxOptions } from './options.ts';
import type { Body, Expression, MacroDefinition, Statement, Tag, Target } from './tree.ts';

export function parseTemplate(text: string, file: string, options: SyntaxOptions): Body {
  return new TemplateParser(tokenize(text, file, options), file).statements([]);
}

class TemplateParser extends ExpressionParser {
  static readonly TAGS: Readonly<Record<string, (parser: TemplateParser, name: string) => Tag>> = {
    if: (parser) => parser.conditional(),
    for: (parser) => parser.loop(),
    set: (parser) => parser.set(),
    with: (parser) => parser.with(),
    do: (parser) => ({ kind: 'do', value: parser.expressions() }),
    print: (parser) => parser.print(),
    break: (parser) => parser.loopControl('break'),
    continue: (parser) => parser.loopControl('continue'),
    macro: (parser) => parser.macro(),
    call: (parser) => parser.callBlock(),
    filter: (parser) => ({ kind: 'print', value: parser.filteredCapture('endfilter', true) }),
    block: (parser) => parser.block(),
    extends: (parser) => ({ kind: 'extends', value: parser.expression() }),
    include: (parser) => parser.include(),
    import: (parser) => parser.import(),
    from: (parser) => parser.from(),
    autoescape: (parser) => parser.autoescape(),
    profile: (parser) => parser.profile(),
    import_yaml: (parser) => parser.import('load_yaml'),
    import_json: (parser) => parser.import('load_json'),
    import_text: (parser) => parser.import('load_text'),
    load_yaml: (parser, name) => parser.load(name),
    load_json: (parser, name) => parser.load(name),
    load_text: (parser, name) => parser.load(name),
  };

  private readonly openTags: { readonly name: string; readonly line: number }[] = [];
  private readonly blockNames = new Set<string>();
  private inLoop = false;

  /** Reads up to the end of the template, or up to the name of one of the given tags. */
  statements(ends: readonly string[]): Body {
    const body: Statement[] = [];
    for (let token = this.next(); token.type !== 'end'; token = this.next()) {
      const { type, text, line } = token;
      if (type === 'text') {
        body.push({ kind: 'text', text, line });
        continue;
      }
      if (type === 'tag' && ends.some((end) => this.at(end))) return body;
      body.push(type === 'tag' ? this.tag(ends) : { kind: 'print', value: this.expressions(), line });
      this.expectClose();
    }
    const open = this.openTags.at(-1);
    return open ? this.fail(`this '${open.name}' has no '${ends.at(-1)}'`, open.line) : body;
  }

  private tag(ends: readonly string[]): Statement {
    const { line } = this.current;
    const name = this.expectName();
    const { TAGS } = TemplateParser;
    const parse = Object.hasOwn(TAGS, name) ? TAGS[name] : undefined;
    if (!parse) {
      const open = this.openTags.at(-1);
      const awaited = open ? `; the '${open.name}' of line ${open.line} awaits '${ends.at(-1)}'` : '';
      if (/^(?:end|else$|elif$)/.test(name)) this.fail(`'${name}' is out of place${awaited}`, line);
      this.fail(`there is no tag '${name}'${didYouMean(name, [...Object.keys(TAGS), ...ends])}`, line);
    }
    this.openTags.push({ name, line });
    const tag = this.nested(() => parse(this, name));
    this.openTags.pop();
    return { ...tag, line };
  }

  /** Closes the current tag and reads its body. The caller takes the name of the tag that ended it. */
  private bodyUntil(ends: readonly string[], inLoop: boolean = this.inLoop): Body {
    const outer = this.inLoop;
    this.accept(':');
    this.expectClose();
    this.inLoop = inLoop;
    const body = this.statements(ends);
    this.inLoop = outer;
    return body;
  }

  private body(end: string, inLoop: boolean = this.inLoop): Body {
    const body = this.bodyUntil([end], inLoop);
    this.next();
    return body;
  }

  private conditional(): Tag {
    const test = this.expressions(() => this.or());
    const body = this.bodyUntil(['elif', 'else', 'endif']);
    const { text, line } = this.next();
    if (text === 'elif') return { kind: 'if', test, body, otherwise: [{ ...this.conditional(), line }] };
    return { kind: 'if', test, body, otherwise: text === 'else' ? this.body('endif') : [] };
  }

  private loop(): Tag {
    const target = this.target();
    if (target.kind === 'name' && target.name === 'loop') this.fail("'loop' cannot be a loop's own variable");
    this.expect('in');
    const items = this.expressions(() => this.or());
    const test = this.accept('if') ? this.expression() : undefined;
    const recursive = this.accept('recursive');
    const body = this.bodyUntil(['else', 'endfor'], true);
    const otherwise = this.next().text === 'else' ? this.body('endfor', this.inLoop && !recursive) : [];
    return { kind: 'for', target, items, test, recursive, body, otherwise };
  }

  private loopControl(kind: 'break' | 'continue'): Tag {
    return this.inLoop
      ? { kind }
      : this.fail(`'${kind}' belongs in a loop, with no macro or captured block in between`);
  }

  private set(): Tag {
    const target = this.at('.', 1) ? this.field() : this.target();
    const value = this.accept('=') ? this.expressions() : this.filteredCapture('endset', this.accept('|'));
    return { kind: 'assign', target, value };
  }

  /** A body whose text goes through the filters that its opening tag lists. */
  private filteredCapture(end: string, hasFilters: boolean): Expression {
    const capture: { kind: 'capture'; body: Body } = { kind: 'capture', body: [] };
    let value: Expression = hasFilters ? this.filter(capture) : capture;
    while (this.accept('|')) value = this.filter(value);
    capture.body = this.body(end, false);
    return value;
  }

  private with(): Tag {
    const bindings: [Target, Expression][] = [];
    while (!this.atType('close')) {
      if (bindings.length > 0) this.expect(',');
      const target = this.target();
      this.expect('=');
      bindings.push([target, this.expression()]);
    }
    return { kind: 'with', bindings, body: this.body('endwith') };
  }

  private print(): Tag {
    const items = [this.expression()];
    while (this.accept(',')) items.push(this.expression());
    return { kind: 'print', value: { kind: 'concat', items } };
  }

  private macro(): Tag {
    const name = this.variable();
    return {
      kind: 'assign',
      target: { kind: 'name', name },
      value: this.macroBody(name, this.parameters(), 'endmacro'),
    };
  }

  private callBlock(): Tag {
    const parameters = this.at('(') ? this.parameters() : [];
    const value = this.expression();
    if (value.kind !== 'call') this.fail("'call' must be followed by a call of a macro");
    value.args.keywords.push(['caller', this.macroBody('caller', parameters, 'endcall')]);
    return { kind: 'print', value };
  }

  private parameters(): MacroDefinition['parameters'] {
    const seen = new Set<string>();
    let needsDefault = false;
    this.expect('(');
    return this.separated(')', () => {
      const name = this.variable();
      if (seen.has(name)) this.fail(`the parameter '${name}' is listed twice`);
      seen.add(name);
      const fallback = this.accept('=') ? this.expression() : undefined;
      if (needsDefault && !fallback) this.fail(`'${name}' needs a default, as it follows a parameter that has one`);
      needsDefault = fallback !== undefined;
      return { name, fallback };
    });
  }

  private macroBody(name: string, parameters: MacroDefinition['parameters'], end: string): MacroDefinition {
    const start = this.namesRead.length;
    const body = this.body(end, false);
    return { kind: 'macro', name, parameters, body, reads: new Set(this.namesRead.slice(start)) };
  }

  private block(): Tag {
    const name = this.expectName();
    if (this.blockNames.has(name)) this.fail(`the block '${name}' is defined twice`);
    this.blockNames.add(name);
    const [scoped, required] = [this.accept('scoped'), this.accept('required')];
    const body = this.body('endblock', false);
    this.accept(name);
    return { kind: 'block', name, scoped, required, body };
  }

  private include(): Tag {
    const template = this.expression();
    const ignoreMissing = this.accept('ignore');
    if (ignoreMissing) this.expect('missing');
    return { kind: 'include', template, ignoreMissing, withContext: this.contextClause() ?? true };
  }

  private import(loader?: string): Tag {
    const template = this.expression();
    this.expect('as');
    const target: Target = { kind: 'name', name: this.variable() };
    const module: Expression = { kind: 'module', template, withContext: this.contextClause() ?? false };
    return { kind: 'assign', target, value: loader ? this.loaded(loader, module) : module };
  }

  private from(): Tag {
    const template = this.expression();
    this.expect('import');
    const names: [string, string][] = [];
    while (!this.atContextClause()) {
      const name = this.variable();
      if (name.startsWith('_')) this.fail(`'${name}' starts with an underscore, so it cannot be imported`);
      names.push([name, this.accept('as') ? this.variable() : name]);
      if (!this.accept(',')) break;
    }
    return { kind: 'from', module: { kind: 'module', template, withContext: this.contextClause() ?? false }, names };
  }

  private atContextClause(): boolean {
    return (this.at('with') || this.at('without')) && this.at('context', 1);
  }

  private contextClause(): boolean | undefined {
    if (!this.atContextClause()) return undefined;
    const withContext = this.next().text === 'with';
    this.next();
    return withContext;
  }

  private load(loader: string): Tag {
    this.expect('as');
    const target = this.target();
    return {
      kind: 'assign',
      target,
      value: this.loaded(loader, { kind: 'capture', body: this.body('endload', false) }),
    };
  }

  private loaded(loader: string, subject: Expression): Expression {
    return { kind: 'filter', name: loader, subject, args: noArguments(), line: this.current.line };
  }

  private autoescape(): Tag {
    const setting = this.expression();
    if (setting.kind !== 'literal' || truthy(setting.value)) {
      this.fail("only 'autoescape false' is supported; use the filter 'escape' on each value");
    }
    return { kind: 'with', bindings: [], body: this.body('endautoescape') };
  }

  /** Salt only logs how long the body took. */
  private profile(): Tag {
    this.expect('as');
    this.expression();
    return { kind: 'group', body: this.body('endprofile') };
  }

  private target(): Target {
    const first = this.singleTarget();
    if (!this.at(',')) return first;
    const items = [first];
    while (this.accept(',') && !this.at('in') && !this.at(')')) items.push(this.singleTarget());
    return { kind: 'unpack', items };
  }

  private singleTarget(): Target {
    if (!this.accept('(')) return { kind: 'name', name: this.variable() };
    const target = this.nested(() => this.target());
    this.expect(')');
    return target;
  }

  private field(): Target {
    const namespace = this.variable();
    this.expect('.');
    return { kind: 'field', namespace, name: this.expectName() };
  }

  private variable(): string {
    const name = this.expectName();
    return CONSTANTS.has(name) ? this.fail(`'${name}' cannot be assigned to`) : name;
  }
}
