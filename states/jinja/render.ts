import type { Context } from '../context.ts';
import { type Location, PinchError } from '../errors.ts';
import { type Dict, truthy, type Value } from '../values/value.ts';
import { TextCache } from './cache.ts';
import { LIMITS } from './limits.ts';
import { Loader } from './loader.ts';
import { Output, TracedOutput } from './output.ts';
import { SaltFunctions } from './salt-functions.ts';
import { Frame, type Template } from './scope.ts';
import { Session } from './session.ts';
import { compileTemplate } from './statements.ts';
import { DEFAULT_SYNTAX, type SyntaxOptions, syntaxOptions } from './syntax/options.ts';
import { parseTemplate } from './syntax/parser.ts';

export interface TemplateSource {
  readonly text: string;
  /** Its name in errors. */
  readonly file: string;
  /** Its place in the tree of `context.saltenv`, for relative imports. */
  readonly path?: string;
}

export interface TracedText {
  readonly text: string;
  /** The file and line that produced a line of `text`. Both count from 1. */
  sourceOf(line: number): Location | undefined;
}

const compiled = new TextCache<Template>(4 * 1024 * 1024);

/** Renders with `salt`, `grains`, `pillar`, `opts` and `saltenv`, and the given variables on top. */
export function renderJinja(context: Context, source: TemplateSource, variables: Dict): string {
  return render(context, source, variables, new Output());
}

/** As `renderJinja`, for text that is parsed next, so that a fault in it can be traced to its source line. */
export function renderJinjaTraced(context: Context, source: TemplateSource, variables: Dict): TracedText {
  const output = new TracedOutput();
  return { text: render(context, source, variables, output), sourceOf: (line) => output.sourceOf(line) };
}

function render(context: Context, { text, file, path }: TemplateSource, variables: Dict, output: Output): string {
  const options = syntaxOptions(context.opts, truthy(variables.get('sls')), (message) => context.log.warn(message));
  const globals = new Map<string, Value>([
    ['salt', new SaltFunctions(context)],
    ['grains', context.grains],
    ['pillar', context.pillar],
    ['opts', context.opts],
    ['saltenv', context.saltenv],
  ]);
  for (const [name, value] of variables) globals.set(String(name), value);
  const loader = new Loader(context, globals, path, (imported, name) => compile(imported, name, options));
  const session = new Session(context, loader, file, variables);
  try {
    new Frame(session, new Map(globals)).run(compile(text, file, options), output);
  } catch (error) {
    throw session.explain(error);
  }
  // Jinja drops the last newline, and Salt puts one back.
  return text.endsWith('\n') ? `${output.text}\n` : output.text;
}

function compile(text: string, file: string, options: SyntaxOptions): Template {
  if (text.length > LIMITS.source)
    throw new PinchError(`a template can have at most ${LIMITS.source} characters`, { file });
  const key = `${options === DEFAULT_SYNTAX ? '' : JSON.stringify(options)}\0${file}\0${text}`;
  return compiled.get(key, () => compileTemplate(parseTemplate(text, file, options), file));
}
