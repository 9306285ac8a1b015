import { posix } from 'node:path';
import type { Context } from '../context.ts';
import { PinchError } from '../errors.ts';
import { readTemplate } from '../render/template.ts';
import type { Value } from '../values/value.ts';
import { Output } from './output.ts';
import { TemplateObject } from './python/objects.ts';
import { Frame, type Template } from './scope.ts';
import type { Session } from './session.ts';

/** A template that has run, as `import` gives it. */
export class Module extends TemplateObject {
  readonly typeName = 'imported template';
  readonly file: string;
  private readonly frame: Frame;
  private readonly output = new Output();

  constructor(template: Template, given: Map<string, Value>, session: Session) {
    super();
    this.file = template.file;
    this.frame = new Frame(session, given);
    session.descend(() => this.frame.run(template, this.output));
  }

  get exported(): ReadonlySet<string> {
    return this.frame.exported;
  }

  override attribute(name: string): Value | undefined {
    return this.exported.has(name) ? this.frame.top.find(name) : undefined;
  }

  override text(): string {
    return this.output.text;
  }
}

/** Finds the templates that one render imports, includes and extends. */
export class Loader {
  private readonly templates = new Map<string, Template>();
  private readonly modules = new Map<Template, Module>();

  /** `globals` is what a template sees when it is imported without context. */
  constructor(
    private readonly context: Context,
    private readonly globals: Map<string, Value>,
    private readonly ownPath: string | undefined,
    private readonly compile: (text: string, file: string) => Template,
  ) {}

  find(name: string): Template | undefined {
    const template = this.templates.get(name) ?? this.read(name);
    if (template) this.templates.set(name, template);
    return template;
  }

  require(name: string): Template {
    const template = this.find(name);
    if (template) return template;
    const resolved = this.resolve(name);
    const shown = resolved === name ? `'${name}'` : `'${name}' (${resolved})`;
    throw new PinchError(`there is no template ${shown} in the environment '${this.context.saltenv}'`);
  }

  /** Without context a template runs once, and all who import it share its values. */
  sharedModule(template: Template, session: Session): Module {
    const module = this.modules.get(template) ?? new Module(template, new Map(this.globals), session);
    this.modules.set(template, module);
    return module;
  }

  private resolve(name: string): string {
    if (!isRelative(name)) return name;
    const tpldir = this.globals.get('tpldir');
    return posix.join(typeof tpldir === 'string' ? tpldir : posix.dirname(this.ownPath ?? ''), name);
  }

  private read(name: string): Template | undefined {
    const path = this.resolve(name);
    // As in Salt, each path from the root that is tried moves `tpldir`, and with it later relative paths.
    if (!isRelative(name)) {
      const folder = posix.dirname(path);
      this.globals.set('tpldir', folder).set('tpldot', folder === '.' ? '' : folder.replaceAll('/', '.'));
    }
    this.globals.set('tplfile', name);
    const source = readTemplate(this.context, posix.normalize(path));
    return source && this.compile(source.text, source.file);
  }
}

function isRelative(name: string): boolean {
  return /^\.\.?\//.test(name);
}
