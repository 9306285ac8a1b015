import { posix } from 'node:path';
import { callFunction } from '../../call.ts';
import { type Context, memoize } from '../../context.ts';
import { defineFunction, type Module } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { parseTreeUrl } from '../../files/url.ts';
import { type ArgsOf, anything, defaulted, flag, listOf, mapping, optional, required, text } from '../../params.ts';
import { readTemplate, renderSls, type Source } from '../../render/sls.ts';
import { redactUrl } from '../../system/http.ts';
import { merge, mergeInto } from '../../values/merge.ts';
import { type Dict, deepCopy, truthy, type Value } from '../../values/value.ts';
import { banner } from './banner.ts';
import { deserialize, serialize } from './serializers.ts';

const MAX_RENDER_DEPTH = 20;

const saltenv = optional(text, 'The environment; the current one unless given.');
const treePath = { path: required(text, 'A path from the root of the state tree.'), saltenv };
const merge_lists = defaulted(flag, false, 'Joins lists instead of replacing them.');
const mergeParams = {
  strategy: defaulted(text, 'smart', '`smart` or `recurse`, `overwrite`, `list` or `none`.'),
  renderer: defaulted(text, 'yaml', 'Has no effect: it matters only for yamlex.'),
  merge_lists,
};

function mergeCopy(base: Dict, over: Dict, args: ArgsOf<typeof mergeParams>): Dict {
  return merge(deepCopy(base), over, { strategy: args.strategy, mergeLists: args.merge_lists });
}

function isFile(context: Context, args: { path: string; saltenv?: string }): boolean {
  return context.files.stat(args.saltenv ?? context.saltenv, args.path) !== undefined;
}

function isFolder(context: Context, args: { path: string; saltenv?: string }): boolean {
  return context.files.list(args.saltenv ?? context.saltenv, posix.dirname(args.path)).folders.includes(args.path);
}

function exists(context: Context, args: { path: string; saltenv?: string }): boolean {
  return isFile(context, args) || isFolder(context, args);
}

function sourceAt(context: Context, url: string): Source {
  const place = parseTreeUrl(context, url);
  if (place) {
    const source = readTemplate({ ...context, saltenv: place.saltenv }, place.path);
    if (source) return source;
  } else {
    // By name, so that the master, which lets pillar read no other file, can refuse it.
    const content = callFunction(context, 'cp.get_file_str', [url]);
    if (typeof content === 'string') return { text: content, file: redactUrl(url) };
  }
  throw new PinchError(`there is no ${redactUrl(url)} to render`);
}

function renderNested(context: Context, source: Source, variables: Dict, pipeline: string): Value {
  const nesting = memoize(context, 'slsutil.renderer', () => ({ depth: 0 }));
  if (nesting.depth >= MAX_RENDER_DEPTH)
    throw new PinchError(`slsutil.renderer nests more than ${MAX_RENDER_DEPTH} levels deep`);
  nesting.depth += 1;
  try {
    // Pillar may be the caller.
    return renderSls(context, { ...source, secret: true }, variables, pipeline);
  } finally {
    nesting.depth -= 1;
  }
}

export const slsutilModule: Module = {
  functions: [
    banner,
    defineFunction({
      name: 'slsutil.update',
      doc: 'Merges one mapping into another, which it changes and returns.',
      params: {
        dest: required(mapping, 'The weaker mapping.'),
        upd: required(mapping, 'The stronger mapping.'),
        recursive_update: defaulted(flag, true, 'Merges the mappings inside too.'),
        merge_lists,
      },
      run(args) {
        if (args.recursive_update) return mergeInto(args.dest, args.upd, args.merge_lists);
        for (const [key, value] of args.upd) args.dest.set(key, value);
        return args.dest;
      },
    }),
    defineFunction({
      name: 'slsutil.merge',
      doc: 'Merges two mappings into a new one.',
      params: {
        obj_a: required(mapping, 'The weaker mapping.'),
        obj_b: required(mapping, 'The stronger mapping.'),
        ...mergeParams,
      },
      run: (args) => mergeCopy(args.obj_a, args.obj_b, args),
    }),
    defineFunction({
      name: 'slsutil.merge_all',
      doc: 'Merges a list of mappings into a new one.',
      params: { lst: required(listOf(mapping), 'The mappings, the weakest first.'), ...mergeParams },
      run: (args) => args.lst.reduce((merged, next) => mergeCopy(merged, next, args), new Map()),
    }),
    defineFunction({
      name: 'slsutil.renderer',
      doc: 'Renders a file or text as an SLS file is rendered.',
      params: {
        path: optional(text, 'A `salt://` or HTTP address, or a local path.'),
        string: optional(text, 'The text, in place of a path.'),
        default_renderer: defaulted(text, 'jinja|yaml', 'The pipeline, unless a `#!` line names one.'),
        saltenv,
        context: optional(mapping, 'Variables for the template.'),
      },
      rest: 'Keywords are variables for the template.',
      run(args, context, { keywords }) {
        if (!args.path && !args.string) throw new PinchError("slsutil.renderer needs 'path' or 'string'");
        const scope = { ...context, saltenv: args.saltenv ?? context.saltenv };
        const source = args.path ? sourceAt(scope, args.path) : { text: args.string ?? '', file: 'slsutil.renderer' };
        return renderNested(scope, source, new Map([...(args.context ?? []), ...keywords]), args.default_renderer);
      },
    }),
    defineFunction({
      name: 'slsutil.serialize',
      doc: 'A value as JSON or YAML.',
      params: { serializer: required(text, '`json` or `yaml`.'), obj: required(anything, 'The value.') },
      rest: "The serializer's options, such as `indent`, `sort_keys` and `default_flow_style`.",
      run: ({ serializer, obj }, _, { keywords }) => serialize(serializer, obj, keywords),
    }),
    defineFunction({
      name: 'slsutil.deserialize',
      doc: 'The value that JSON or YAML stands for.',
      params: { serializer: required(text, '`json` or `yaml`.'), stream_or_string: required(text, 'The text.') },
      run: (args) => deserialize(args.serializer, args.stream_or_string, 'slsutil.deserialize'),
    }),
    defineFunction({
      name: 'slsutil.boolstr',
      doc: 'One of two words, by the truth of a value.',
      params: {
        value: required(anything, 'The value.'),
        true: defaulted(anything, 'true', 'The word for a true value.'),
        false: defaulted(anything, 'false', 'The word for a false value.'),
      },
      run: (args) => (truthy(args.value) ? args.true : args.false),
    }),
    defineFunction({
      name: 'slsutil.file_exists',
      doc: 'Whether the state tree has this file.',
      params: treePath,
      run: (args, context) => isFile(context, args),
    }),
    defineFunction({
      name: 'slsutil.dir_exists',
      doc: 'Whether the state tree has this folder.',
      params: treePath,
      run: (args, context) => isFolder(context, args),
    }),
    defineFunction({
      name: 'slsutil.path_exists',
      doc: 'Whether the state tree has this file or folder.',
      params: treePath,
      run: (args, context) => exists(context, args),
    }),
    defineFunction({
      name: 'slsutil.findup',
      doc: 'The first of these names in a folder of the state tree, or else in the nearest folder above it.',
      params: {
        startpath: defaulted(text, '', 'The folder to start in.'),
        filenames: required(listOf(text), 'The names to look for.'),
        saltenv,
      },
      run(args, context) {
        const start = posix.join(args.startpath, '.').replace(/\/$/, '');
        const has = (path: string): boolean => exists(context, { ...args, path });
        if (start !== '.' && !has(start)) throw new PinchError(`the state tree has no '${start}'`);
        for (let folder = start; ; folder = posix.dirname(folder)) {
          const found = args.filenames.map((name) => posix.join(folder, name)).find(has);
          if (found !== undefined) return found;
          if (folder === '.') throw new PinchError(`there is no ${args.filenames.join(' or ')} in or above '${start}'`);
        }
      },
    }),
  ],
};
