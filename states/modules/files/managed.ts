import { isUtf8 } from 'node:buffer';
import { defineState, type Plan, type StateContext } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { parseTreeUrl } from '../../files/url.ts';
import { type ArgsOf, anything, defaulted, flag, listOf, optional, text } from '../../params.ts';
import { inspect } from '../../system/paths.ts';
import { str } from '../../values/print.ts';
import { traverse } from '../../values/traverse.ts';
import { type Dict, dict, truthy, type Value } from '../../values/value.ts';
import { accumulatorsFor } from './accumulated.ts';
import { atMostOne, fileMode, makedirs, modeOrKeep, ownerParams, pathParam } from './arguments.ts';
import { withAttrs } from './chattr.ts';
import { plainLines } from './edit.ts';
import { encodeAs, encodingParams } from './encoding.ts';
import { type Owner, ownershipOf, printMode } from './ownership.ts';
import { checkParams, type FileSpec, planFile, type Wanted, type WriteArgs, writeParams } from './plan-file.ts';
import {
  chooseSource,
  hashParams,
  renderSource,
  renderTemplate,
  type Source,
  sourceList,
  type TemplateArgs,
  templateParams,
  treeSources,
} from './source.ts';

const params = {
  name: pathParam('The file.'),
  source: optional(sourceList, 'A salt://, http(s):// or local file. Of a list, the first that exists is used.'),
  ...hashParams,
  keep_source: defaulted(flag, true, 'Keeps a download in the cache.'),
  contents: optional(anything, 'The content, as text or a list of lines.'),
  contents_pillar: optional(listOf(text), 'The pillar key that holds the content.'),
  contents_grains: optional(listOf(text), 'The grain that holds the content.'),
  contents_delimiter: defaulted(text, ':', 'What separates the parts of those keys.'),
  contents_newline: defaulted(flag, true, 'Ends the contents with a newline.'),
  allow_empty: defaulted(flag, true, 'False fails the state if the contents are empty.'),
  ...encodingParams,
  ...templateParams,
  ...ownerParams,
  mode: optional(modeOrKeep, "The mode; `keep` takes the source's."),
  attrs: optional(text, 'The attributes that `chattr` sets, such as `i`.'),
  selinux: optional(anything, 'Not supported.'),
  makedirs,
  dir_mode: optional(fileMode, 'The mode of the directories that `makedirs` creates.'),
  create: defaulted(flag, true, 'False leaves a missing file missing.'),
  replace: defaulted(flag, true, "False leaves an existing file's content alone."),
  ...writeParams,
  show_diff: optional(flag, 'An older name for `show_changes`.'),
  ...checkParams,
};

type Args = ArgsOf<typeof params>;

export const managed = defineState({
  name: 'file.managed',
  doc: 'Gives a file its content, owner and mode.',
  extra: 'Variables for the template.',
  params,
  sources: (args) => treeSources(args),
  check(given, context) {
    const args = { ...given, show_changes: given.show_changes && given.show_diff !== false };
    const { name, contents_pillar, contents_grains } = args;
    const source = args.source?.length ? args.source : undefined;
    atMostOne({
      source,
      contents: args.contents === null ? undefined : args.contents,
      contents_pillar,
      contents_grains,
    });
    if (truthy(args.selinux)) throw new PinchError("'selinux' is not supported");
    const contents = inlineContents(args, context);
    if (!args.create && !inspect(name, true)?.isFile()) return { comment: `File ${name} is missing, and stays so` };
    const plan = source ? planFromSource(args, context) : planFromContents(args, context, contents);
    return args.attrs === undefined ? plan : withAttrs(context, name, args.attrs, plan);
  },
});

function planFromContents(args: Args, context: StateContext, content: Buffer | undefined): Plan {
  if (args.mode === 'keep' && content) throw new PinchError("'mode: keep' needs a source");
  const ownership = ownershipOf(context, args, args.mode === 'keep' ? undefined : args.mode);
  return planFile(context, { name: args.name, ownership, wanted: content && (() => ({ load: () => content })) }, args);
}

function planFromSource(args: Args, context: StateContext): Plan {
  // The tree needs no hash to be trusted, and Salt passes over one that is given.
  const onlyTree = args.source?.every(({ url }) => parseTreeUrl(context, url));
  let source: Source | undefined;
  const choose = (): Source => {
    source ??= chooseSource(context, onlyTree ? { ...args, skip_verify: true } : args);
    return source;
  };
  const plan = planCopy(context, { name: args.name }, choose, args);
  if (args.keep_source) return plan;
  if (!('apply' in plan)) {
    source?.forget?.();
    return plan;
  }
  return {
    ...plan,
    apply() {
      try {
        return plan.apply();
      } finally {
        source?.forget?.();
      }
    },
  };
}

export interface CopyArgs extends WriteArgs, TemplateArgs, Owner {
  readonly mode?: number | 'keep';
}

/** Plans a file that comes from a source, which is looked for only if it matters. */
export function planCopy(
  context: StateContext,
  target: Pick<FileSpec, 'name' | 'write'>,
  choose: () => Source,
  args: CopyArgs,
): Plan {
  const sourceMode = (): number | undefined =>
    args.replace === false && inspect(target.name, true) ? undefined : choose().mode;
  const ownership = ownershipOf(context, args, args.mode === 'keep' ? sourceMode() : args.mode);
  const wanted = (): Wanted => {
    const source = choose();
    if (!args.template) return { load: source.content, checksum: source.checksum };
    const variables = new Map([...templateVariables(context, target.name, source, args), ...context.extra]);
    const content = renderSource(context, source, args, variables);
    return { load: () => content };
  };
  return planFile(context, { ...target, ownership, wanted, reportsDefaultMode: true }, args);
}

function templateVariables(context: StateContext, name: string, source: Source, args: CopyArgs): Dict {
  const accumulators = accumulatorsFor(context, name);
  return dict({
    name,
    source: source.label,
    user: args.user ?? null,
    group: args.group ?? null,
    mode: typeof args.mode === 'number' ? printMode(args.mode) : null,
    accumulator: accumulators && new Map(Array.from(accumulators, ([key, { items }]) => [key, items])),
  });
}

function inlineContents(args: Args, context: StateContext): Buffer | undefined {
  const value =
    lookUp(context.pillar, 'pillar key', args.contents_pillar, args.contents_delimiter) ??
    lookUp(context.grains, 'grain', args.contents_grains, args.contents_delimiter) ??
    args.contents;
  if (value === undefined || value === null) return undefined;
  if (!args.allow_empty && !truthy(value)) throw new PinchError("the contents are empty, and 'allow_empty' is off");
  if (value instanceof Uint8Array && !isUtf8(value)) {
    if (args.template) throw new PinchError('binary contents cannot be a template');
    return Buffer.from(value);
  }
  if (Array.isArray(value) && value.length === 0) throw new PinchError('the contents are an empty list');
  const parts = value instanceof Uint8Array ? [Buffer.from(value).toString()] : [value].flat().map(str);
  const lines = parts.flatMap(plainLines);
  if (!args.contents_newline) while (lines.at(-1) === '') lines.pop();
  const joined = lines.join('\n') + (args.contents_newline && lines.length > 0 ? '\n' : '');
  const content = args.template
    ? renderTemplate(context, { text: joined, file: `contents of ${args.name}` }, args)
    : joined;
  return encodeAs(content, args.encoding, args.encoding_errors);
}

function lookUp(data: Dict, what: string, keys: readonly string[] | undefined, delimiter: string): Value | undefined {
  const values = keys?.map((key) => {
    const value = traverse(data, key, delimiter);
    if (value === undefined) throw new PinchError(`there is no ${what} '${key}'`);
    return value;
  });
  return values?.length === 1 ? values[0] : values?.map(str).join('\n');
}
